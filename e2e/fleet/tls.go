//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"sync"

	"github.com/mcplookout/lookout/internal/testbed"
)

// withTLS gives each address a certificate of its own, two steps from a root, as on the public web.
func withTLS(listener net.Listener, rootFile string) (net.Listener, error) {
	root := testbed.NewAuthority()
	issuer := root.Intermediate(nil)
	var issued sync.Map
	config := &tls.Config{SessionTicketsDisabled: true, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		ip := hello.Conn.LocalAddr().(*net.TCPAddr).IP
		if known, found := issued.Load(ip.String()); found {
			return known.(*tls.Certificate), nil
		}
		certificate := issuer.Issue(func(c *x509.Certificate) { c.IPAddresses = []net.IP{ip} })
		issued.Store(ip.String(), &certificate)
		return &certificate, nil
	}}
	return tls.NewListener(listener, config), os.WriteFile(rootFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate.Raw}), 0o600)
}
