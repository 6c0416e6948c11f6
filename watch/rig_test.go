package watch

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

// rig is a real archive, ring and probe, on a clock that a test can move.
type rig struct {
	*testing.T
	Options
	skew  atomic.Int64
	hosts int
	dir   string
	// remotes maps the URLs of hosts that play remote ones to where they listen.
	remotes map[string]string

	mu      sync.Mutex
	results []Result
}

func newRig(t *testing.T, budget probe.Budget) *rig {
	t.Parallel()
	return newSerialRig(t, budget)
}

func newSerialRig(t *testing.T, budget probe.Budget) *rig {
	r, dir := &rig{T: t}, t.TempDir()
	r.Now = func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) }
	r.dir = dir
	var err error
	r.Store, err = store.Open(t.Context(), store.Options{Dir: dir})
	r.check(err)
	t.Cleanup(func() { _ = r.Store.Close() })
	r.Ledger, err = ledger.Open(t.Context(), r.Store, filepath.Join(dir, "keys"), r.Now)
	r.check(err)
	r.useBudget(budget)
	r.Report = func(result Result) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.results = append(r.results, result)
	}
	return r
}

func (r *rig) useBudget(budget probe.Budget) {
	r.Prober = record.New(record.Options{Ledger: r.Ledger, Now: r.Now, Probe: probe.Options{Budget: budget}})
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// host serves the handler on a host of its own, and tracks that many endpoints there.
func (r *rig) host(handler http.Handler, endpoints int) {
	origin := testbed.OnHost(r.T, r.hosts, handler)
	r.hosts++
	for i := range endpoints {
		_, err := track.Track(r.Context(), r.Store, track.Request{URL: fmt.Sprintf("%s/mcp?n=%d", origin, i), NotSecret: true}, r.Now())
		r.check(err)
	}
}

// servers tracks that many servers, each on a host of its own.
func (r *rig) servers(n int) (servers []*testbed.Server) {
	for range n {
		server := testbed.NewServer(r.T)
		r.host(server, 1)
		servers = append(servers, server)
	}
	return servers
}

// serve runs the schedule until stop is called or the test ends.
func (r *rig) serve() (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error, 1)
	go func() { done <- Serve(ctx, r.Options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.Error(err)
		}
	})
	r.Cleanup(stop)
	return stop
}

// runAll probes everything now, and counts the outcomes.
func (r *rig) runAll() map[string]int {
	r.Helper()
	slots, err := r.Store.Schedule.Watched(r.Context())
	r.check(err)
	return r.run(slots...)
}

func (r *rig) run(slots ...store.Slot) map[string]int {
	r.Helper()
	r.results = nil
	r.check(RunNow(r.Context(), r.Options, slots))
	return r.outcomes()
}

func (r *rig) outcomes() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := map[string]int{}
	for _, result := range r.results {
		counts[result.Outcome()]++
	}
	return counts
}

func (r *rig) events() map[string]int {
	events, err := r.Store.Events.Page(r.Context(), store.EventPage{Limit: 1000})
	r.check(err)
	counts := map[string]int{}
	for _, event := range events {
		counts[event.Kind]++
	}
	return counts
}

func (r *rig) endpoint(id int64) store.Endpoint {
	e, err := r.Store.Endpoints.ByID(r.Context(), id)
	r.check(err)
	return e
}

func (r *rig) expect(what string, got, want map[string]int) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
