package server

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

// Whatever a client writes in either header, the address that the trusted proxy appends is the one that counts.
func FuzzForwardedHeaders(f *testing.F) {
	for _, forged := range []string{"", "10.0.0.9", "198.51.100.1, x", `for="[2001:db8::1]:7";by=_a`, `for="`, ",,;=", "fe80::1%eth0", "::ffff:10.0.0.1"} {
		f.Add(forged, forged, []byte{192, 0, 2, 1}, uint8(len(forged)))
		f.Add(forged, "", netip.MustParseAddr("2001:db8::5").AsSlice(), uint8(len(forged)+4))
	}
	s := &server{Options: Options{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}}
	f.Fuzz(func(t *testing.T, forged, forgedOther string, raw []byte, style uint8) {
		client, ok := netip.AddrFromSlice(raw)
		if !ok || s.TrustedProxies[0].Contains(client.Unmap()) || client.Unmap().IsUnspecified() {
			return
		}
		hop := client.String()
		if style&1 != 0 {
			hop = netip.AddrPortFrom(client, 4711).String()
		}
		name, header := "X-Forwarded-For", http.Header{"Forwarded": {forgedOther}}
		if style&2 != 0 {
			name, hop, header = "Forwarded", `proto=https;For="`+hop+`"`, http.Header{}
		}
		if header[name] = []string{forged, hop}; style&4 != 0 {
			header[name] = []string{strings.Join(header[name], ", ")}
		}
		if got := s.clientAddress(&http.Request{RemoteAddr: "10.0.0.1:1", Header: header}); got != client.Unmap() {
			t.Errorf("through the proxy, %q gave %v, not %v", header, got, client)
		}
		if got := s.clientAddress(&http.Request{RemoteAddr: "203.0.113.1:1", Header: header}); got.String() != "203.0.113.1" {
			t.Errorf("from an untrusted peer, %q gave %v", header, got)
		}
	})
}
