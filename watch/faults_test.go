package watch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

func TestAPeriodicJobThatPanicsWaitsLikeOneThatFailed(t *testing.T) {
	r := newRig(t, endless)
	r.PeriodicJobs = []PeriodicJob{{Name: "sync", Every: time.Hour, Work: func(context.Context) error { panic("nil map") }}}
	r.serve()
	testbed.Eventually(t, "the attempt is recorded", func() bool {
		jobs, _ := r.Store.Jobs.Periodic(t.Context())
		return len(jobs) == 1 && !jobs[0].TriedAt.IsZero() && !r.PeriodicJobs[0].due(jobs, r.Now())
	})
}

// panickingControl panics in the runs of all endpoints but the first.
type panickingControl struct{ Prober }

func (p panickingControl) Run(ctx context.Context, e store.Endpoint) (*record.Run, error) {
	if e.ID != 1 {
		panic("nil map")
	}
	return p.Prober.Run(ctx, e)
}

func TestAPanicInAControlRunBlamesNobody(t *testing.T) {
	r := newRig(t, endless)
	servers := r.remoteServers(2)
	r.runAll()
	setModes(servers, testbed.Down)
	r.Prober = panickingControl{r.Prober}
	r.expect("outcomes", r.run(r.slot(1)), map[string]int{notStored: 1})
}

func TestAFinishedRunWaitsOutAnOutageAndIsNotMadeTwice(t *testing.T) {
	r := newRig(t, endless)
	server, file := r.servers(1)[0], filepath.Join(r.dir, store.SQLiteFile)
	r.Prober = stepping{r.Prober, sync.OnceFunc(func() { r.check(os.Rename(file, file+".away")) })}
	var paused atomic.Bool
	r.Paused = paused.Store
	r.serve()
	testbed.Eventually(t, "probing is paused", paused.Load)
	requests := server.RequestCount()
	r.check(os.Rename(file+".away", file))
	testbed.Eventually(t, "the run is stored", func() bool { return r.outcomes()[qualified] == 1 && !paused.Load() })
	if more := server.RequestCount() - requests; more != 0 {
		t.Errorf("%d more requests", more)
	}
}

func TestServeWithoutAnIntervalFollowsTheArchives(t *testing.T) {
	r := newRig(t, endless)
	r.check(r.Store.Schedule.Reschedule(t.Context(), r.Now(), time.Minute, store.Cooldown{Until: r.Now(), Backoff: r.Now()}))
	r.servers(1)
	r.serve()
	testbed.Eventually(t, "it has run", func() bool { return r.outcomes()[qualified] == 1 })
	if interval, _ := r.Store.Schedule.Interval(t.Context()); interval != time.Minute || time.Until(r.endpoint(1).DueAt) > 2*time.Minute {
		t.Errorf("the interval is %v, and the next run at %v", interval, r.endpoint(1).DueAt)
	}
}

func TestRunNowSaysWhyItWaitsAndDoesNotSitOutAnothersLongGap(t *testing.T) {
	r := newRig(t, endless)
	var logged strings.Builder
	r.Log, r.HostGap = zerolog.New(zerolog.SyncWriter(&logged)), quietWait+100*time.Millisecond
	r.host(testbed.NewServer(t), 2)
	r.expect("outcomes", r.runAll(), map[string]int{qualified: 2})
	if strings.Count(logged.String(), "waiting for the host's lease") != 1 {
		t.Errorf("it logged %q", &logged)
	}

	first := store.Slot{EndpointID: 1, HostID: r.endpoint(1).HostID}
	r.skew.Add(int64(time.Minute))
	r.HostGap = time.Hour
	r.run(first)
	r.HostGap = 0
	r.expect("after a run with a long gap", r.run(first), map[string]int{notStored: 1})
	if err := r.results[0].Err; !strings.Contains(err.Error(), "cooling down until") {
		t.Error(err)
	}
}

func TestAProcessTakesNoHostFromItsOwnSlowRun(t *testing.T) {
	r := newRig(t, endless)
	r.servers(1)
	r.complete()
	f := newProbeProducer(&runner{Options: r.Options, slots: newSlots(4)})
	leases, _, err := f.take(t.Context())
	if r.check(err); len(leases) != 1 {
		t.Fatalf("%d leases", len(leases))
	}
	r.skew.Add(int64(2 * leaseLength))
	f.leases.hold(&leases[0], time.Now().Add(-2*leaseLength))
	if again, _, err := f.take(t.Context()); len(again) != 0 || err != nil {
		t.Errorf("it took %d leases, %v", len(again), err)
	}
}
