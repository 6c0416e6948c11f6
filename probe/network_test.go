package probe_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

func TestNoResponse(t *testing.T) {
	s := testbed.NewServer(t)
	s.SetMode(testbed.Down)
	if o := lookAt(t, s).blameless().want(check.Reachability, "connection_lost"); o.Facts.Outcome != check.Silent || o.Facts.Answered {
		t.Errorf("facts %+v", o.Facts)
	}
	s.SetMode(testbed.Silent)
	look(t, probe.Options{URL: s.URL, Budget: probe.Budget{Run: 100 * time.Millisecond}}).blameless().want(check.Reachability, "timeout")

	o := look(t, probe.Options{URL: strings.Replace(s.URL, "http:", "https:", 1)}).blameless().want(check.Reachability, "tls_failed").want(check.TLSCertificate, "tls_failed")
	s.Close()
	for _, o := range []outcome{o, lookAt(t, s).blameless().want(check.Reachability, "connection_failed")} {
		if len(o.seen.Exchanges) != 1 || o.seen.LocalFault() {
			t.Errorf("the probe went on: %+v", o.seen.Exchanges)
		}
	}
}

// rawServer hands each connection to reply, and then closes it without saying that it will.
func rawServer(t *testing.T, reply func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reply(conn)
			_ = conn.Close()
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestOtherProtocol(t *testing.T) {
	url := rawServer(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "SSH-2.0-Test\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	look(t, probe.Options{URL: url}).blameless().want(check.Reachability, "not_http")
}

func TestServerThatDropsIdleConnections(t *testing.T) {
	s := testbed.NewServer(t)
	url := rawServer(t, func(conn net.Conn) {
		if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			recorder := httptest.NewRecorder()
			s.ServeHTTP(recorder, req)
			resp := recorder.Result()
			defer resp.Body.Close()
			resp.ContentLength = int64(recorder.Body.Len())
			_ = resp.Write(conn)
		}
	})
	look(t, probe.Options{URL: url}).readsTwoTools().want(check.ErrorTaxonomy, "")
}

func TestNoConnectionOutlivesTheRun(t *testing.T) {
	s := testbed.NewServer(t)
	reframe(s, func(w http.ResponseWriter, r testbed.Request, answer string) {
		stream(w, "data: "+answer+"\n\n")
		s.Hang(r)
	})
	var open atomic.Int32
	listener := httptest.NewUnstartedServer(s)
	listener.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	listener.Start()
	defer listener.Close()
	look(t, probe.Options{URL: listener.URL}).readsTwoTools()
	eventually(t, "every connection is closed", func() bool { return open.Load() == 0 })
}

func TestAddressPolicy(t *testing.T) {
	s := testbed.NewServer(t)
	seen, err := probe.Run(t.Context(), probe.Options{URL: s.URL})
	if err != nil {
		t.Fatal(err)
	}
	if o := judge(t, seen).blameless().want(check.Reachability, "address_refused"); !seen.Refused() || o.Facts.Outcome != "" || s.RequestCount() != 0 {
		t.Errorf("letter %q after %d requests", o.Facts.Outcome, s.RequestCount())
	}
	if seen, err = probe.Run(t.Context(), probe.Options{URL: s.URL, Allow: loopback, Budget: patient}); err != nil {
		t.Fatal(err)
	}
	judge(t, seen).readsTwoTools()
}

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func TestRedirectsWithinTheOrigin(t *testing.T) {
	for status, note := range map[int]string{307: "", 308: "", 301: "redirect_changes_method", 302: "redirect_changes_method", 303: "redirect_changes_method"} {
		s := testbed.NewServer(t)
		s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
			if r.HTTP.URL.Path == "/mcp" {
				http.Redirect(w, r.HTTP, "/mcp/?visit=1234", status)
			}
			return r.HTTP.URL.Path == "/mcp"
		})
		o := lookAt(t, s).readsTwoTools().want(check.RedirectPolicy, "").notes(strings.Fields(note)...)
		if s.RequestCount() != 7 || strings.Contains(string(o.encoded()), "=1234") {
			t.Errorf("%d requests, record %s", s.RequestCount(), o.encoded())
		}
	}
}

func TestRedirectsThatAreNotFollowed(t *testing.T) {
	authority := testbed.NewAuthority()
	s, other := testbed.NewTLSServer(t, authority.Issue(nil)), testbed.NewTLSServer(t, authority.Issue(nil))
	plainOther := testbed.NewServer(t)
	for location, reasons := range map[string][2]check.Reason{
		strings.Replace(other.URL, "127.0.0.1", "localhost", 1): {"redirect_cross_origin", "redirect_not_followed"},
		other.URL:      {"redirect_cross_origin", "redirect_not_followed"},
		plainOther.URL: {"redirect_downgrade", "redirect_not_followed"},
		"about:blank":  {"redirect_not_followed", "redirect_not_followed"},
		"/mcp":         {"too_many_redirects", "too_many_redirects"},
	} {
		on(s, "*", plain(307, "", "Location", location))
		look(t, probe.Options{URL: s.URL, Roots: authority.Roots(), Allow: loopback}).
			want(check.Reachability, "").want(check.RedirectPolicy, reasons[0]).want(check.DiscoveryHandshake, reasons[1])
	}
	if other.RequestCount()+plainOther.RequestCount() != 0 {
		t.Error("a redirect was followed off the origin")
	}
}

