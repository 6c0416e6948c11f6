package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
)

func tlsCertificate(e *evidence) Result {
	tls := e.seen.TLS
	switch {
	case tls == nil && strings.HasPrefix(e.seen.Target, "http:"):
		return unverified(plainHTTP, "The endpoint uses plain http, so there is no certificate.")
	case tls == nil:
		return e.silence()
	case len(tls.Problems) > 0:
		return failed(Reason(tls.Problems[0]), enumerate(tls.Problems, len(tls.Problems), " ", e.describeProblem))
	}
	// Short-lived certificates are always near their end, so only the last tenth counts.
	if left := tls.NotAfter.Sub(e.seen.ObservedAt); left < min(7*24*time.Hour, tls.NotAfter.Sub(tls.NotBefore)/10) {
		e.note("certificate_expires_soon", "The certificate expires on "+day(tls.NotAfter)+". Check that renewal works.")
	}
	return verified("The certificate is valid for this name and fully chained. It expires on " + day(tls.NotAfter) + ".")
}

func (e *evidence) describeProblem(problem observation.CertificateProblem) string {
	switch tls := e.seen.TLS; problem {
	case observation.Expired:
		if tls.NotAfter.After(e.seen.ObservedAt) {
			return "A certificate in the chain has expired; serve the authority's current chain." + e.ourDate()
		}
		return fmt.Sprintf("The certificate expired on %s; renew it.", day(tls.NotAfter)) + e.ourDate()
	case observation.NotYetValid:
		return fmt.Sprintf("The certificate is not valid until %s.", day(tls.NotBefore)) + e.ourDate()
	case observation.NameMismatch:
		return "The certificate does not cover this host name; get one that does."
	case observation.SelfSigned:
		return "The certificate is self-signed; get one from an authority that clients trust, or trust this one with --ca-file."
	case observation.IncompleteChain:
		return "The chain is incomplete: the certificate's issuer was not sent and is not a trusted root. Serve the intermediates too (browsers fetch them, MCP clients do not); for a private authority, name its root with --ca-file."
	case observation.UnknownAuthority:
		return "The chain leads to an authority that is not trusted here; for a private one, or a proxy that inspects TLS, name its root with --ca-file."
	}
	return "The certificate did not verify; check its key usage, constraints and signature algorithm."
}

// ourDate lets a reader see that it is the checking machine's clock that is wrong.
func (e *evidence) ourDate() string {
	return " The clock of the machine that checked said " + day(e.seen.ObservedAt) + "."
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }
