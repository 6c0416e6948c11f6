package observation

import "time"

// TLS is the outcome of verifying the endpoint's certificate. No request is
// sent over a connection whose certificate has a problem.
type TLS struct {
	// Version is the protocol version, such as "TLS 1.3", if the handshake completed.
	Version string `json:"version,omitempty"`
	// Issuer is the name in the certificate: untrusted text.
	Issuer    string    `json:"issuer,omitempty"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
	// Problems is empty for a certificate that verified.
	Problems []CertificateProblem `json:"problems,omitempty"`
}

// CertificateProblem is one reason for which a certificate did not verify.
type CertificateProblem string

// The problems.
const (
	Expired          CertificateProblem = "certificate_expired"
	NotYetValid      CertificateProblem = "certificate_not_yet_valid"
	NameMismatch     CertificateProblem = "certificate_name_mismatch"
	SelfSigned       CertificateProblem = "certificate_self_signed"
	IncompleteChain  CertificateProblem = "certificate_chain_incomplete"
	UnknownAuthority CertificateProblem = "certificate_unknown_authority"
	OtherwiseInvalid CertificateProblem = "certificate_invalid"
)
