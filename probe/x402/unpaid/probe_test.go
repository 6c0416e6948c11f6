package unpaid

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/x402"
)

func get(url string) x402.Resource { return x402.Resource{URL: url, Method: http.MethodGet} }

func loopback() []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} }

func run(t *testing.T, options Options) (*x402.Observation, x402.Report) {
	t.Helper()
	options.Trusted = true
	options.Timeout = cmp.Or(options.Timeout, time.Minute)
	seen, err := Probe(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return seen, x402.Judge(seen)
}

func TestWhatIsSent(t *testing.T) {
	seller := testbed.NewSeller(t)
	seller.Sell("/users/a/b", testbed.Offer{Version: 1})
	_, report := run(t, Options{Origin: seller.Origin, Allow: loopback(), UserAgent: "Lookout-Probe/test", Resources: []x402.Resource{
		{URL: seller.URL + "?unit=c", Method: "GET", Query: url.Values{"city": {"São & Co"}, "unit": {"f"}}},
		{URL: seller.Sell("/search", testbed.Offer{Method: "POST"}), Method: "POST", Query: url.Values{"q": {"x"}}, DeclaresInput: true},
		{URL: seller.Origin + "/users/:id", Method: "GET", Path: map[string]string{"id": "a/b"}},
		{URL: seller.Origin + "/files/:name", Method: "GET", Path: map[string]string{"name": ".."}},
	}})
	var sent []string
	for _, request := range seller.Requests() {
		sent = append(sent, strings.TrimSpace(fmt.Sprintf("%s %s %s", request.HTTP.Method, request.HTTP.RequestURI, request.Body)))
		for name := range request.HTTP.Header {
			if !slices.Contains([]string{"Accept", "Accept-Encoding", "User-Agent", "Content-Type", "Content-Length"}, name) {
				t.Errorf("the header %s was sent", name)
			}
		}
		if request.HTTP.UserAgent() != "Lookout-Probe/test" {
			t.Errorf("User-Agent is %q", request.HTTP.UserAgent())
		}
	}
	want := "GET /weather?unit=c&city=S%C3%A3o+%26+Co|POST /search {}|GET /users/a%2Fb|GET /files/:name|GET /.well-known/x402|GET /.well-known/x402.json"
	if got := strings.Join(sent, "|"); got != want {
		t.Errorf("sent %s\nwant %s", got, want)
	}
	results := report.Results
	if !results[0].Valid() || !results[1].Valid() || !results[2].Valid() || results[3].Reason != "request_guessed" || report.Manifest.State != x402.ManifestAbsent {
		t.Errorf("got %+v", report)
	}
}

func TestBudget(t *testing.T) {
	seller := testbed.NewSeller(t)
	options := Options{Origin: seller.Origin, Budget: time.Hour}
	for i := range 30 {
		options.Resources = append(options.Resources, get(seller.Sell(fmt.Sprint("/", i), testbed.Offer{})))
	}
	if _, report := run(t, options); len(report.Results) != 20 {
		t.Errorf("%d resources were asked for", len(report.Results))
	}
	options.Budget = -1
	if _, report := run(t, options); len(report.Results) != 1 || report.Outcome != "Q" {
		t.Errorf("out of time, the cycle gave %+v", report)
	}
}

func TestTheCycleEndsEarly(t *testing.T) {
	seller := testbed.NewSeller(t)
	options := Options{Origin: seller.Origin, Resources: []x402.Resource{get(seller.URL), get(seller.URL + "2")}}

	refused, err := Probe(t.Context(), options)
	if report := x402.Judge(refused); err != nil || len(seller.Requests()) != 0 || report.Outcome != "" || report.Results[0].Reason != "address_refused" {
		t.Errorf("behind the guard: %+v, %v", report, err)
	}

	seller.SetMode(testbed.Throttled)
	seen, report := run(t, options)
	if wait, asked := seen.Backoff(); !asked || wait != 2*time.Minute || len(seller.Requests()) != 1 || report.Results[0].ChallengeValid != nil {
		t.Errorf("throttled: wait %v after %d requests, %+v", wait, len(seller.Requests()), report)
	}

	seller.Close()
	for _, options.Discover = range []bool{false, true} {
		if _, report := run(t, options); report.Outcome != "S" || len(report.Results) != 1 || report.Results[0].Reason != "connection_failed" {
			t.Errorf("closed: %+v", report)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Probe(ctx, options); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestAHostWithoutResourcesIsReadFromItsManifest(t *testing.T) {
	seller := testbed.NewSeller(t)
	seller.Sell("/search", testbed.Offer{Method: "POST"})
	seller.SetManifest(`{"resources":["/weather","/search",{"url":"/wipe","method":"DELETE"}]}`)
	_, report := run(t, Options{Origin: seller.Origin, Discover: true})
	if len(report.Results) != 2 || !report.Results[0].Valid() || report.Results[1].Reason != "request_guessed" || report.Outcome != "Q" {
		t.Errorf("got %+v", report)
	}
}

func TestAwkwardAnswers(t *testing.T) {
	seller, elsewhere := testbed.NewSeller(t), testbed.NewSeller(t)
	seller.Sell("/search", testbed.Offer{Method: "POST"})
	mux := http.NewServeMux()
	mux.Handle("/", seller)
	mux.Handle("/moved", http.RedirectHandler("/search", http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(elsewhere.URL, http.StatusFound))
	reply := func(path string, status int, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status); fmt.Fprint(w, body) })
	}
	reply("/huge", 402, "{"+strings.Repeat(" ", 256<<10))
	reply("/page", 402, "<html>"+strings.Repeat(" ", 256<<10))
	reply("/free", 200, `{"paid":"content"}`)
	server := httptest.NewServer(mux)
	defer server.Close()

	for path, want := range map[string]x402.Reason{
		"/moved": "", "/loop": "too_many_redirects", "/away": "redirect_not_followed",
		"/huge": "too_large", "/page": "no_challenge", "/free": "no_payment_asked",
	} {
		seen, report := run(t, Options{Origin: server.URL, Resources: []x402.Resource{{URL: server.URL + path, Method: http.MethodPost}}})
		if got := report.Results[0].Reason; got != want || report.Outcome != "Q" || want != "" && len(seen.Bodies) > 0 {
			t.Errorf("%s: %q, %s and %d bodies; want %q", path, got, report.Outcome, len(seen.Bodies), want)
		}
	}
	if len(elsewhere.Requests()) > 0 {
		t.Error("a redirect to another origin was followed")
	}
}

func TestATimeoutIsSilence(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	_, report := run(t, Options{Origin: server.URL, Resources: []x402.Resource{get(server.URL + "/")}, Timeout: 20 * time.Millisecond})
	if result := report.Results[0]; report.Outcome != "S" || result.Reason != "timeout" || result.ChallengeValid != nil {
		t.Errorf("got %+v", report)
	}
}

func TestTrustDoesNotReachACataloguesResources(t *testing.T) {
	seller := testbed.NewSeller(t)
	options := Options{Origin: seller.Origin, Resources: []x402.Resource{get(seller.URL)}, Listed: []x402.Resource{get(seller.Sell("/admin", testbed.Offer{}))}}
	if _, report := run(t, options); report.Results[1].Reason != "address_refused" || report.Outcome != "Q" || report.Manifest.State != x402.ManifestAbsent {
		t.Errorf("got %+v", report)
	}
	options.Allow = loopback()
	if _, report := run(t, options); !report.Results[1].Valid() {
		t.Errorf("with its range allowed: %+v", report)
	}
}

func TestTrustDoesNotReachACataloguesExamples(t *testing.T) {
	seller := testbed.NewSeller(t)
	_, report := run(t, Options{Origin: seller.Origin, SkipManifest: true, Resources: []x402.Resource{
		{URL: seller.URL, Method: "GET", Query: url.Values{"action": {"wipe"}}},
		{URL: seller.Origin + "/:page", Method: "GET", Path: map[string]string{"page": "admin"}},
	}})
	var sent []string
	for _, request := range seller.Requests() {
		sent = append(sent, request.HTTP.RequestURI)
	}
	if !slices.Equal(sent, []string{"/weather", "/:page"}) || len(report.Results) != 2 || !report.Results[0].Valid() {
		t.Errorf("sent %q, and got %+v", sent, report)
	}
}

func TestCertificates(t *testing.T) {
	authority, seller := testbed.NewAuthority(), testbed.NewSeller(t)
	for want, edit := range map[string]func(*x509.Certificate){
		"Q []":                          nil,
		"S [certificate_name_mismatch]": func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"other.example"} },
	} {
		server := httptest.NewUnstartedServer(seller)
		server.EnableHTTP2, server.TLS = true, &tls.Config{Certificates: []tls.Certificate{authority.Issue(edit)}}
		server.StartTLS()
		seen, report := run(t, Options{Origin: server.URL, Resources: []x402.Resource{get(server.URL + "/weather")}, Roots: authority.Roots()})
		server.Close()
		if seen.TLS == nil || fmt.Sprint(report.Outcome, " ", seen.TLS.Problems) != want {
			t.Errorf("got %+v and %+v, want %s", report, seen.TLS, want)
		}
	}
}

func TestParseResource(t *testing.T) {
	if got, _, err := ParseResource(" HTTPS://A.example:443/users/{id}?x=1 ", "post"); err != nil || got.URL != "https://a.example/users/:id?x=1" || got.Method != http.MethodPost {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range [][2]string{{"https://a.example/x", "DELETE"}, {"https://a.example/x", "HEAD"}, {"https://u:p@a.example/", ""}, {"https://{host}/x", ""}} {
		if _, _, err := ParseResource(bad[0], bad[1]); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
