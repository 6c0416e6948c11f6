// Package observatory gives tests a real archive with keys, a recorder and a clock of their own.
package observatory

import (
	"crypto/rand"
	"net/netip"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/record"
)

// Observatory is an archive on SQLite. Nothing runs unless the test asks.
type Observatory struct {
	Store  *store.Store
	Ledger ledger.Log
	// Dir is the data folder, and KeyDir that of the key ring.
	Dir, KeyDir string
	// Allow is the ranges that a catalogue's endpoints may be in.
	Allow []netip.Prefix

	t       testing.TB
	elapsed atomic.Int64
}

// New returns an empty observatory that closes when the test ends.
func New(t testing.TB) *Observatory { return NewOn(t, "") }

// NewOn is New on a PostgreSQL database, or for "" on SQLite.
func NewOn(t testing.TB, database string) *Observatory {
	return open(t, store.Options{PostgresURL: database})
}

func open(t testing.TB, options store.Options) *Observatory {
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	o := &Observatory{t: t, Dir: options.Dir}
	o.KeyDir = filepath.Join(o.Dir, "keys")
	var err error
	o.Store, err = store.Open(t.Context(), options)
	o.must(err)
	t.Cleanup(func() { _ = o.Store.Close() })
	o.Ledger, err = ledger.Open(t.Context(), o.Store, o.KeyDir, o.Now)
	o.must(err)
	return o
}

func (o *Observatory) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

// Now is the observatory's time, which stands still between runs and calls of Pass.
func (o *Observatory) Now() time.Time {
	return time.Date(2026, 9, 1, 12, 0, 0, 0, time.UTC).Add(time.Duration(o.elapsed.Load()))
}

// Pass moves the clock on.
func (o *Observatory) Pass(d time.Duration) { o.elapsed.Add(int64(d)) }

// Put stores a listing with its endpoints. Unless it says otherwise, it is the operator's, of MCP, and active.
func (o *Observatory) Put(l store.Listing, urls ...string) {
	o.t.Helper()
	if l.Kind == "" {
		l.Kind = store.MCP
	}
	if l.Source == "" {
		l.Source = store.SourceOperator
	}
	if l.Status == "" {
		l.Status = store.Active
	}
	o.must(o.Store.Listings.Put(o.t.Context(), o.Now(), store.ListingUpdate{Listing: l, URLs: urls}))
}

// Watch starts a mock server with these tools, lists it under the ref, and probes it once.
func (o *Observatory) Watch(ref, tools string) *testbed.Server {
	o.t.Helper()
	server := testbed.NewServer(o.t)
	server.SetTools(tools)
	o.Put(store.Listing{Ref: ref}, server.URL)
	o.Run(ref)
	return server
}

// LeaveToTheRegistry leaves a listing's main endpoint watched only because the registry lists it.
func (o *Observatory) LeaveToTheRegistry(ref string) {
	o.t.Helper()
	e, listed := o.Endpoint(ref), false
	for _, l := range testbed.Must(o.Store.Listings.OfEndpoint(o.t.Context(), e.ID, 10)) {
		if listed = listed || l.Source == store.SourceRegistry; l.Source == store.SourceOperator {
			l.Status = store.Untracked
			o.Put(l, e.URL)
		}
	}
	if !listed {
		o.Put(store.Listing{Ref: "org.example." + ref, Source: store.SourceRegistry}, e.URL)
	}
}

// Endpoint returns a listing's main endpoint.
func (o *Observatory) Endpoint(ref string) store.Endpoint {
	o.t.Helper()
	listing, err := o.Store.Listings.ByRef(o.t.Context(), ref)
	o.must(err)
	endpoints, err := o.Store.Endpoints.OfListing(o.t.Context(), listing.ID)
	o.must(err)
	return endpoints[0]
}

// Run lets a second pass, probes a listing's main endpoint and stores the run, whose id it returns.
func (o *Observatory) Run(ref string) string {
	o.t.Helper()
	return o.run(o.Endpoint(ref).ID, time.Second, false).ID
}

// RunAsVantageFault is Run for a run whose silence is taken to be ours.
func (o *Observatory) RunAsVantageFault(ref string) string {
	o.t.Helper()
	return o.run(o.Endpoint(ref).ID, time.Second, true).ID
}

func (o *Observatory) run(endpointID int64, after time.Duration, disown bool) store.Run {
	o.t.Helper()
	o.Pass(after)
	ctx, now := o.t.Context(), o.Now()
	lease, err := o.Store.Schedule.TakeLease(ctx, endpointID, now, now.Add(time.Minute))
	o.must(err)
	observed, err := record.New(record.Options{Ledger: o.Ledger, Now: o.Now, Probe: probe.Options{Allow: o.Allow}}).Run(ctx, lease.Endpoint)
	o.must(err)
	if disown {
		observed.Disown(lease.Endpoint.State)
	}
	var rest store.Cooldown
	if observed.Throttled {
		rest.Backoff = now.Add(observed.RetryAfter)
	}
	o.must(o.Store.Runs.Commit(ctx, lease, &observed.Commit, rest, now.Add(store.DefaultInterval)))
	return observed.Run
}

// Approve makes the latest tool list of a listing's main endpoint its baseline.
func (o *Observatory) Approve(ref string) {
	o.t.Helper()
	o.approve(o.Endpoint(ref))
}

func (o *Observatory) approve(endpoint store.Endpoint) {
	o.t.Helper()
	_, err := record.Approve(o.t.Context(), o.Ledger, endpoint, record.Operator, o.Now())
	o.must(err)
}

// Choose claims a listing's main endpoint, with no proof asked, and sets its maintainer's choices.
func (o *Observatory) Choose(ref string, optedOut bool, interval time.Duration) {
	o.t.Helper()
	ctx := o.t.Context()
	c := store.Claim{EndpointID: o.Endpoint(ref).ID, Token: rand.Text(), Status: store.ClaimPending, StatusAt: o.Now()}
	o.must(o.Store.Claims.Request(ctx, c, []byte(c.Token), 1))
	o.must(o.Store.Claims.Prove(ctx, c, "dns", o.Now()))
	c.Status = store.ClaimActive
	o.must(o.Store.Claims.Choose(ctx, c, store.Choices{Interval: &interval, OptedOut: &optedOut}, o.Now()))
}
