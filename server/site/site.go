// Package site is what people see of an observatory: pages, badges and feeds. It shows the views
// that the tools answer with, and works out no fact of its own.
package site

import (
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/server/claim"
	"github.com/mcplookout/lookout/store/ledger"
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
	// templates holds those that have been asked for, parsed, by name.
	templates sync.Map
}

// New does no work until a page is asked for.
func New(options Options) *Site {
	return &Site{Options: options, views: report.New(options.Ledger, report.People), forAgents: report.New(options.Ledger, report.Agents)}
}

// Route is one address of the site. Its handler has the whole answer before it writes.
type Route struct {
	Pattern string
	Handler http.HandlerFunc
	// Static is set for a route that reads nothing from the archive.
	Static bool
}

// Routes lists all that the site answers. Whoever serves them checks the request's Host, and adds ETags.
func (s *Site) Routes() []Route {
	return []Route{
		{Pattern: "GET /{$}", Handler: s.serve(s.overview)},
		{Pattern: "GET /servers", Handler: s.serve(s.directory)},
		{Pattern: "GET /servers/{target...}", Handler: s.serve(s.about("/servers", s.report))},
		{Pattern: "GET /scores", Handler: s.serve(s.ranking)},
		{Pattern: "GET /scores/backtest", Handler: s.serve(s.backtest)},
		{Pattern: "GET /scores/cohorts", Handler: s.serve(s.cohorts)},
		{Pattern: "GET /scores/{target...}", Handler: s.serve(s.about("/scores", s.scorecard))},
		{Pattern: "GET /corrections", Handler: s.serve(s.corrections)},
		{Pattern: "GET /corrections/{file}", Handler: s.correctionEnvelope},
		{Pattern: "GET /methodology", Handler: s.serve(s.methodology)},
		{Pattern: "GET /agents", Handler: s.serve(s.agents)},
		{Pattern: "GET /probe", Handler: s.serve(s.probe)},
		{Pattern: "GET /keys", Handler: s.serve(s.keys)},
		{Pattern: "GET /maintainers", Handler: s.serve(maintainers)},
		{Pattern: "POST /maintainers", Handler: s.serve(s.requestClaim)},
		{Pattern: "POST /maintainers/claim", Handler: s.serve(s.useClaim)},
		{Pattern: "GET /maintainers/claim", Handler: http.RedirectHandler("/maintainers#open", http.StatusSeeOther).ServeHTTP, Static: true},
		{Pattern: "GET /maintainers/claim/{token}", Handler: s.serve(s.showClaim)},
		{Pattern: "GET " + SignInPath, Handler: s.serve(showSignIn), Static: true},
		{Pattern: "POST " + SignInPath, Handler: s.serve(s.signIn)},
		{Pattern: "POST " + SignOutPath, Handler: s.serve(s.signOut), Static: true},
		{Pattern: "GET /badge/{file...}", Handler: s.serveBadge(s.observationBadge)},
		{Pattern: "GET /badge/score/{file...}", Handler: s.serveBadge(s.scoreBadge)},
		{Pattern: "GET /feed.atom", Handler: s.feed},
		{Pattern: "GET /llms.txt", Handler: s.llms, Static: true},
		{Pattern: "GET /robots.txt", Handler: robots, Static: true},
		{Pattern: "GET /assets/site.css", Handler: styleSheet, Static: true},
		{Pattern: "GET /assets/icon.svg", Handler: icon, Static: true},
	}
}

func send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body) // it fails only when the client has gone
}

// NotFound answers for a path that no route has.
func (s *Site) NotFound(w http.ResponseWriter, r *http.Request) {
	s.Fail(w, r, problem{http.StatusNotFound, "There is no such page", "The address may be mistyped. If you were looking for a server, search for it."})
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
