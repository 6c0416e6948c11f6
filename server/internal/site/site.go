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
)

// Options configures a site. Ledger, with its clock, and Claims are required.
type Options struct {
	Ledger ledger.Log
	Claims *claim.Service
	// PublicURL is nil when the site is known by whatever name a request used.
	PublicURL *url.URL
	// Contact is the operator's e-mail address or URL, if there is one.
	Contact string
	Log     zerolog.Logger
}

// Site serves the pages of one archive.
type Site struct {
	Options
	views *report.Views
	// templates holds those that have been asked for, parsed, by name.
	templates sync.Map
}

// New does no work until a page is asked for.
func New(options Options) *Site {
	return &Site{Options: options, views: report.New(options.Ledger, report.People)}
}

// Routes gives each route to handle, which must check the request's Host.
func (s *Site) Routes(handle func(pattern string, handler http.Handler)) {
	handle("GET /assets/{file}", http.HandlerFunc(s.asset))
	s.claimRoutes(handle)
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
