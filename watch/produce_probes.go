package watch

import (
	"context"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcplookout/lookout/store"
)

const (
	probeQueue = "probes"
	maxBatch   = 128
	// maxBatches is generous because a batch lasts as long as its slowest run. Slots do the limiting.
	maxBatches = 1000
	// batchSpacing gathers freed slots, since a job costs about as much CPU as a run.
	batchSpacing = 100 * time.Millisecond
	// gathering does the same for endpoints that fall due one by one.
	gathering = 250 * time.Millisecond
	// idlePoll is how soon an endpoint that another process has added is noticed.
	idlePoll = 500 * time.Millisecond
)

// probeBatch is a job: take as many leases as there are free slots, and run them. It names no
// endpoint, so that no host is held while the job waits, and a job that is lost loses nothing.
type probeBatch struct{}

func (probeBatch) Kind() string                 { return "probe_batch" }
func (probeBatch) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: probeQueue} }

// probeProducer hands River a batch whenever a host is ready and this process has free slots.
type probeProducer struct {
	*runner
	taken chan taking
	// taking lets each batch know the leases of the one before.
	taking sync.Mutex
}

// taking is how a batch fared in taking its leases.
type taking struct {
	// caughtUp is set if those were all that were ready.
	caughtUp bool
	err      error
}

func newProbeProducer(r *runner) *probeProducer {
	return &probeProducer{runner: r, taken: make(chan taking, 1)}
}

func (f *probeProducer) feed(ctx context.Context, queue *store.Queue) {
	for ctx.Err() == nil {
		var wait time.Duration
		err := briefly(ctx, func(ctx context.Context) (err error) {
			wait, err = f.feedOnce(ctx, queue)
			return err
		})
		f.Paused(err != nil || f.held.Load() > 0)
		if err != nil && ctx.Err() == nil {
			f.Log.Error().Err(err).Msg("cannot start runs; probing is paused")
			pause(ctx, 2*time.Second)
		}
		f.awaitSlots(ctx, wait)
	}
}

// freeSlots is how many more runs may start now.
func (f *probeProducer) freeSlots() int {
	if f.held.Load() > 0 || f.leases.lapsing() {
		return 0
	}
	workers := f.pulse.affordable(f.Workers)
	if f.Busy != nil && f.Busy() {
		workers = (workers + 3) / 4
	}
	return max(0, workers-f.slots.inUse())
}

// feedOnce returns how long there will be nothing to feed, unless a run ends.
func (f *probeProducer) feedOnce(ctx context.Context, queue *store.Queue) (time.Duration, error) {
	if f.freeSlots() == 0 {
		return idlePoll, nil
	}
	ready, err := f.Store.Schedule.NextReady(ctx)
	if err != nil || ready.IsZero() {
		return idlePoll, err
	}
	if wait := ready.Sub(f.Now()); wait > 0 {
		return min(wait, idlePoll), nil
	}
	if _, err := queue.Insert(ctx, probeBatch{}, nil); err != nil {
		return idlePoll, f.Store.Explain(err)
	}
	select {
	case taken := <-f.taken:
		if taken.caughtUp {
			pause(ctx, min(gathering, f.HostGap/4)) // which adds little to a busy host's gap
		}
		return 0, taken.err
	case <-time.After(otherProcessesPoll / 10): // another process took the job
	case <-ctx.Done():
	}
	return 0, nil
}

// awaitSlots waits for the duration or for a run to end, and then for more runs to end with it.
func (f *probeProducer) awaitSlots(ctx context.Context, wait time.Duration) {
	spaced, due := time.After(batchSpacing), time.After(wait)
	select {
	case <-due:
	case <-f.slots.freed:
	case <-ctx.Done():
	}
	for f.slots.inUse() > 0 {
		select {
		case <-f.slots.freed:
		case <-spaced:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (f *probeProducer) work(ctx context.Context, _ *river.Job[probeBatch]) error {
	leases, caughtUp, err := f.take(ctx)
	select {
	case f.taken <- taking{caughtUp: caughtUp, err: err}:
	default:
	}
	var runs sync.WaitGroup
	for i := range leases {
		runs.Go(func() { _, _ = f.run(ctx, &leases[i]) }) // it is reported
	}
	runs.Wait()
	return nil
}

// take reserves a slot for each lease that it returns.
func (f *probeProducer) take(ctx context.Context) (leases []store.Lease, caughtUp bool, err error) {
	f.taking.Lock()
	defer f.taking.Unlock()
	reserved := f.slots.reserve(min(f.freeSlots(), maxBatch))
	asked, now := time.Now(), f.Now()
	err = briefly(ctx, func(ctx context.Context) (err error) {
		leases, err = f.Store.Schedule.TakeLeases(ctx, now, now.Add(leaseLength), reserved)
		return err
	})
	f.slots.release(reserved - len(leases))
	for i := range leases {
		f.leases.hold(&leases[i], asked)
	}
	return leases, len(leases) < reserved, err
}
