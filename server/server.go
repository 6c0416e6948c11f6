// Package server puts an observatory on HTTP: the MCP endpoint, the JSON API, the pages, the well-known
// files and the routes for operations, behind checks of Host and Origin and a rate limit.
package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/server/claim"
	"github.com/mcplookout/lookout/server/site"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/tools"
)

// Options configures the handler. Store and Keys are required.
type Options struct {
	Store *store.Store
	Keys  *ring.Ring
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
	// Private asks every client for a token, on all but the health routes.
	Private bool
	// ConfigSchema is the JSON Schema of serve's config file.
	ConfigSchema []byte
	// Contact is how to reach the operator: an e-mail address or an http(s) URL. The pages show it.
	Contact string
	// RateLimit is the requests a minute that one client may make to /mcp and the API, and 0 is no limit.
	// Nil means 20 for an instance that listens beyond loopback or has a public URL, and otherwise none.
	RateLimit *int
	// TrustedProxies are the peers whose forwarded headers count.
	TrustedProxies []netip.Prefix

	// Metrics, if set, is served at /metrics. Unless PublicMetrics is set, it answers only the operator.
	Metrics       http.Handler
	PublicMetrics bool
	// Observe, if set, is told of each request. The route is one of a fixed few, such as "/mcp".
	Observe func(route string, status int, took time.Duration)

	// Now is time.Now if nil.
	Now func() time.Time
	Log zerolog.Logger
}

type server struct {
	Options
	ledger ledger.Log
	scores *score.Service
	hosts  hostNames
	// rate is nil when there is no rate limit.
	rate      *limit.Quota
	transfers limit.Transfers
	routes    []route
	mux       *http.ServeMux
}

// New returns the handler of every route. Serve adds the limits on slow clients.
func New(options Options) http.Handler {
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &server{Options: options, hosts: newHostNames(options.PublicURL), rate: newRateLimit(options), mux: http.NewServeMux(),
		transfers: limit.NewTransfers()}
	s.routes = s.operationRoutes()
	if options.MCP != nil {
		s.addPublicRoutes()
	}
	for _, r := range s.routes {
		s.mux.Handle(r.pattern, r.handler)
	}
	return s
}

func (s *server) addPublicRoutes() {
	s.ledger, s.scores = ledger.Log{Archive: s.Store, Ring: s.Keys, Now: s.Now}, score.New(s.Store, s.Now)
	if s.Claims == nil {
		s.Claims = claim.New(claim.Options{Ledger: s.ledger, Log: s.Log})
	}
	pages := site.New(site.Options{Ledger: s.ledger, Claims: s.Claims, Scores: s.scores, PublicURL: s.PublicURL, Contact: s.Contact, Log: s.Log})
	for _, r := range s.publicRoutes(pages) {
		s.routes = append(s.routes, route{r.pattern, s.guarded(r.handler)})
	}
	s.mux.Handle(anyPath, s.guarded(s.unrouted(pages.NotFound)))
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	r = r.WithContext(limit.WithCaller(r.Context(), s.clientAddress(r)))
	if !fromThisMachine(r) {
		r = r.WithContext(tools.Distant(r.Context()))
	}
	began, recorder := time.Now(), &statusRecorder{ResponseWriter: w, status: http.StatusOK}
	if admitted := s.admit(recorder, r); admitted != nil {
		r = admitted
		s.mux.ServeHTTP(recorder, r)
	}
	if s.Observe != nil {
		s.Observe(routeOf(r.Pattern), recorder.status, time.Since(began))
	}
}
