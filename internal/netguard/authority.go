package netguard

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
)

type authorities struct {
	pem   string
	roots *x509.CertPool
}

// added is for the whole process, as the system's authorities are.
var added atomic.Pointer[authorities]

// Roots returns the certificate authorities to trust, or nil if those are just the system's.
func Roots() *x509.CertPool {
	if current := added.Load(); current != nil {
		return current.roots
	}
	return nil
}

// SetAuthorities sets the certificates, in PEM form, that are trusted beside the system's.
// It costs little if they are as before.
func SetAuthorities(certificates string) {
	if certificates == "" {
		added.Store(nil)
		return
	}
	if current := added.Load(); current != nil && current.pem == certificates {
		return
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(certificates))
	added.Store(&authorities{certificates, roots})
}

// Certificates returns each certificate of a PEM text once, and nothing else that it holds, such as a
// private key.
func Certificates(text string) (string, error) {
	// Pasted from YAML or a page, the lines are often indented.
	var flush, certificates strings.Builder
	for line := range strings.Lines(text) {
		flush.WriteString(strings.TrimSpace(line) + "\n")
	}
	found, seen := 0, map[string]bool{}
	for block, rest := pem.Decode([]byte(flush.String())); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		found++
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return "", fmt.Errorf("certificate %d cannot be read: %w", found, err)
		}
		if !seen[string(block.Bytes)] {
			seen[string(block.Bytes)] = true
			certificates.Write(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
		}
	}
	if found != strings.Count(text, "-----BEGIN CERTIFICATE-----") {
		return "", errors.New("a certificate is damaged or cut short")
	}
	return certificates.String(), nil
}

func withTrustHint(err error) error {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return fmt.Errorf("%w; name a private authority with --ca-file", err)
	}
	return err
}
