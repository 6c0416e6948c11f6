package server_test

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/server"
)

const (
	search = "/api/v1/search?query=a"
	ping   = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
)

func TestHostAndOrigin(t *testing.T) {
	s := newInstance(t, server.Options{PublicURL: must(url.Parse("https://Lookout.example")), RateLimit: new(0)})
	for _, test := range []struct {
		host, origin string
		want         int
	}{
		{"localhost:8377", "", 200},
		{"[::1]:8377", "http://[::1]:8377", 200},
		{"192.0.2.7:8377", "", 200},
		{"LOOKOUT.example.", "", 200},
		{"lookout.example", "https://lookout.example", 200},
		{"127.0.0.1:8377", "https://lookout.example", 200}, // a proxy replaced the Host
		{"evil.example:8377", "", 403},
		{"evil.example:8377", "http://evil.example:8377", 403},
		{"lookout.example.evil.example", "", 403},
		{"localhost.evil.example", "", 403},
		{"", "", 403},
		{"127.0.0.1:8377", "https://evil.example", 403},
		{"127.0.0.1:8377", "http://127.0.0.1:3000", 403},
		{"127.0.0.1:8377", "null", 403},
		{"lookout.example", "http://lookout.example", 403},
		{"lookout.example", "https://lookout.example:8443", 403},
	} {
		for path, body := range map[string]string{"/mcp": ping, search: ""} {
			if w := ask(s, path, body, "Host", test.host, "Origin", test.origin); w.Code != test.want {
				t.Errorf("%s %+v: %d", path, test, w.Code)
			}
		}
	}
}

func TestWhoHasARateLimit(t *testing.T) {
	listen := func(address string) net.Addr { return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)) }
	const unlimited = 40
	for name, test := range map[string]struct {
		options server.Options
		want    int
	}{
		"loopback":     {server.Options{Listen: listen("127.0.0.1:1")}, unlimited},
		"everywhere":   {server.Options{Listen: listen("[::]:1")}, 20},
		"public URL":   {server.Options{Listen: listen("[::1]:1"), PublicURL: must(url.Parse("https://lookout.example"))}, 20},
		"switched off": {server.Options{Listen: listen("0.0.0.0:1"), RateLimit: new(0)}, unlimited},
		"switched on":  {server.Options{RateLimit: new(3)}, 3},
	} {
		s, served := newInstance(t, test.options), 0
		for range unlimited / 2 {
			for path, body := range map[string]string{"/mcp": ping, search: ""} {
				if w := ask(s, path, body); w.Code == http.StatusOK {
					served++
				} else if w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") != "60" {
					t.Fatalf("%s: %d %v", name, w.Code, w.Header())
				}
			}
		}
		if served != test.want || ask(s, "/healthz", "").Code != http.StatusOK {
			t.Errorf("%s: %d were served", name, served)
		}
		if s.Pass(time.Minute); ask(s, search, "").Code != http.StatusOK {
			t.Errorf("%s: still refused after a minute", name)
		}
	}
}

func TestWhoCountsAsOneClient(t *testing.T) {
	s := newInstance(t, server.Options{RateLimit: new(1), TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}})
	via := func(header, value string) []string { return []string{"Peer", "10.0.0.1:1", header, value} }
	const xff = "X-Forwarded-For"
	probe := []string{"User-Agent", "Lookout-Probe/1"}
	for name, test := range map[string]struct {
		first, second []string
		same          bool
	}{
		"two addresses":       {[]string{"Peer", "192.0.2.1:1"}, []string{"Peer", "192.0.2.2:1"}, false},
		"mapped IPv4":         {[]string{"Peer", "192.0.2.1:1"}, []string{"Peer", "[::ffff:192.0.2.1]:2"}, true},
		"one /64":             {[]string{"Peer", "[2001:db8::1]:1"}, []string{"Peer", "[2001:db8::ffff:2]:1"}, true},
		"two /64s":            {[]string{"Peer", "[2001:db8::1]:1"}, []string{"Peer", "[2001:db8:0:1::1]:1"}, false},
		"an untrusted proxy":  {[]string{xff, "192.0.2.1"}, []string{xff, "192.0.2.2"}, true},
		"a trusted proxy":     {via(xff, "192.0.2.1"), via(xff, "192.0.2.2"), false},
		"two trusted proxies": {via(xff, "192.0.2.1"), via(xff, "192.0.2.1:99, 10.0.0.2"), true},
		"a forged first hop":  {via(xff, "198.51.100.1, 192.0.2.1"), append(via(xff, "198.51.100.2"), xff, "192.0.2.1"), true},
		"a hop that is none":  {via(xff, "192.0.2.1, x"), via(xff, "192.0.2.2, y"), true},
		"RFC 7239":            {via("Forwarded", `for=192.0.2.9, proto=https;For="[2001:db8::1]:7"`), via(xff, "2001:db8::2"), true},
		"our own probe":       {nil, probe, false},
		"a client posing so":  {[]string{"Peer", "192.0.2.1:1"}, append([]string{"Peer", "192.0.2.1:1"}, probe...), true},
		"one behind a proxy":  {nil, append([]string{xff, "192.0.2.1"}, probe...), true},
	} {
		s.Pass(time.Minute)
		if first, second := ask(s, search, "", test.first...), ask(s, search, "", test.second...); first.Code != http.StatusOK || (second.Code == http.StatusTooManyRequests) != test.same {
			t.Errorf("%s: %d, then %d", name, first.Code, second.Code)
		}
	}
}

func TestTheDailyQuotaOfRequestsIsEachClientsOwn(t *testing.T) {
	s, target := newInstance(t, server.Options{TrustedProxies: loopback}), testbed.NewServer(t)
	type step struct{ client, query, want string }
	steps := append(slices.Repeat([]step{{"192.0.2.1", "a", `"status":"observed"`}}, 100),
		step{"192.0.2.1", "b", "its quota of 100 requests a day"}, step{"192.0.2.2", "b", `"status":"observed"`})
	for _, step := range steps {
		s.Pass(time.Minute)
		w := ask(s, "/mcp", call("request_check", `{"target":"`+target.URL+"?q="+step.query+`"}`), "X-Forwarded-For", step.client)
		if !strings.Contains(w.Body.String(), step.want) {
			t.Errorf("%+v: %.300s", step, w.Body)
		}
	}
}
