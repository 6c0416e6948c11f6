package probe_test

import (
	"crypto/x509"
	"encoding/asn1"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

func TestACertificateDatedPastTheYear9999IsRecorded(t *testing.T) {
	// Package x509 writes dates only in UTC, so the validity is replaced afterwards.
	issued := (*testbed.Authority)(nil).Issue(nil)
	var certificate, fields []asn1.RawValue
	testbed.Must(asn1.Unmarshal(issued.Certificate[0], &certificate))
	testbed.Must(asn1.Unmarshal(certificate[0].FullBytes, &fields))
	const validity = 4
	fields[validity].FullBytes = testbed.Must(asn1.Marshal([]asn1.RawValue{
		{Tag: asn1.TagGeneralizedTime, Bytes: []byte("00000101000000+0100")},
		{Tag: asn1.TagGeneralizedTime, Bytes: []byte("99991231235959-0100")},
	}))
	certificate[0].FullBytes = testbed.Must(asn1.Marshal(fields))
	issued.Certificate[0] = testbed.Must(asn1.Marshal(certificate))
	leaf := testbed.Must(x509.ParseCertificate(issued.Certificate[0]))
	if year := leaf.NotAfter.UTC().Year(); year != 10_000 {
		t.Fatalf("the certificate ends in %d", year)
	}
	roots := x509.NewCertPool()
	roots.AddCert(leaf)

	o := look(t, probe.Options{URL: testbed.NewTLSServer(t, issued).URL, Roots: roots}).readsTwoTools().want(check.TLSCertificate, "")
	if got := o.seen.TLS; !got.NotBefore.IsZero() || !got.NotAfter.Equal(time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)) {
		t.Errorf("recorded as %+v", got)
	}
}
