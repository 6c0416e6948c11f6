package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

// endless is a budget under which a silent host holds its run for the whole test.
var endless = probe.Budget{Run: time.Hour, Discover: time.Hour}

func TestServeRunsWhatIsDueOnceAndLogsIt(t *testing.T) {
	r := newRig(t, endless)
	r.servers(5)
	r.serve()
	logged := func(n int64) func() bool {
		return func() bool {
			head, err := r.Store.Log.Private().Head(t.Context()) // loopback is private
			return err == nil && head.Size >= n
		}
	}
	testbed.Eventually(t, "five runs are in the log", logged(5))
	r.servers(1)
	testbed.Eventually(t, "the endpoint that was added has run", logged(6))
	r.expect("before the interval is over", r.outcomes(), map[string]int{qualified: 6})

	r.skew.Add(int64(19 * time.Hour))
	testbed.Eventually(t, "all have run again", logged(12))
	r.expect("after it", r.outcomes(), map[string]int{qualified: 12})
	r.expect("events", r.events(), nil)
}

func TestRunsOnAHostNeverOverlapAndKeepTheGap(t *testing.T) {
	r := newRig(t, endless)
	r.HostGap = 150 * time.Millisecond
	var mu sync.Mutex
	var order []string
	var last time.Time
	server := testbed.NewServer(t)
	r.host(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		if n := len(order); n == 0 || order[n-1] != request.URL.RawQuery {
			if gap := time.Since(last); gap < r.HostGap-2*time.Millisecond {
				t.Errorf("a run began %v after the one before", gap)
			}
			order = append(order, request.URL.RawQuery)
		}
		last = time.Now()
		mu.Unlock()
		server.ServeHTTP(w, request)
	}), 6)

	// Two schedules, as two processes would be.
	first, second := r.serve(), r.serve()
	testbed.Eventually(t, "all six have run", func() bool { return r.outcomes()[qualified] == 6 })
	first()
	second()
	if len(order) != 6 {
		t.Errorf("the runs' requests were interleaved or repeated: %v", order)
	}
}

func TestNeitherHangingHostsNorAHugeOneDelayTheOthers(t *testing.T) {
	r := newRig(t, endless)
	r.Workers, r.HostGap = 4, time.Hour
	hanging := testbed.NewServer(t)
	hanging.SetMode(testbed.Silent)
	for range 3 * r.Workers {
		r.host(hanging, 1)
	}
	r.host(testbed.NewServer(t), 200)
	r.servers(5)

	stop := r.serve()
	testbed.Eventually(t, "each answering host has had a run", func() bool { return r.outcomes()[qualified] == 6 })
	r.expect("while the others still hang", r.outcomes(), map[string]int{qualified: 6})

	// Runs that a shutdown cuts off say nothing of their servers, and stay due.
	stop()
	if e := r.endpoint(1); e.State.RunID != "" || e.DueAt.After(r.Now()) {
		t.Errorf("a run that was cut off left %+v", e)
	}
}

func TestAThrottlingHostIsLeftAloneByEveryProcess(t *testing.T) {
	r := newRig(t, endless)
	server := testbed.NewServer(t)
	server.SetMode(testbed.Throttled)
	r.host(server, 3)
	r.expect("first sweep", r.runAll(), map[string]int{responded: 1, notStored: 2})
	if err := r.results[1].Err; server.RequestCount() != 1 || !strings.Contains(err.Error(), "asked not to be contacted before") {
		t.Errorf("%d requests, and %v", server.RequestCount(), err)
	}
	if ready, _ := r.Store.Schedule.NextReady(t.Context()); time.Until(ready) < time.Minute {
		t.Errorf("the schedule would go on at %v", ready)
	}
	server.SetMode(testbed.Open)
	r.skew.Add(int64(121 * time.Second))
	r.expect("after the wait that it asked for", r.runAll(), map[string]int{qualified: 3})
}

type panicking struct{ Prober }

func (p panicking) Run(ctx context.Context, e store.Endpoint) (*record.Run, error) {
	if e.ID == 1 {
		panic("index out of range")
	}
	return p.Prober.Run(ctx, e)
}

