package server

import (
	"net/http"
	"runtime"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/server/site"
)

// route is one pattern of http.ServeMux. Every route that a process answers is in its table.
type route struct {
	pattern string
	handler http.Handler
}

// operationRoutes are all that a worker has. Supervisors and scrapers call them under any name.
func (s *server) operationRoutes() []route {
	return []route{
		{"GET /healthz", http.HandlerFunc(healthy)},
		{"GET /readyz", http.HandlerFunc(s.ready)},
		{"GET /metrics", http.HandlerFunc(s.metrics)},
	}
}

// publicRoutes are served behind the checks of Host and Origin.
func (s *server) publicRoutes(pages *site.Site) []route {
	api := func(h http.HandlerFunc) http.Handler { return s.limited(s.built(s.MCP.Calls, s.fail, h)) }
	static := func(h http.HandlerFunc) http.Handler { return s.built(nil, s.fail, h) }
	mcp := s.limited(s.received(s.mcp()))
	// Pages have no rate limit, so they get a pool that leaves half of the store's connections, and of the cores, to other work.
	pagePool := limit.NewPool("pages", min(max(runtime.GOMAXPROCS(0)/2, 1), 6))
	log := func(view logView) http.Handler { return s.built(pagePool, s.fail, s.fromHead(s.ledger, view)) }
	privateLog := func(view logView) http.Handler {
		return s.built(pagePool, s.fail, s.fromHead(s.ledger.Private(), view))
	}
	routes := []route{
		{"/mcp", mcp},
		{"/mcp/{$}", mcp},

		{"GET /api/v1/report", api(s.view(s.report))},
		{"GET /api/v1/history", api(s.view(s.history))},
		{"GET /api/v1/runs", api(s.view(s.runs))},
		{"GET /api/v1/attestation", api(s.view(s.attestation))},
		{"GET /api/v1/bundle", api(s.view(s.bundle))},
		{"GET /api/v1/score", api(s.view(s.score))},
		{"GET /api/v1/backtest", api(s.view(s.backtest))},
		{"GET /api/v1/cohorts", api(s.view(s.cohorts))},
		{"GET /api/v1/search", api(s.view(s.search))},
		{"POST /api/v1/claims", api(claimRoute(s, http.StatusCreated, s.requestClaim))},
		{"GET /api/v1/claims", api(s.keyedRoute(s.Claims.Status))},
		{"PATCH /api/v1/claims", api(claimRoute(s, http.StatusOK, s.chooseContact))},
		{"DELETE /api/v1/claims", api(s.keyedRoute(s.Claims.Release))},
		{"POST /api/v1/claims/verify", api(s.keyedRoute(s.Claims.Verify))},
		{"POST /api/v1/claims/approve", api(claimRoute(s, http.StatusOK, s.approveBaseline))},
		{"GET /api/v1/openapi.json", static(s.view(openAPI))},

		{"GET /.well-known/lookout-keys.json", static(s.view(s.keyDocument))},
		{"GET /schemas/run.v1.json", static(payloadSchema(attest.TypeRun))},
		{"GET /schemas/x402-run.v1.json", static(payloadSchema(attest.TypeX402Run))},
		{"GET /schemas/approval.v1.json", static(payloadSchema(attest.TypeApproval))},
		{"GET /schemas/correction.v1.json", static(payloadSchema(attest.TypeCorrection))},
		{"GET /schemas/backtest.v1.json", static(payloadSchema(attest.TypeBacktest))},
		{"GET /schemas/removal.v1.json", static(payloadSchema(attest.TypeRemoval))},

		{"GET /schemas/config.v1.json", static(s.view(s.configSchema))},
		{"GET /log/checkpoint", log(checkpoint)},
		{"GET /log/leaves", log(leaves)},
		{"GET /log/inclusion", log(inclusion)},
		{"GET /log/consistency", log(consistency)},
		{"GET /log/handovers", log(s.handovers)},
		{"GET /log/private/checkpoint", privateLog(checkpoint)},
		{"GET /log/private/leaves", privateLog(leaves)},
		{"GET /log/private/inclusion", privateLog(inclusion)},
		{"GET /log/private/consistency", privateLog(consistency)},
	}
	for _, page := range pages.Routes() {
		pool := pagePool
		if page.Static {
			pool = nil
		}
		routes = append(routes, route{page.Pattern, s.built(pool, pages.Fail, page.Handler)})
	}
	return routes
}
