package tools

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

type rig struct {
	*observatory.Observatory
	t        *testing.T
	observer *Observer
	server   *testbed.Server
}

func newRig(t *testing.T, options ObserverOptions) *rig {
	o := observatory.New(t)
	options.Endpoints, options.Views = o.Store.Endpoints, report.New(o.Ledger, report.Agents)
	if options.Allow == nil {
		options.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	}
	return &rig{Observatory: o, t: t, observer: NewObserver(options), server: testbed.NewServer(t)}
}

// want asks as one of several callers, and holds that only a new observation contacts the server.
func (r *rig) want(outcome string, who byte, target string) *report.Observation {
	r.t.Helper()
	before := r.server.RequestCount()
	seen, err := r.observer.Observe(limit.WithCaller(r.t.Context(), netip.AddrFrom4([4]byte{192, 0, 2, who})), target)
	if err != nil {
		r.t.Fatal(err)
	}
	got := strings.TrimSpace(string(seen.Status) + " " + string(seen.Reason))
	if seen.Repeat {
		got += " again"
	}
	if contacted := r.server.RequestCount() > before; got != outcome || contacted != (outcome == "observed") {
		r.t.Fatalf("%s: %s (%s), contacted: %v; want %s", target, got, seen.Message, contacted, outcome)
	}
	return seen
}

func (r *rig) url(n int) string { return fmt.Sprintf("%s?n=%d", r.server.URL, n) }

func TestALookCallsNoToolAndLeavesNothing(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	seen := r.want("observed", 1, r.server.URL)
	if *seen.ToolCount != 2 || seen.Surface == nil || seen.Signed || len(seen.NotSeen) == 0 {
		t.Errorf("%+v", seen)
	}
	if slices.ContainsFunc(r.server.Requests(), func(q testbed.Request) bool { return q.Method == "tools/call" }) {
		t.Error("a tool was called")
	}
	listings, _ := r.Store.Listings.Page(t.Context(), store.ListingPage{Limit: 1})
	endpoints, _ := r.Store.Endpoints.Page(t.Context(), 0, 1)
	if queued, _ := r.Store.Log.Queued(t.Context()); len(listings)+len(endpoints)+int(queued) > 0 {
		t.Error("the archive is not empty")
	}
}

func TestARepeatWithinAMinuteSendsNothingAndCostsNothing(t *testing.T) {
	r := newRig(t, ObserverOptions{PerCaller: 1})
	first := r.want("observed", 1, r.server.URL)
	r.Pass(59 * time.Second)
	if again := r.want("observed again", 1, strings.Replace(r.server.URL, "http", "HTTP", 1)); !again.ObservedAt.Equal(*first.ObservedAt) {
		t.Error("the repeat has another time")
	}
	r.Pass(time.Second)
	r.want("observed", 2, r.server.URL)
}

func TestQuotas(t *testing.T) {
	r := newRig(t, ObserverOptions{PerCaller: 11, InAll: 12})
	for n := range perHost {
		r.want("observed", 1, r.url(n))
	}
	if denial := r.want("denied host_quota", 2, r.url(10)); denial.RetryAfterSeconds != 60 {
		t.Errorf("retry after %d", denial.RetryAfterSeconds)
	}
	r.Pass(time.Minute)
	r.want("observed", 1, r.url(10))
	r.want("denied caller_quota", 1, r.url(11))
	r.want("observed", 2, r.url(11))
	r.want("denied daily_quota", 3, r.url(12))
	r.Pass(day)
	r.want("observed", 1, r.url(12))
}

func TestWhatIsRejectedIsNotContacted(t *testing.T) {
	r := newRig(t, ObserverOptions{Allow: []netip.Prefix{}})
	r.want("rejected address_refused", 1, r.server.URL)
	r.want("rejected address_refused", 1, strings.Replace(r.server.URL, "127.0.0.1", "localhost", 1))
	for _, target := range []string{"", "acme/tides", strings.TrimPrefix(r.server.URL, "http://"), "file:///x", "http://{host}/"} {
		r.want("rejected unusable_url", 1, target)
	}
	if seen := r.want("rejected credential_in_url", 1, r.server.URL+"?api_key=hunter2"); strings.Contains(seen.Target, "hunter2") {
		t.Error(seen.Target)
	}
}

func TestAnEndpointThatOptedOutIsNotContactedHoweverItIsSpelt(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	r.Put(store.Listing{Ref: "acme/tides"}, r.server.URL)
	r.want("observed", 1, r.server.URL)
	r.Choose("acme/tides", true, 0)
	origin := strings.TrimSuffix(r.server.URL, "/mcp")
	for _, path := range []string{"/mcp", "/mcp/", "/MCP", "/mcp?x=1", "//mcp", "/a/../mcp", "/%6dcp", "/mcp#x", "/mcp;v=1", "/mcp%2F", "/mcp/."} {
		r.want("rejected opted_out", 1, origin+path)
	}
	r.server = testbed.NewServer(t)
	r.want("observed", 1, r.server.URL)
}

func TestAnX402HostOptsOutWithAllItsPaths(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	r.Put(store.Listing{Ref: "acme/x402", Kind: store.X402}, r.server.Origin)
	r.Choose("acme/x402", true, 0)
	r.want("rejected opted_out", 0, r.server.Origin+"/weather")
}

func TestAHostThatAsksUsToWaitIsLeftAlone(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	r.server.SetMode(testbed.Throttled)
	r.want("observed", 1, r.url(1))
	r.Pass(119 * time.Second)
	r.want("denied host_backoff", 1, r.url(2))

	r.Put(store.Listing{Ref: "acme/tides"}, r.server.URL)
	r.Run("acme/tides")
	r.Pass(119 * time.Second)
	r.want("denied host_backoff", 1, r.url(2))
	r.Pass(time.Second)
	r.want("observed", 1, r.url(2))
}

func TestRunsAtOnceAreBoundedAndShared(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	release := make(chan struct{})
	r.server.Intercept(func(http.ResponseWriter, testbed.Request) bool { <-release; return false })
	gone, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for n := range maxPending {
		r.Pass(time.Minute) // so that the host's quota is not what stops them
		callers.Go(func() { _, _ = r.observer.Observe(gone, r.url(n)) })
		testbed.Eventually(t, "the run is pending", func() bool {
			r.observer.mu.Lock()
			defer r.observer.mu.Unlock()
			return len(r.observer.pending) == n+1
		})
	}
	testbed.Eventually(t, "the first runs are under way", func() bool { return len(r.observer.running) == maxRunning })
	if seen, _ := r.observer.Observe(t.Context(), r.url(maxPending)); seen.Reason != "busy" {
		t.Errorf("one more gives %+v", seen)
	}
	// Those who asked first go away, and their runs still serve whoever asks next.
	cancel()
	callers.Wait()
	close(release)
	for n := range maxPending {
		if seen, err := r.observer.Observe(t.Context(), r.url(n)); err != nil || !seen.Repeat {
			t.Fatalf("%+v, %v", seen, err)
		}
	}
}

func TestAPanicInALookIsAnErrorAndIsNotRemembered(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	var readings atomic.Int64
	log := r.Ledger
	log.Now = func() time.Time {
		if readings.Add(1) == 2 { // the probe's first
			panic("a bug")
		}
		return r.Now()
	}
	r.observer.options.Views = report.New(log, report.Agents)
	if _, err := r.observer.Observe(t.Context(), r.server.URL); err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Fatalf("got %v", err)
	}
	r.want("observed", 1, r.server.URL)
}
