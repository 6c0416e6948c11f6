// Package server puts an observatory on HTTP: the MCP endpoint, the JSON API, the pages, the well-known
// files and the routes for operations, behind checks of Host and Origin and a rate limit.
package server

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/caller"
	"github.com/mcplookout/lookout/internal/claim"
	"github.com/mcplookout/lookout/internal/keyring"
	"github.com/mcplookout/lookout/internal/ledger"
	"github.com/mcplookout/lookout/internal/quota"
	"github.com/mcplookout/lookout/internal/report"
	"github.com/mcplookout/lookout/internal/score"
	"github.com/mcplookout/lookout/internal/server/site"
	"github.com/mcplookout/lookout/internal/store"
	"github.com/mcplookout/lookout/internal/tools"
)

// Options configures the handler. Store and Keys are required.
type Options struct {
	Store *store.Store
	Keys  *keyring.Ring
	// MCP is served at /mcp; package tools makes it. Without it, as for a worker, only /healthz,
	// /readyz and /metrics are served.
	MCP *tools.Server
	// Claims serves /maintainers and /api/v1/claims. If nil, proofs are read from public addresses alone.
	Claims *claim.Service

	// Listen is the listener's address. Nil means loopback.
	Listen net.Addr
	// PublicURL is the address under which others reach the instance. Its host is accepted as a
	// request's Host, beside localhost, this machine's name and any IP address.
	PublicURL *url.URL
	// Contact is how to reach the operator: an e-mail address or an http(s) URL. The pages show it.
	Contact string
	// RateLimit is the requests a minute that one client may make to /mcp and the API, and 0 is no limit.
	// Nil means 20 for an instance that listens beyond loopback or has a public URL, and otherwise none.
	RateLimit *int
	// TrustedProxies are the peers whose forwarded headers count.
	TrustedProxies []netip.Prefix

	// Metrics, if set, is served at /metrics. Unless PublicMetrics is set, it answers only direct
	// loopback clients of an instance with no public URL.
	Metrics       http.Handler
	PublicMetrics bool
	// Observe, if set, is told of each request. The route is one of a fixed few, such as "/mcp".
	Observe func(route string, status int, took time.Duration)
	// Ready, if set, must also succeed for /readyz to.
	Ready func(context.Context) error

	// Now is time.Now if nil.
	Now func() time.Time
	Log zerolog.Logger
}

type server struct {
	Options
	ledger ledger.Log
	views  *report.Views
	scores *score.Service
	hosts  hostNames
	// limit is nil when there is none.
	limit *quota.Quota
	mux   *http.ServeMux
}

// New returns the handler of every route. The http.Server around it sets the time limits for slow clients.
func New(options Options) http.Handler {
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &server{Options: options, hosts: newHostNames(options.PublicURL), limit: newLimit(options), mux: http.NewServeMux()}
	s.ledger = ledger.Log{Archive: options.Store, Ring: options.Keys, Now: options.Now}
	s.views, s.scores = report.New(s.ledger, report.Agents), score.New(options.Store, options.Now)
	if s.Claims == nil {
		s.Claims = claim.New(claim.Options{Ledger: s.ledger, Log: s.Log})
	}
	// Supervisors and scrapers call these under any name.
	s.mux.HandleFunc("GET /healthz", healthy)
	s.mux.HandleFunc("GET /readyz", s.ready)
	s.mux.HandleFunc("GET /metrics", s.metrics)
	if options.MCP != nil {
		s.routes()
	}
	return s
}

func (s *server) routes() {
	s.handle("/mcp", s.limited(s.mcp()))
	s.handle("/mcp/{$}", s.limited(s.mcp()))
	s.handle("GET /api/v1/report", s.limited(s.api(s.report)))
	s.handle("GET /api/v1/history", s.limited(s.api(s.history)))
	s.handle("GET /api/v1/attestation", s.limited(s.api(s.attestation)))
	s.handle("GET /api/v1/bundle", s.limited(s.api(s.bundle)))
	s.handle("GET /api/v1/score", s.limited(s.api(s.score)))
	s.handle("GET /api/v1/openapi.json", http.HandlerFunc(s.openAPI))
	s.handle("GET /api/v1/search", s.limited(s.api(s.search)))
	s.claimRoutes()
	s.handle("GET /.well-known/lookout-keys.json", http.HandlerFunc(s.keyDocument))
	s.handle("GET /schemas/{file}", http.HandlerFunc(payloadSchema))
	s.handle("/log/", s.ledger.Handler(s.Log))
	pages := site.New(site.Options{Ledger: s.ledger, Claims: s.Claims, Scores: s.scores, PublicURL: s.PublicURL, Contact: s.Contact, Log: s.Log})
	pages.Routes(s.handle)
	s.handle(anyPath, s.unrouted(pages.NotFound))
}

// handle adds a route behind the checks of Host and Origin.
func (s *server) handle(pattern string, handler http.Handler) {
	s.mux.Handle(pattern, s.guarded(handler))
}

// maxBody is the most that any route reads of a request.
const maxBody = 256 << 10

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	r = r.WithContext(caller.With(r.Context(), s.clientAddress(r)))
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	if s.Observe == nil {
		s.mux.ServeHTTP(w, r)
		return
	}
	began, recorder := time.Now(), &statusRecorder{ResponseWriter: w, status: http.StatusOK}
	s.mux.ServeHTTP(recorder, r)
	s.Observe(routeOf(r.Pattern), recorder.status, time.Since(began))
}