func TestOurPanicCostsOneRunAndBlamesNobody(t *testing.T) {
	r := newRig(t, endless)
	r.host(testbed.NewServer(t), 3)
	r.Prober = panicking{r.Prober}
	r.expect("outcomes", r.runAll(), map[string]int{qualified: 2, notStored: 1})
	if e := r.endpoint(1); e.State.RunID != "" || time.Until(e.DueAt).Round(time.Minute) != earlyRerun {
		t.Errorf("the endpoint was left as %+v", e)
	}
}

func TestTheScheduleSurvivesAClockThatIsSetBack(t *testing.T) {
	r := newRig(t, endless)
	r.Interval = time.Second
	r.servers(1)
	r.skew.Store(int64(1000 * time.Hour))
	r.serve()
	testbed.Eventually(t, "it has run in the future", func() bool { return r.outcomes()[qualified] >= 3 })
	r.skew.Store(0)
	testbed.Eventually(t, "it is due in the present", func() bool { return time.Until(r.endpoint(1).DueAt) < time.Minute })
	r.skew.Store(int64(2 * time.Minute))
	testbed.Eventually(t, "it runs again", func() bool { return time.Until(r.endpoint(1).State.ObservedAt) < time.Hour })
}

func TestAPeriodicJobRunsWhenDueAcrossRestartsAndSoonerAfterAFailure(t *testing.T) {
	r := newRig(t, endless)
	var done, failed atomic.Int32
	r.PeriodicJobs = []PeriodicJob{
		{Name: "good", Every: time.Hour, Work: func(context.Context) error { done.Add(1); return nil }},
		{Name: "bad", Every: time.Hour, Work: func(context.Context) error { failed.Add(1); return errors.New("down") }},
	}
	for _, step := range []struct {
		skew         time.Duration
		done, failed int32
	}{{0, 1, 1}, {6 * time.Minute, 1, 2}, {61 * time.Minute, 2, 3}} {
		r.skew.Store(int64(step.skew))
		stop := r.serve()
		testbed.Eventually(t, fmt.Sprint(step), func() bool {
			jobs, _ := r.Store.Jobs.Periodic(t.Context())
			return done.Load() >= step.done && failed.Load() >= step.failed && !jobs[0].Held() && !jobs[1].Held()
		})
		stop()
		if done.Load() != step.done || failed.Load() != step.failed {
			t.Fatalf("at %v: done %d, failed %d", step.skew, done.Load(), failed.Load())
		}
	}
}

func TestRunsSpreadEvenlyAndThenKeepTheirInterval(t *testing.T) {
	const interval, endpoints = 12 * time.Hour, 24000
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	var perHour [12]int
	for i := range endpoints {
		url := fmt.Sprintf("https://h.example/%d", i)
		first := nextSlot(url, now, interval)
		perHour[(first.Sub(now)-interval/2-time.Millisecond)/time.Hour]++
		if second := nextSlot(url, first.Add(3*time.Minute), interval); second.Sub(first) != interval {
			t.Fatalf("%s: %v, then %v", url, first, second)
		}
	}
	for hour, n := range perHour {
		if n < 1800 || n > 2200 {
			t.Errorf("hour %d has %d runs, want about 2000", hour, n)
		}
	}
}

// holding is a prober whose runs last until the test ends, and never count as waiting on a host.
type holding struct {
	Prober
	started *atomic.Int32
}

func (h holding) Run(ctx context.Context, _ store.Endpoint) (*record.Run, error) {
	h.started.Add(1)
	for pause(ctx, time.Millisecond) {
		httptrace.ContextClientTrace(ctx).GotFirstResponseByte()
	}
	return nil, ctx.Err()
}

func TestABusyProcessProbesOnAQuarterOfItsWorkers(t *testing.T) {
	r := newRig(t, endless)
	var started, asked atomic.Int32
	var calm atomic.Bool
	r.Workers, r.Prober = 8, holding{r.Prober, &started}
	r.Busy = func() bool { asked.Add(1); return !calm.Load() }
	r.servers(12)
	r.serve()
	testbed.Eventually(t, "the producer has had its chances", func() bool { return asked.Load() >= 5 && started.Load() >= 2 })
	if n := started.Load(); n != 2 {
		t.Errorf("%d runs started while busy", n)
	}
	calm.Store(true)
	testbed.Eventually(t, "all workers are used", func() bool { return started.Load() >= 8 })
}
