package watch

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

// hog makes every goroutine wait about a second for a processor, until it is stopped.
func hog() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var hogs sync.WaitGroup
	for range 100 * runtime.GOMAXPROCS(0) {
		hogs.Go(func() {
			for ctx.Err() == nil { //nolint:revive // it is meant to spin
			}
		})
	}
	return func() { cancel(); hogs.Wait() }
}

type starved struct{ Prober }

func (s starved) Run(ctx context.Context, e store.Endpoint) (*record.Run, error) {
	defer hog()()
	time.Sleep(longSilence) // or a lucky run could slip past the hogs
	return s.Prober.Run(ctx, e)
}

func TestAServerThatWeWereTooBusyToHearIsNotSilent(t *testing.T) {
	testbed.Slow(t)
	r := newSerialRig(t, probe.Budget{Run: longSilence, Discover: longSilence})
	r.servers(1)
	due := r.endpoint(1).DueAt
	r.Prober = starved{r.Prober}
	r.expect("outcomes", r.runAll(), map[string]int{notStored: 1})
	if err := r.results[0].Err; !errors.Is(err, errOverloaded) && !errors.Is(err, errClockJumped) {
		t.Errorf("the run ended with %v", err)
	}
	if e := r.endpoint(1); e.State.RunID != "" || !e.DueAt.Equal(due) {
		t.Errorf("the endpoint was left as %+v", e)
	}
}

func TestFewerRunsStartWhileProcessorsAreShort(t *testing.T) {
	p := &pulse{now: time.Now}
	go p.keepBeating(t.Context())
	stop := hog()
	testbed.Eventually(t, "the workers are halved", func() bool { return p.affordable(256) <= 128 })
	stop()
	testbed.Eventually(t, "all workers are back", func() bool { return p.affordable(256) == 256 })
}
