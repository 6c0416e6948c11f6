package enrich

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// world is an archive, the three stand-ins and a clock.
type world struct {
	*testing.T
	Options
	Store   *store.Store
	dir     string
	seconds atomic.Int64
	log     bytes.Buffer
	hub     *testbed.GitHub
	deps    *testbed.DepsDev
	rdap    *testbed.RDAP
}

func newWorld(t *testing.T, packages map[string]testbed.DepsDevPackage) *world {
	w := &world{T: t, dir: t.TempDir()}
	w.seconds.Store(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC).Unix())
	w.Now = func() time.Time { return time.Unix(w.seconds.Load(), 0).UTC() }
	w.hub, w.deps = testbed.NewGitHub(t, w.Now), testbed.NewDepsDev(t, packages)
	w.rdap = testbed.NewRDAP(t, map[string]string{"acme.com": "2025-03-01T00:00:00Z", "acme.org": "2026-02-01T00:00:00Z", "undated.org": ""})
	w.GitHubAPI, w.DepsDevAPI, w.RDAPBootstrap, w.Gap = w.hub.URL, w.deps.URL, w.rdap.Bootstrap, time.Nanosecond
	var err error
	w.Store, err = store.Open(t.Context(), store.Options{Dir: w.dir})
	w.check(err)
	t.Cleanup(func() { _ = w.Store.Close() })
	return w
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) pass(d time.Duration) { w.seconds.Add(int64(d.Seconds())) }

func (w *world) repository(id int64, name string, idleDays int) testbed.GitHubRepository {
	return testbed.GitHubRepository{ID: id, FullName: name, PushedAt: new(w.Now().AddDate(0, 0, -idleDays))}
}

func (w *world) list(ref, repository string, npm ...string) {
	listing := store.Listing{Ref: ref, Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active}
	if repository != "" {
		listing.Details.Repository = &store.Repository{URL: "https://github.com/" + repository}
	}
	for _, name := range npm {
		listing.Details.Packages = append(listing.Details.Packages, store.Package{Registry: "npm", Identifier: name})
	}
	w.check(w.Store.Listings.Put(w.Context(), w.Now(), store.ListingUpdate{Listing: listing}))
}

// round starts afresh each time, as a new process would. It returns GitHub's, deps.dev's and RDAP's progress.
func (w *world) round() []Progress {
	w.Helper()
	enricher, err := New(w.Options)
	w.check(err)
	progress, err := enricher.Round(w.Context(), Work{Store: w.Store, Log: zerolog.New(zerolog.SyncWriter(&w.log))})
	w.check(err)
	return progress
}

func (w *world) evidence(ref string) (e model.TrustEvidence, sources Provenance) {
	w.Helper()
	listing, err := w.Store.Listings.ByRef(w.Context(), ref)
	w.check(err)
	_, err = Facts{Scores: w.Store.Scores, Now: w.Now(), Provenance: &sources}.Listing(w.Context(), listing, &e)
	w.check(err)
	return e, sources
}

// wantLiveness takes a state, or a part of the reason why there is none.
func (w *world) wantLiveness(ref, want string) {
	w.Helper()
	switch e, sources := w.evidence(ref); {
	case e.Liveness != nil && (string(*e.Liveness) != want || sources.Records[0].At.IsZero()):
		w.Errorf("%s is %s by %v, want %s", ref, *e.Liveness, sources.Records, want)
	case e.Liveness == nil && (!strings.Contains(want, " ") || !strings.Contains(fmt.Sprint(sources.Unknown[0]), want)):
		w.Errorf("%s is unknown: %v; want %s", ref, sources.Unknown[0], want)
	}
}

