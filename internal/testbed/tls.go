package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"testing"
	"time"
)

// Authority is a certificate authority made for one test.
type Authority struct {
	Certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	// chain is what a server sends after its own certificate.
	chain [][]byte
}

// NewAuthority makes a root.
func NewAuthority() *Authority {
	cert, key := sign(nil, authorityTemplate("Test root"))
	return &Authority{Certificate: cert, key: key}
}

// Intermediate makes an authority beneath a. The edit, if any, changes its certificate first.
func (a *Authority) Intermediate(edit func(*x509.Certificate)) *Authority {
	template := authorityTemplate("Test intermediate")
	if edit != nil {
		edit(template)
	}
	cert, key := sign(a, template)
	return &Authority{cert, key, append([][]byte{cert.Raw}, a.chain...)}
}

// Roots returns a pool that trusts a.
func (a *Authority) Roots() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.Certificate)
	return pool
}

// Issue makes a certificate for 127.0.0.1, with its chain. The edit, if any,
// changes it first. A nil authority makes a self-signed one.
func (a *Authority) Issue(edit func(*x509.Certificate)) tls.Certificate {
	template := certificateTemplate("Test server")
	template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if edit != nil {
		edit(template)
	}
	cert, key := sign(a, template)
	issued := tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key}
	if a != nil {
		issued.Certificate = append(issued.Certificate, a.chain...)
	}
	return issued
}

// NewTLSServer is NewServer over https.
func NewTLSServer(t testing.TB, cert tls.Certificate) *Server {
	s := start(func(listener *httptest.Server) {
		listener.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
		listener.Config.ErrorLog = log.New(io.Discard, "", 0) // refused handshakes are the point
		listener.StartTLS()
	})
	t.Cleanup(s.Close)
	return s
}

// certificateTemplate is valid under any clock that a test is likely to inject.
func certificateTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
}

func authorityTemplate(name string) *x509.Certificate {
	template := certificateTemplate(name)
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	return template
}

func sign(by *Authority, template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if by == nil {
		by = &Authority{Certificate: template, key: key}
	}
	der := Must(x509.CreateCertificate(rand.Reader, template, by.Certificate, &key.PublicKey, by.key))
	return Must(x509.ParseCertificate(der)), key
}