func TestUpgradeToHTTPS(t *testing.T) {
	authority := testbed.NewAuthority()
	s, secure := testbed.NewServer(t), testbed.NewTLSServer(t, authority.Issue(nil))
	on(s, "*", plain(308, "", "Location", secure.URL))
	opts := probe.Options{URL: s.URL, Roots: authority.Roots(), Confined: true}
	if look(t, opts).blameless().want(check.DiscoveryHandshake, "redirect_not_followed"); secure.RequestCount() != 0 {
		t.Error("a confined run left its origin")
	}
	opts.Confined, opts.Header = false, http.Header{"X-Api-Key": {"for-one-origin"}}
	look(t, opts).readsTwoTools().want(check.RedirectPolicy, "").want(check.TLSCertificate, "")
	for _, r := range secure.Requests() {
		if r.HTTP.Header.Get("X-Api-Key") != "" {
			t.Error("the user's header went to another origin")
		}
	}
}

func TestCertificates(t *testing.T) {
	now := time.Date(2030, 6, 1, 0, 0, 0, 0, time.UTC)
	expire := func(c *x509.Certificate) { c.NotAfter = now.AddDate(0, 0, -1) }
	rename := func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"other.example"} }
	root := testbed.NewAuthority()
	issuer := root.Intermediate(nil)
	alone := issuer.Issue(nil)
	alone.Certificate = alone.Certificate[:1]
	var nobody *testbed.Authority

	for name, c := range map[string]struct {
		cert   tls.Certificate
		reason check.Reason
		says   string
	}{
		"valid":                {issuer.Issue(nil), "", "2100-01-01"},
		"expired":              {issuer.Issue(expire), "certificate_expired", "2030-05-31"},
		"not yet valid":        {issuer.Issue(func(c *x509.Certificate) { c.NotBefore = now.AddDate(0, 0, 1) }), "certificate_not_yet_valid", "2030-06-02"},
		"mismatched":           {issuer.Issue(rename), "certificate_name_mismatch", "host name"},
		"self-signed":          {nobody.Issue(nil), "certificate_self_signed", "self-signed"},
		"incomplete":           {alone, "certificate_chain_incomplete", "intermediates"},
		"unknown authority":    {testbed.NewAuthority().Intermediate(nil).Issue(nil), "certificate_unknown_authority", "not trusted"},
		"expired intermediate": {root.Intermediate(expire).Issue(nil), "certificate_expired", "in the chain"},
		"several problems":     {nobody.Issue(func(c *x509.Certificate) { expire(c); rename(c) }), "certificate_expired", "self-signed"},
		"for clients only":     {issuer.Issue(func(c *x509.Certificate) { c.ExtKeyUsage[0] = x509.ExtKeyUsageClientAuth }), "certificate_invalid", "key usage"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewTLSServer(t, c.cert)
			o := look(t, probe.Options{URL: s.URL, Roots: root.Roots(), Now: func() time.Time { return now }})
			if o.want(check.TLSCertificate, c.reason).says(check.TLSCertificate, c.says); c.reason == "" {
				o.readsTwoTools()
			} else if o.want(check.Reachability, "tls_failed"); s.RequestCount() != 0 || len(o.seen.Exchanges) != 1 {
				t.Errorf("%d requests went over an unverified connection", s.RequestCount())
			}
			if !o.seen.ObservedAt.Equal(now) {
				t.Errorf("observed at %v", o.seen.ObservedAt)
			}
		})
	}
}

func TestTraceSeesProgress(t *testing.T) {
	authority := testbed.NewAuthority()
	s := testbed.NewTLSServer(t, authority.Issue(nil))
	var handshakes, responses int
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
		TLSHandshakeDone:     func(tls.ConnectionState, error) { handshakes++ },
		GotFirstResponseByte: func() { responses++ },
	})
	if _, err := probe.Run(ctx, probe.Options{URL: s.URL, Trusted: true, Roots: authority.Roots(), Budget: patient}); err != nil || handshakes != 1 || responses != s.RequestCount() {
		t.Errorf("%d handshakes and %d responses were traced: %v", handshakes, responses, err)
	}
}

func TestUnusableOptions(t *testing.T) {
	url := testbed.NewServer(t).URL
	for want, opts := range map[string]probe.Options{
		"either a URL or a command": {},
		"must start with https://":  {URL: "ftp" + url[4:]},
		"use bare or full":          {URL: url, Profile: "all"},
		"line break":                {URL: url, Header: http.Header{"X-Key": {"hunter2\r\nX: y"}}},
		"name is not valid":         {URL: url, Header: http.Header{"Bearer hunter2": {""}}},
		"NAME=value":                {Command: []string{"x"}, Env: []string{"hunter2"}},
		"no such program":           {Command: []string{"lookout-test-no-such-program"}},
		"working folder":            {Command: []string{"x"}, Dir: t.TempDir() + "/gone"},
	} {
		if _, err := probe.Run(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
