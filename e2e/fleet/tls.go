//go:build linux

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"sync"
	"time"
)

// withTLS gives each address a certificate of its own, two steps from a root, as on the public web.
func withTLS(listener net.Listener, rootFile string) (net.Listener, error) {
	rootKey, issuerKey, leafKey := newKey(), newKey(), newKey()
	root, err := issue(authorityTemplate("Fleet Root"), nil, rootKey, rootKey)
	if err != nil {
		return nil, err
	}
	issuer, err := issue(authorityTemplate("Fleet Issuer"), root, issuerKey, rootKey)
	if err != nil {
		return nil, err
	}
	var issued sync.Map
	config := &tls.Config{SessionTicketsDisabled: true, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		ip := hello.Conn.LocalAddr().(*net.TCPAddr).IP
		if known, found := issued.Load(ip.String()); found {
			return known.(*tls.Certificate), nil
		}
		leaf, err := issue(&x509.Certificate{IPAddresses: []net.IP{ip}}, issuer, leafKey, issuerKey)
		if err != nil {
			return nil, err
		}
		certificate := &tls.Certificate{Certificate: [][]byte{leaf.Raw, issuer.Raw}, PrivateKey: leafKey}
		issued.Store(ip.String(), certificate)
		return certificate, nil
	}}
	return tls.NewListener(listener, config), os.WriteFile(rootFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw}), 0o600)
}

func newKey() *ecdsa.PrivateKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // the system's randomness never fails
	return key
}

func authorityTemplate(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
}

func issue(template, parent *x509.Certificate, key, parentKey *ecdsa.PrivateKey) (*x509.Certificate, error) {
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -30), time.Now().AddDate(0, 0, 60)
	if parent == nil {
		parent = template
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
