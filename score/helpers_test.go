package score

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/store"
)

const day = 24 * time.Hour

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	defer postgres.Stop()
	m.Run()
}

var postgres testbed.SharedPostgres

// TestOnPostgreSQL repeats the tests that reach each of the score layer's statements.
func TestOnPostgreSQL(t *testing.T) {
	testbed.Slow(t)
	for name, test := range map[string]func(*testing.T){
		"server": TestEvidenceOfAServer, "domain": TestAHostsDomainAndManifest, "inflow": TestInflowIsUnknownUntilScanned,
		"trust": TestTrustFromAllItsSources, "lists": TestListsHistoryAndCoverage,
		"exclusion": TestExcludingAStrayListTakesAwayBothChanges, "corrections": TestCorrectionsAreSignedAndLogged,
		"names": TestACorrectionReachesEveryNameOfAHost, "past": TestEveryDaysScoreIsComputedAgainAsItWas,
		"backtest": TestEachQuarterHasOneSignedBacktest, "prune": TestPruningMovesNoScore,
	} {
		t.Run(name, test)
	}
}

type rig struct {
	*observatory.Observatory
	*Service
	t testing.TB
}

func newRig(t testing.TB) *rig {
	database := ""
	if strings.HasPrefix(t.Name(), "TestOnPostgreSQL/") {
		database = postgres.Database(t)
	}
	o := observatory.NewOn(t, database)
	return &rig{o, New(o.Store, o.Now), t}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// register lists a new server in the registry. The operator tracks it too, so that loopback may be probed.
func (r *rig) register(ref string, details store.Details) *testbed.Server {
	server := testbed.NewServer(r.t)
	r.Put(store.Listing{Ref: "operator/" + ref}, server.URL)
	r.Put(store.Listing{Ref: ref, Source: store.SourceRegistry, Details: details}, server.URL)
	return server
}

// days probes the listings once a day, and returns the id of the last run.
func (r *rig) days(n int, refs ...string) (runID string) {
	for range n {
		r.Pass(day)
		for _, ref := range refs {
			runID = r.Run(ref)
		}
	}
	return runID
}

func (r *rig) listing(ref string) store.Listing {
	return must(r.Store.Listings.ByRef(r.t.Context(), ref))
}

func (r *rig) card(ref string) Card {
	return must(r.Lookup(r.t.Context(), report.New(r.Ledger, report.People), Query{Target: ref})).Card
}

func (r *rig) refresh() Pass { return must(r.Refresh(r.t.Context())) }

// covered makes a pass, and returns the coverage that it stored.
func (r *rig) covered() Coverage {
	r.refresh()
	return must(r.Coverage(r.t.Context(), 1))
}

func (r *rig) exclude(ref, runID string) LoggedCorrection {
	return must(r.Correct(r.t.Context(), r.Ledger, r.listing(ref), Appeal{Statement: "Our proxy failed.", Evidence: "Its log.", By: "operator", ExcludeRun: runID}))
}

// enrich runs a round against a GitHub that has these repositories, each pushed to so many days ago.
func (r *rig) enrich(idle map[string]int, packages map[string]testbed.DepsDevPackage) {
	hub, id := testbed.NewGitHub(r.t, r.Now), int64(0)
	for name, days := range idle {
		id++
		hub.Put(testbed.GitHubRepository{ID: id, FullName: name, PushedAt: new(r.Now().AddDate(0, 0, -days))})
	}
	enricher := must(enrich.New(enrich.Options{
		GitHubAPI: hub.URL, DepsDevAPI: testbed.NewDepsDev(r.t, packages).URL,
		RDAPBootstrap: testbed.NewRDAP(r.t, map[string]string{"acme.com": "2026-01-01T00:00:00Z"}).Bootstrap, Gap: time.Nanosecond, Now: r.Now,
	}))
	must(enricher.Round(r.t.Context(), enrich.Work{Store: r.Store}))
}

// invent stores a day's unsigned run with an outcome for each letter, oldest first, and contacts nobody.
func (r *rig) invent(ref, letters string, summary *store.HostSummary) {
	for _, letter := range letters {
		r.Pass(day)
		r.Invent(r.Endpoint(ref).ID, store.Outcome(letter), summary)
	}
}
