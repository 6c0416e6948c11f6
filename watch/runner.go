package watch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

const (
	// stepTimeout bounds each short use of the archive, so that a database that hangs is noticed.
	stepTimeout = 30 * time.Second
	// handBackTimeout bounds giving a lease back, which also happens during a shutdown.
	handBackTimeout = 5 * time.Second
	// commitAttempts is for errors that are no outage of the archive.
	commitAttempts = 3
)

// runner takes one lease from the probe to the commit.
type runner struct {
	Options
	slots   *slots
	leases  leases
	pulse   pulse
	vantage *vantage
	// holdFor is how long a finished run waits out an outage of the archive. While any run is held,
	// no other starts: it could not be stored either.
	holdFor time.Duration
	held    atomic.Int32
}

// startRunner returns a runner, and the function that ends it once its runs are over.
func startRunner(ctx context.Context, options Options, holdFor time.Duration) (*runner, func()) {
	options.complete()
	r := &runner{Options: options, slots: newSlots(options.Workers), pulse: pulse{now: options.Now}, holdFor: holdFor}
	r.vantage = newVantage(&r.Options, &r.pulse)
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { r.leases.keepRenewed(running, &r.Options) })
	background.Go(func() { r.pulse.keepBeating(running) })
	return r, func() { cancel(); background.Wait() }
}

// run uses up one reserved slot and ends the lease, with a run or without.
func (r *runner) run(ctx context.Context, held *store.Lease) error {
	lease := *held
	reserved := &slot{slots: r.slots}
	defer reserved.release()
	defer r.leases.letGo(held)
	ctx, release := limit.Open(ctx)
	defer release()

	made, err := r.probeAndCommit(ctx, lease, reserved)
	if err != nil {
		r.handBack(ctx, lease, made, err)
		made = nil
	}
	r.Report(Result{Endpoint: lease.Endpoint, Run: made, Err: err})
	return err
}

func (r *runner) probeAndCommit(ctx context.Context, lease store.Lease, reserved *slot) (made *record.Run, err error) {
	defer contain.Panic(&err)
	e := lease.Endpoint
	interval, err := r.Store.Schedule.Interval(ctx)
	if err != nil {
		return nil, err
	}
	clockJump := r.pulse.lastClockJump()
	made, tried, err := r.probe(ctx, e, reserved)
	if err != nil {
		return nil, err
	}
	if r.pulse.lastClockJump().After(clockJump) {
		return made, errClockJumped
	}
	ours, err := r.ourFault(ctx, e, made, tried)
	if err != nil {
		return made, err
	}
	if ours {
		made.Disown(e.State)
	}
	return made, r.commit(ctx, lease, made, interval)
}

func (r *runner) probe(ctx context.Context, e store.Endpoint, reserved *slot) (*record.Run, *attempt, error) {
	tried := new(attempt)
	ctx = tried.watch(reserved.watch(ctx))
	defer reserved.unwatch()
	made, err := r.Prober.Run(ctx, e)
	return made, tried, err
}

// ourFault reports whether what a run holds against its endpoint is of our making.
func (r *runner) ourFault(ctx context.Context, e store.Endpoint, made *record.Run, tried *attempt) (bool, error) {
	silence := made.Run.Outcome == store.Silent && !made.Run.VantageFault
	if silence && e.Trusted {
		if self, err := r.isSelf(ctx, e); self || err != nil {
			return self, err
		}
	}
	r.vantage.saw(e, made.Run.RunHead, tried.began)
	if outOfDate(made.Certificate, made.Run.ObservedAt) {
		if wrong, err := r.vantage.clockIsWrong(ctx, e, made.Certificate); wrong || err != nil {
			return wrong, err
		}
	}
	if !silence {
		return false, nil
	}
	return r.vantage.atFault(ctx, e, tried)
}

// isSelf is true of the observatory's own address, which is silent whenever we do not serve there.
func (r *runner) isSelf(ctx context.Context, e store.Endpoint) (bool, error) {
	const mostNames = 20
	listings, err := r.Store.Listings.OfEndpoint(ctx, e.ID, mostNames)
	return slices.ContainsFunc(listings, func(l store.Listing) bool { return l.Source == store.SourceSelf }), err
}

func (r *runner) commit(ctx context.Context, lease store.Lease, made *record.Run, interval time.Duration) error {
	began := time.Now()
	for attempt := 1; ; attempt++ {
		now := r.Now()
		due := nextDue(lease.Endpoint, made.Run.RunHead, now, interval)
		err := r.Store.Runs.Commit(context.WithoutCancel(ctx), lease, &made.Commit, cooldownAfter(made, now, r.HostGap), due)
		outage := store.Unavailable(err) && time.Since(began) < r.holdFor
		if err == nil || errors.Is(err, store.ErrLeaseLost) || !outage && attempt >= commitAttempts {
			return err
		}
		if attempt == 1 {
			r.held.Add(1)
			defer r.held.Add(-1)
		}
		r.Log.Error().Err(err).Msg("cannot store runs; probing is paused")
		if !pause(ctx, time.Duration(min(attempt, 5))*time.Second) {
			return err
		}
	}
}

// handBack ends a lease that stored no run. After a passing fault the endpoint is still due; after
// any other it waits, or it would fail again at once. If this fails too, the lease runs out.
func (r *runner) handBack(ctx context.Context, lease store.Lease, made *record.Run, cause error) {
	now := r.Now()
	passing := ctx.Err() != nil || errors.Is(cause, errClockJumped) || store.Unavailable(cause)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	var due time.Time
	if !passing {
		due = now.Add(earlyRerun)
	}
	_ = r.Store.Schedule.EndLease(ctx, lease, cooldownAfter(made, now, r.HostGap), due)
}
