package probe

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/safetext"
	"github.com/mcplookout/lookout/probe/observation"
)

// secure runs the TLS handshake with ordinary verification. When that fails,
// the certificates in the error tell why; no second, unverified connection is made.
func (w *web) secure(conn *connection, u *url.URL) observation.Failure {
	config := &tls.Config{ServerName: u.Hostname(), RootCAs: w.opts.Roots, Time: w.opts.Now, NextProtos: []string{"http/1.1"}}
	if !w.record.Credentials {
		// With no secret to keep, a post-quantum key would only cost time.
		config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	}
	secured := tls.Client(conn.socket, config)
	_ = secured.SetDeadline(w.deadline)
	err := secured.Handshake()
	if w.trace != nil && w.trace.TLSHandshakeDone != nil {
		w.trace.TLSHandshakeDone(secured.ConnectionState(), err)
	}
	rejection, rejected := errors.AsType[*tls.CertificateVerificationError](err)

	var outcome *observation.TLS
	var failure observation.Failure
	switch {
	case err == nil:
		state := secured.ConnectionState()
		conn.Conn, outcome = secured, describe(state.PeerCertificates[0])
		outcome.Version = tls.VersionName(state.Version)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return observation.Timeout
	case !rejected || len(rejection.UnverifiedCertificates) == 0:
		return observation.TLSFailed
	case w.opts.Roots == nil && lacksSystemRoots():
		return observation.LocalFault
	default:
		outcome, failure = describe(rejection.UnverifiedCertificates[0]), observation.TLSFailed
		outcome.Problems = problems(rejection.UnverifiedCertificates, config)
	}
	// Behind a load balancer one bad certificate is enough to trip clients.
	if !w.discoveringAuth && (w.record.TLS == nil || failure != "") {
		w.record.TLS = outcome
	}
	return failure
}

// lacksSystemRoots is true in a container without CA certificates, where every server would look bad.
func lacksSystemRoots() bool {
	roots, err := x509.SystemCertPool()
	return err != nil || roots.Equal(x509.NewCertPool())
}

func describe(leaf *x509.Certificate) *observation.TLS {
	issuer := leaf.Issuer.CommonName
	if len(leaf.Issuer.Organization) > 0 {
		issuer = cmp.Or(leaf.Issuer.Organization[0], issuer)
	}
	return &observation.TLS{Issuer: safetext.Line(issuer, 80), NotBefore: leaf.NotBefore.UTC(), NotAfter: leaf.NotAfter.UTC()}
}

// problems lists all that is wrong with a chain, where Verify stops at the first.
func problems(sent []*x509.Certificate, config *tls.Config) []observation.CertificateProblem {
	var found []observation.CertificateProblem
	leaf, now := sent[0], config.Time()
	switch {
	case now.After(leaf.NotAfter):
		found, now = append(found, observation.Expired), leaf.NotAfter
	case now.Before(leaf.NotBefore):
		found, now = append(found, observation.NotYetValid), leaf.NotBefore
	}
	if leaf.VerifyHostname(config.ServerName) != nil {
		found = append(found, observation.NameMismatch)
	}
	if problem := chainProblem(sent, config.RootCAs, now); problem != "" && !slices.Contains(found, problem) {
		found = append(found, problem)
	}
	if len(found) == 0 {
		found = append(found, observation.OtherwiseInvalid)
	}
	return found
}

func chainProblem(sent []*x509.Certificate, roots *x509.CertPool, at time.Time) observation.CertificateProblem {
	leaf, intermediates := sent[0], x509.NewCertPool()
	for _, cert := range sent[1:] {
		intermediates.AddCert(cert)
	}
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates, CurrentTime: at})
	if err == nil {
		return ""
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		if invalid.Reason == x509.Expired {
			return observation.Expired
		}
		return observation.OtherwiseInvalid
	}
	switch {
	case bytes.Equal(leaf.RawIssuer, leaf.RawSubject):
		return observation.SelfSigned
	case slices.ContainsFunc(sent[1:], func(cert *x509.Certificate) bool { return bytes.Equal(cert.RawSubject, leaf.RawIssuer) }):
		return observation.UnknownAuthority
	}
	return observation.IncompleteChain
}
