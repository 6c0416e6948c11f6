// Package sample lives through some days of an observatory, with real probes of made-up servers on loopback.
package sample

import (
	"net/netip"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

// The listings.
const (
	Tides   = "io.github.acme/tides"   // departs from its baseline in the last days, and has a correction
	Notes   = "io.github.acme/notes"   // comes to hide an instruction in a description
	Vault   = "com.example/vault"      // asks for credentials
	Ferries = "org.example/ferries"    // has gone silent
	Parked  = "net.example/parked"     // answers with a web page
	Fresh   = "acme/tides"             // was first probed on the last day, so it has no grade
	Paused  = "org.example/timetables" // has not been probed for days
	Package = "io.github.acme/sextant" // has no endpoint
	Weather = "acme/weather"           // is an x402 host that changed its payee and a price
)

// World is an observatory with its servers.
type World struct {
	*observatory.Observatory
	Scores *score.Service
	// Servers are the MCP servers by ref.
	Servers map[string]*testbed.Server

	t      testing.TB
	seller *testbed.Seller
	hub    *testbed.GitHub
	lookUp enrich.Options
}

// New lists the servers, and probes none.
func New(t testing.TB) *World {
	w := &World{Observatory: observatory.New(t), t: t, Servers: map[string]*testbed.Server{}, seller: testbed.NewSeller(t)}
	w.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	w.Scores, w.hub = score.New(w.Store, w.Now), testbed.NewGitHub(t, w.Now)
	packages := testbed.NewDepsDev(t, map[string]testbed.DepsDevPackage{})
	w.lookUp = enrich.Options{Now: w.Now, Gap: time.Nanosecond, GitHubAPI: w.hub.URL, DepsDevAPI: packages.URL, RDAPBootstrap: testbed.NewRDAP(t, nil).Bootstrap}

	w.List(Tides, "Tide tables", "Tide times, heights and harbour details for the North Sea.", tides("", "", ""))
	w.List(Notes, "Notes", "Keeps short notes for an agent.", notes(""))
	w.List(Vault, "Vault", "A document store behind OAuth.", testbed.TwoTools).SetMode(testbed.AuthGated)
	w.List(Ferries, "Ferry departures", "Live departures of island ferries.", ferries).SetMode(testbed.Modern)
	w.List(Parked, "", "", testbed.TwoTools).SetMode(testbed.NotMCP)
	w.List(Paused, "Timetables", "", ferries)
	w.Put(w.listing(Package, "Sextant", "Works out a position from star sights. It runs on your own machine."))
	for i, name := range []string{"acme/tides", "acme/notes", "acme/sextant"} {
		w.hub.Put(testbed.GitHubRepository{ID: int64(i + 1), FullName: name, PushedAt: new(w.Now())})
	}
	for _, address := range []string{w.seller.URL, w.seller.Sell("/forecast", testbed.Offer{Amount: "25000"})} {
		_, err := track.Track(t.Context(), w.Store, track.Request{URL: address, Name: Weather, X402: true}, w.Now())
		w.must(err)
	}
	return w
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *World) listing(ref, title, description string) store.Listing {
	l := store.Listing{Ref: ref, Source: store.SourceRegistry,
		Details: store.Details{Title: title, Description: description, Version: "1.4.0", PublishedAt: w.Now().AddDate(0, -7, 0)}}
	if ref == Package {
		l.Details.Packages = []store.Package{{Registry: "npm", Identifier: "@acme/sextant", Version: "1.4.0"}}
	}
	if ref == Tides {
		l.Details.WebsiteURL = "https://tides.example.com"
	}
	return l
}

// List starts a server with these tools and puts it in the registry. Live does not probe it unless it is one of the constants.
func (w *World) List(ref, title, description, tools string) *testbed.Server {
	server := testbed.NewServer(w.t)
	server.SetTools(tools)
	w.Servers[ref] = server
	w.Put(w.listing(ref, title, description), server.URL)
	return server
}

// Live runs two probes and one pass of the scores a day. It takes at least 8 days to clear the floor of a grade.
func (w *World) Live(days int) {
	for left := 2*days - 1; left >= 0; left-- {
		w.Pass(store.DefaultInterval)
		w.happen(left)
		for _, ref := range []string{Vault, Ferries, Parked, Weather, Notes} {
			w.Run(ref)
		}
		if left > 5 {
			w.Run(Paused)
		}
		w.runTides(left)
		if left == 2*days-2 {
			_, err := record.Approve(w.t.Context(), w.Ledger, w.Endpoint(Tides), record.Maintainer, w.Now())
			w.must(err)
		}
		if left%2 == 0 {
			w.score(left == 2*days-2)
		}
	}
	w.Servers[Fresh] = w.Watch(Fresh, testbed.TwoTools)
	w.must(w.Ledger.Advance(w.t.Context()))
	w.Pass(40 * time.Minute)
}

// happen changes the servers when so many rounds of probes are left.
func (w *World) happen(left int) {
	switch left {
	case 9:
		w.Servers[Tides].SetTools(tides("", "", springTides))
	case 7:
		w.seller.Sell("/weather", testbed.Offer{PayTo: testbed.PayeeB, Amount: "15000"})
	case 4:
		w.Servers[Ferries].SetMode(testbed.Down)
	case 3:
		w.Servers[Notes].SetTools(notes(hiddenInstruction()))
	case 2:
		w.Servers[Tides].SetTools(tides(rewording, `,"datum"`, springTides))
	}
}

func (w *World) runTides(left int) {
	server := w.Servers[Tides]
	defer server.SetMode(testbed.Open)
	switch left {
	case 58, 57:
		server.SetMode(testbed.Down)
	case 33:
		server.SetMode(testbed.Down)
		w.RunAsVantageFault(Tides)
		return
	case 56, 12:
		server.SetMode(testbed.Broken)
	}
	run := w.Run(Tides)
	if left != 12 {
		return
	}
	listing, err := w.Store.Listings.ByRef(w.t.Context(), Tides)
	w.must(err)
	_, err = w.Scores.Correct(w.t.Context(), w.Ledger, listing, score.Appeal{By: "the operator", ExcludeRun: run,
		Statement: "This run fell in a maintenance window that had been announced, and no longer counts.", Evidence: "https://tides.example.com/status/41"})
	w.must(err)
}

func (w *World) score(enriching bool) {
	if enriching {
		enricher, err := enrich.New(w.lookUp)
		w.must(err)
		_, err = enricher.Round(w.t.Context(), enrich.Work{Store: w.Store})
		w.must(err)
	}
	_, err := w.Scores.Refresh(w.t.Context())
	w.must(err)
}
