// Package diagnose says, in an observation's terms, how dialling and a TLS handshake went, and what a
// reply's headers ask of a client. The MCP and x402 probes share it.
package diagnose

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
)

// Dial names why no connection was made.
func Dial(err error) observation.Failure {
	_, isDNS := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, netguard.ErrRefused):
		return observation.AddressRefused
	case netguard.IsLocalFault(err):
		return observation.LocalFault
	case isDNS:
		return observation.DNSFailed
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return observation.Timeout
	}
	return observation.ConnectionFailed
}

// Handshake describes a TLS handshake that ended with err. The config must name its server and its time.
// The certificates in the error tell why they did not verify, so no second, unverified connection is needed.
func Handshake(state tls.ConnectionState, err error, config *tls.Config) (*observation.TLS, observation.Failure) {
	rejection, rejected := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		outcome := describe(state.PeerCertificates[0])
		outcome.Version = tls.VersionName(state.Version)
		return outcome, ""
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return nil, observation.Timeout
	case !rejected || len(rejection.UnverifiedCertificates) == 0:
		return nil, observation.TLSFailed
	case config.RootCAs == netguard.Roots() && lacksAuthority(err) && lacksSystemRoots():
		return nil, observation.LocalFault
	}
	outcome := describe(rejection.UnverifiedCertificates[0])
	outcome.Problems = problems(rejection.UnverifiedCertificates, config)
	return outcome, observation.TLSFailed
}

func lacksAuthority(err error) bool {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	return unknown || netguard.Roots() == nil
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
	return &observation.TLS{Issuer: text.Line(issuer, 80), NotBefore: recordable(leaf.NotBefore), NotAfter: recordable(leaf.NotAfter)}
}

// recordable keeps a date within the years that JSON can carry, which a zone's offset can take it out of.
func recordable(t time.Time) time.Time {
	switch t = t.UTC(); {
	case t.Year() > 9999:
		return time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
	case t.Year() < 0:
		return time.Time{}
	}
	return t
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