func TestLiveness(t *testing.T) {
	w := newWorld(t, nil)
	w.GitHubToken = testbed.GitHubToken
	w.hub.Put(w.repository(1, "acme/alive", 180), w.repository(2, "acme/dormant", 200), w.repository(3, "acme/abandoned", 400), w.repository(4, "acme/leaving", 1),
		testbed.GitHubRepository{ID: 5, FullName: "acme/archived", Archived: true, FormerName: "acme/renamed"},
		testbed.GitHubRepository{ID: 6, FullName: "acme/blocked", Blocked: http.StatusUnavailableForLegalReasons})
	for _, name := range []string{"alive", "dormant", "abandoned", "leaving", "renamed", "blocked", "absent"} {
		w.list("io.github.acme/"+name, "acme/"+name)
	}
	w.list("io.github.acme/guessed", "")
	w.list("com.acme/undeclared", "")
	w.list("com.eve/borrowed", "acme/alive")
	w.wantLiveness("io.github.acme/alive", "GitHub has not been asked (--enrich fills it)")

	w.round()
	for ref, want := range map[string]string{
		"io.github.acme/alive": "alive", "io.github.acme/dormant": "dormant", "io.github.acme/abandoned": "abandoned", "io.github.acme/renamed": "archived",
		"io.github.acme/blocked": "has blocked", "io.github.acme/absent": "on a second day", "io.github.acme/guessed": "none of its name",
		"com.acme/undeclared": "names no repository", "com.eve/borrowed": "credited to its owner's listing",
	} {
		w.wantLiveness(ref, want)
	}
	if again := w.round(); again[0] != (Progress{Service: "GitHub"}) {
		t.Errorf("with nothing due: %+v", again[0])
	}

	w.hub.Put(testbed.GitHubRepository{ID: 4})
	w.pass(6 * day)
	w.wantLiveness("io.github.acme/alive", "alive") // only a new lookup can make it dormant
	w.pass(day)
	w.round()
	w.wantLiveness("io.github.acme/alive", "dormant")
	w.wantLiveness("io.github.acme/absent", "deleted")
	w.wantLiveness("io.github.acme/guessed", "none of its name")
	w.wantLiveness("io.github.acme/leaving", "alive")
	if unchanged := w.hub.Answered(http.StatusNotModified); unchanged != 4 {
		t.Errorf("%d conditional requests were answered 304, want 4", unchanged)
	}
	w.pass(day)
	w.round()
	w.wantLiveness("io.github.acme/leaving", "deleted")
	w.hub.Put(w.repository(4, "acme/leaving", 1))
	w.pass(7 * day)
	w.round()
	w.wantLiveness("io.github.acme/leaving", "alive")

	w.list("io.github.acme/dormant", "acme/leaving")
	w.wantLiveness("io.github.acme/dormant", "not been resolved")
	w.pass(expiry)
	w.wantLiveness("io.github.acme/leaving", "too old to use (--enrich fills it)")
}

func TestRoundsKeepWithinGitHubsQuota(t *testing.T) {
	w := newWorld(t, nil)
	for i := range 130 {
		name := fmt.Sprintf("acme/r%03d", i)
		w.hub.Put(w.repository(int64(i+1), name, 0))
		w.list("io.github."+name, name)
	}
	step := func(answered, waiting int) {
		t.Helper()
		if got := w.round()[0]; got.Answered != answered || got.Waiting != waiting || (got.Problem != "") != (waiting > 0) {
			t.Fatalf("%+v, want %d answered and %d waiting", got, answered, waiting)
		}
	}
	step(60, 70)
	w.wantLiveness("io.github.acme/r059", "alive")
	w.wantLiveness("io.github.acme/r060", "rate limit holds until 2026-03-01 13:00 UTC; a token in GITHUB_TOKEN raises it (--enrich fills it)")
	w.pass(59 * time.Minute)
	step(0, 70)
	w.pass(time.Minute)
	step(60, 10)
	w.GitHubToken = testbed.GitHubToken
	step(10, 0)
	if refused := w.hub.Answered(http.StatusForbidden); refused != 0 {
		t.Errorf("%d requests went past the quota", refused)
	}
}

func TestAnOutageLosesNothingAndAccusesNobody(t *testing.T) {
	w := newWorld(t, map[string]testbed.DepsDevPackage{"npm/a": {Dependents: 1}})
	for i, name := range []string{"a", "b", "c", "d", "e"} {
		w.hub.Put(w.repository(int64(i+1), "acme/"+name, 0))
		w.list("io.github.acme/"+name, "", name)
	}
	w.round()
	w.list("io.github.acme/new", "", "new")
	w.pass(packageLife)
	w.hub.Fail(http.NotFound) // a proxy in the way, which must not read as deletions
	w.deps.Status.Store(http.StatusTooManyRequests)
	want := []Progress{
		{Service: "GitHub", Failed: mostFailures, Waiting: 3, Problem: "GitHub answered with status 404"},
		{Service: "deps.dev", Waiting: 6, Problem: "deps.dev's rate limit holds until 2026-03-15 12:01 UTC"},
		{Service: "RDAP"},
	}
	if diff := cmp.Diff(want, w.round()); diff != "" {
		t.Error(diff)
	}
	w.wantLiveness("io.github.acme/a", "alive")
	w.wantLiveness("io.github.acme/new", "GitHub answered with status 404 (--enrich fills it)")
	if e, _ := w.evidence("io.github.acme/a"); e.AdoptionPercentile == nil {
		t.Error("the package's record was lost")
	}
}

func TestTheTokenIsNeverKept(t *testing.T) {
	w := newWorld(t, nil)
	w.hub.Put(w.repository(1, "acme/a", 0))
	w.list("io.github.acme/a", "")
	w.GitHubToken = "revoked-" + testbed.GitHubToken
	w.round()
	w.wantLiveness("io.github.acme/a", "refused the token")
	w.GitHubToken = testbed.GitHubToken
	w.round()
	w.wantLiveness("io.github.acme/a", "alive")

	kept := bytes.Clone(w.log.Bytes())
	files, _ := filepath.Glob(filepath.Join(w.dir, "*"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		kept = append(kept, data...)
	}
	if !bytes.Contains(kept, []byte("refused the token")) || bytes.Contains(kept, []byte(testbed.GitHubToken)) {
		t.Error("the log and the archive should hold the refusal, and not the token")
	}
}

func TestAdoptionAndDependencies(t *testing.T) {
	w := newWorld(t, map[string]testbed.DepsDevPackage{
		"npm/popular":     {Source: "github.com/acme/popular", Dependents: 900, Direct: []string{"fresh", "idle", "deprecated", "sourceless", "private", "unlisted", "@acme/small"}},
		"npm/@acme/small": {Dependents: 2},
		"npm/unused":      {Source: "github.com/acme/unused"},
		"npm/fresh":       {Source: "github.com/lib/fresh"},
		"npm/idle":        {Source: "github.com/lib/idle"},
		"npm/private":     {Source: "github.com/lib/private"},
		"npm/deprecated":  {Deprecated: true},
		"npm/sourceless":  {},
	})
	w.hub.Put(w.repository(1, "lib/fresh", 3), w.repository(2, "lib/idle", 300))
	w.list("io.github.acme/popular", "", "unused", "popular")
	w.list("io.github.acme/unused", "", "unused")
	w.list("io.github.eve/copy", "", "popular")
	w.round()
	// By now this package is known as a dependency, without its dependents.
	w.list("io.github.acme/small", "", "@acme/small")
	w.pass(2 * day)
	w.round()

	for ref, want := range map[string]model.TrustEvidence{
		"io.github.acme/popular": {AdoptionPercentile: new(75.0), DependenciesKnown: 3, DependenciesDead: 2},
		"io.github.acme/small":   {AdoptionPercentile: new(25.0)},
		"io.github.acme/unused":  {},
		"io.github.eve/copy":     {},
	} {
		got, _ := w.evidence(ref)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", ref, diff)
		}
	}
	if _, sources := w.evidence("io.github.eve/copy"); !strings.Contains(sources.Unknown[1].Reason, "nothing ties the package") {
		t.Errorf("%+v", sources)
	}
}

func TestDomainAge(t *testing.T) {
	w := newWorld(t, nil)
	// These hosts are only named. Nothing here probes.
	for _, host := range []string{"api.acme.com", "pay.acme.com", "acme.org", "undated.org", "acme.gg", "acme.vercel.app", "127.0.0.1"} {
		w.check(w.Store.Listings.Put(t.Context(), w.Now(), store.ListingUpdate{
			Listing: store.Listing{Ref: "x402/" + host, Kind: store.X402, Source: store.SourceBazaar, Status: store.Active}, URLs: []string{"https://" + host + "/"},
		}))
	}
	want := func(domain, want string) {
		t.Helper()
		var sources Provenance
		var m model.Measures
		w.check(Facts{Scores: w.Store.Scores, Now: w.Now(), Provenance: &sources}.DomainAge(t.Context(), domain, &m))
		got := fmt.Sprint(sources.Unknown)
		if m.AgeDays != nil {
			got = fmt.Sprint(*m.AgeDays, " days")
		}
		if ours := strings.Contains(got, "--enrich"); ours != (m.Unobserved != nil) {
			t.Errorf("%s: %s, and unobserved: %v", domain, got, m.Unobserved)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", domain, got, want)
		}
	}
	want("acme.com", "RDAP has not been asked (--enrich fills it)")

	// One registry's limit does not hold the other up, and is kept to.
	w.rdap.ComStatus.Store(http.StatusTooManyRequests)
	w.round()
	w.rdap.ComStatus.Store(0)
	w.round()
	want("acme.com", "rate limit holds")
	want("acme.org", "28 days")
	want("undated.org", "no registration date")
	want("acme.gg", "no RDAP server")
	w.pass(2 * time.Minute)
	w.round()
	want("acme.com", "365 days")
	if lookups := w.rdap.Lookups.Load(); lookups != 4 {
		t.Errorf("%d lookups, want one for each of three domains and one that was refused", lookups)
	}

	w.rdap.ComStatus.Store(http.StatusNotFound)
	w.pass(100 * day)
	w.round()
	want("acme.com", "465 days")
}

func TestABadAddressIsRefusedAtOnce(t *testing.T) {
	if _, err := New(Options{DepsDevAPI: "ftp://127.0.0.1"}); err == nil || !strings.Contains(err.Error(), "the address for deps.dev") {
		t.Error(err)
	}
}
