// Package site is what people see of an observatory: pages, badges and feeds. It shows the views
// that the tools answer with, and works out no fact of its own.
package site

import (
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/claim"
	"github.com/mcplookout/lookout/internal/ledger"
	"github.com/mcplookout/lookout/internal/report"
	"github.com/mcplookout/lookout/internal/score"
)

// Options configures a site. Ledger, with its clock, Claims and Scores are required.
type Options struct {
	Ledger ledger.Log
	Claims *claim.Service
	Scores *score.Service
	// PublicURL is nil when the site is known by whatever name a request used.
	PublicURL *url.URL
	// Contact is the operator's e-mail address or URL, if there is one.
	Contact string
	Log     zerolog.Logger
}

// Site serves the pages of one archive.
type Site struct {
	Options
	views, forAgents *report.Views
	turns            turns
	// templates holds those that have been asked for, parsed, by name.
	templates sync.Map
}

// New does no work until a page is asked for.
func New(options Options) *Site {
	return &Site{Options: options, views: report.New(options.Ledger, report.People), forAgents: report.New(options.Ledger, report.Agents), turns: newTurns()}
}

// Routes gives each route to handle, which must check the request's Host.
func (s *Site) Routes(handle func(pattern string, handler http.Handler)) {
	handle("GET /{$}", s.serve(s.overview))
	handle("GET /servers", s.serve(s.directory))
	handle("GET /servers/{target...}", s.serve(s.about("/servers", s.report)))
	handle("GET /scores", s.serve(s.ranking))
	handle("GET /scores/{target...}", s.serve(s.about("/scores", s.scorecard)))
	handle("GET /corrections", s.serve(s.corrections))
	handle("GET /methodology", s.serve(s.methodology))
	handle("GET /agents", s.serve(s.agents))
	handle("GET /probe", s.serve(s.probe))
	handle("GET /keys", s.serve(s.keys))
	handle("GET /badge/{file...}", s.serveBadge(s.observationBadge))
	handle("GET /badge/score/{file...}", s.serveBadge(s.scoreBadge))
	handle("GET /feed.atom", s.inTurn(s.feed))
	handle("GET /llms.txt", http.HandlerFunc(s.llms))
	handle("GET /robots.txt", http.HandlerFunc(robots))
	handle("GET /assets/{file}", http.HandlerFunc(s.asset))
	s.claimRoutes(handle)
}

// NotFound answers for a path that no route has.
func (s *Site) NotFound(w http.ResponseWriter, r *http.Request) {
	s.fail(w, r, problem{http.StatusNotFound, "There is no such page", "The address may be mistyped. If you were looking for a server, search for it."})
}

// origin is this instance's own address, with no slash at its end.
func (s *Site) origin(r *http.Request) string {
	if s.PublicURL != nil {
		return strings.TrimSuffix(s.PublicURL.String(), "/")
	}
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
