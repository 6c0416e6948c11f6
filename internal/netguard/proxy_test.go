package netguard

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

type fixedResolver map[string][]string

func (r fixedResolver) LookupNetIP(_ context.Context, _, host string) (found []netip.Addr, err error) {
	for _, text := range r[host] {
		found = append(found, netip.MustParseAddr(text))
	}
	if found == nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return found, nil
}

// useProxy sets a proxy that connects to nothing, and returns what it has been asked for.
func useProxy(t *testing.T, answer http.HandlerFunc) func() []string {
	var mu sync.Mutex
	var asked []string
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, r.Host)
		mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(proxy.Close)
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("HTTPS_PROXY", strings.Replace(proxy.URL, "//", "//ada:Winter2026@", 1))
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(asked)
	}
}

func httpsURL(host string) *url.URL { return &url.URL{Scheme: "https", Host: host} }

func TestWhatAProxyIsAskedFor(t *testing.T) {
	policy := Policy{
		Allow:    []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")},
		resolver: fixedResolver{"allowed.test": {"127.0.0.2"}, "private.test": {"127.0.0.3"}, "mixed.test": {"127.0.0.3", "127.0.0.2"}},
	}
	byName := policy
	byName.ProxyByName = true
	for _, c := range []struct {
		policy     Policy
		host, want string
		err        error
	}{
		{policy, "allowed.test", "127.0.0.2:443", nil},
		{policy, "mixed.test", "127.0.0.2:443", nil},
		{policy, "private.test", "", ErrRefused},
		{policy, "unknown.test", "", ErrProxy},
		{policy.Trusting(httpsURL("private.test")), "private.test", "private.test:443", nil},
		{policy.Trusting(httpsURL("unknown.test")), "unknown.test", "unknown.test:443", nil},
		{byName, "unknown.test", "unknown.test:443", nil},
		{byName, "mixed.test", "127.0.0.2:443", nil},
		{byName, "private.test", "", ErrRefused},
	} {
		asked := useProxy(t, func(http.ResponseWriter, *http.Request) {})
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectDone: func(_, _ string, _ error) { t.Error("the proxy was traced as the server") }})
		conn, err := c.policy.Dial(ctx, httpsURL(c.host))
		if got := strings.Join(asked(), " "); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: asked for %q, %v; want %q, %v", c.host, got, err, c.want, c.err)
		}
		if conn != nil {
			conn.Close()
		}
	}
}

func TestEveryFailureOfAProxyIsOurs(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, answer := range map[string]http.HandlerFunc{
		"403": status(403), "407": status(407), "502": status(502),
		"hangs up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"silent": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			go func() { _, _ = io.Copy(io.Discard, conn); conn.Close() }()
		},
	} {
		useProxy(t, answer)
		address := httpsURL("tides.test")
		policy := Policy{resolver: fixedResolver{}}.Trusting(address)
		for way, try := range map[string]func(context.Context) error{
			"Dial": func(ctx context.Context) error { _, err := policy.Dial(ctx, address); return err },
			"Client": func(ctx context.Context) error {
				_, err := policy.Client().Do((&http.Request{URL: address}).WithContext(ctx)) //nolint:bodyclose // there is none
				return err
			},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			if err := try(ctx); !errors.Is(err, ErrProxy) || !IsLocalFault(err) || strings.Contains(err.Error(), "Winter") {
				t.Errorf("%s, %s: %v", name, way, err)
			}
			cancel()
		}
	}
}

func TestWhatGoesThroughAProxy(t *testing.T) {
	useProxy(t, nil)
	t.Setenv("NO_PROXY", ".corp.test, 10.0.0.0/8")
	for address, want := range map[string]bool{
		"https://tides.test": true, "https://192.168.0.9": true, "http://tides.test": false,
		"https://wiki.corp.test": false, "https://10.1.2.3": false,
		"https://localhost:8443": false, "https://app.localhost": false, "https://127.0.0.1": false, "https://0.0.0.0": false,
	} {
		u, _ := url.Parse(address)
		if via, err := proxyFor(u); (via != nil) != want || err != nil {
			t.Errorf("%s goes through %v, %v", address, via, err)
		}
	}
}

func TestOnlyAnExplicitRefusalIsTheServers(t *testing.T) {
	address := httpsURL("tides.test")
	policy := Policy{resolver: fixedResolver{}}.Trusting(address)
	expect := func(what any, servers bool) {
		if _, err := policy.Dial(t.Context(), address); err == nil || IsLocalFault(err) == servers {
			t.Errorf("%v: %v", what, err)
		}
	}
	for header, servers := range map[string]bool{
		"X-Squid-Error: ERR_CONNECT_FAIL 111": true, "Proxy-Status: edge; error=connection_refused": true,
		"X-Squid-Error: ERR_CONNECT_FAIL 101": false, "X-Squid-Error: ERR_DNS_FAIL 0": false, "Proxy-Status: edge; error=dns_error": false,
		"Proxy-Status: outer, inner; error=connection_refused": false, "Server: tinyproxy": false,
	} {
		useProxy(t, func(w http.ResponseWriter, _ *http.Request) {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Set(name, value)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		expect(header, servers)
	}
	// RFC 1928: a general failure, a rule, no route to the network or the host, and a refusal.
	for code := range byte(5) {
		socks, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if conn, err := socks.Accept(); err == nil {
				defer conn.Close()
				_, _ = conn.Write([]byte{5, 0, 5, code + 1, 0, 1, 0, 0, 0, 0, 0, 0})
				_, _ = io.Copy(io.Discard, conn)
			}
		}()
		t.Setenv("HTTPS_PROXY", "socks5://"+socks.Addr().String())
		expect(code+1, code+1 == 5)
		socks.Close()
		expect("a proxy that itself refuses", false)
	}
}

func TestAProxyThatCannotBeReadIsNotGoneRound(t *testing.T) {
	useProxy(t, nil)
	for _, written := range []string{"ada:Winter%@127.0.0.1:1", "http://ada:Winter#6@127.0.0.1:1", "http://ada:26/Winter@127.0.0.1:1", "http://"} {
		t.Setenv("HTTPS_PROXY", written)
		if via, err := proxyFor(httpsURL("tides.test")); via != nil || !errors.Is(err, ErrProxy) || strings.Contains(err.Error(), "Winter") {
			t.Errorf("%s: %v, %v", written, via, err)
		}
	}
}
