package site

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/claim"
	"github.com/mcplookout/lookout/internal/score"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/internal/testbed/station"
)

// oneTurn is a site that builds one answer at a time, and the server that it watches.
func oneTurn(t *testing.T) (*Site, *http.ServeMux, *testbed.Server) {
	o, mux := observatory.New(t), http.NewServeMux()
	s := New(Options{Ledger: o.Ledger, Scores: score.New(o.Store, o.Now),
		Claims: claim.New(claim.Options{Ledger: o.Ledger, Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}})})
	s.turns = turns{taken: make(chan struct{}, 1), patience: time.Minute}
	s.Routes(mux.Handle)
	return s, mux, o.Watch("acme/tides", testbed.TwoTools)
}

func request(route string, form io.Reader) *http.Request {
	method, path, _ := strings.Cut(route, " ")
	r := httptest.NewRequest(method, path, form)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func TestWhatReadsTheArchiveTakesATurn(t *testing.T) {
	s, mux, _ := oneTurn(t)
	for route, usual := range map[string]int{
		"GET /": 200, "GET /servers?q=tides": 200, "GET /servers/acme/tides": 200, "GET /servers/nobody": 404, "GET /scores": 200,
		"GET /servers?q=acme/tides": 303, "GET /scores/acme/tides": 200, "GET /badge/acme/tides.svg": 200, "GET /badge/score/acme/tides.svg": 200,
		"GET /feed.atom": 200, "POST /maintainers": 200, "POST /maintainers/claim": 403,
	} {
		ask := func() *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			mux.ServeHTTP(w, request(route, strings.NewReader("target=acme/tides")))
			return w
		}
		end := s.turns.take(t.Context())
		s.turns.patience = time.Millisecond
		if w := ask(); w.Code != http.StatusServiceUnavailable || w.Header().Get("Retry-After") == "" || w.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s with no turn free: %d %v", route, w.Code, w.Header())
		}
		s.turns.patience = time.Minute
		time.AfterFunc(time.Millisecond, end)
		if w := ask(); w.Code != usual || len(s.turns.taken) != 0 {
			t.Fatalf("%s after waiting: %d, with %d turns still taken", route, w.Code, len(s.turns.taken))
		}
	}
}

// slowClient is told whenever the site could be kept waiting for it.
type slowClient struct {
	*httptest.ResponseRecorder
	form    io.Reader
	waitFor func(what string)
}

func (c slowClient) Read(p []byte) (int, error) {
	c.waitFor("the form")
	return c.form.Read(p)
}

func (c slowClient) Write(p []byte) (int, error) {
	c.waitFor("the reader")
	return c.ResponseRecorder.Write(p)
}

func TestNoTurnIsHeldWhileWaitingForAStranger(t *testing.T) {
	s, mux, watched := oneTurn(t)
	waitFor := func(what string) {
		if len(s.turns.taken) > 0 {
			t.Errorf("a turn is held while waiting for %s", what)
		}
	}
	var fetches atomic.Int64
	watched.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		waitFor("the proof")
		fetches.Add(1)
		http.NotFound(w, r.HTTP)
		return true
	})
	form := url.Values{"target": {"acme/tides"}, "secret": {station.Must(s.Claims.Request(t.Context(), "acme/tides")).Secret}, "action": {"verify"}}
	for route, want := range map[string]int{"GET /servers/acme/tides": 200, "GET /feed.atom": 200, "POST /maintainers": 200, "POST /maintainers/claim": 409} {
		client := slowClient{httptest.NewRecorder(), strings.NewReader(form.Encode()), waitFor}
		if mux.ServeHTTP(client, request(route, client)); client.Code != want {
			t.Errorf("%s: status %d, want %d", route, client.Code, want)
		}
	}
	if fetches.Load() != 1 {
		t.Errorf("the proof was fetched %d times", fetches.Load())
	}
}
