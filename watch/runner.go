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
	// handBackTimeout bounds giving a turn back, which also happens during a shutdown.
	handBackTimeout = 5 * time.Second
	// commitAttempts is for errors that are no outage of the archive.
	commitAttempts = 3
)

// runner takes one turn from the probe to the commit.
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

// run uses up one reserved slot and ends the turn, with a run or without.
func (r *runner) run(ctx context.Context, held *store.Lease) error {
	lease := *held
	place := &slot{slots: r.slots}
	defer place.release()
	defer r.leases.letGo(held)
	ctx, release := limit.Open(ctx)
	defer release()

	look, err := r.lookAndCommit(ctx, lease, place)
	if err != nil {
		r.handBack(ctx, lease, look, err)
		look = nil
	}
	r.Report(Result{Endpoint: lease.Endpoint, Run: look, Err: err})
	return err
}

func (r *runner) lookAndCommit(ctx context.Context, lease store.Lease, place *slot) (look *record.Run, err error) {
	defer contain.Panic(&err)
	e := lease.Endpoint
	interval, err := r.Store.Schedule.Interval(ctx)
	if err != nil {
		return nil, err
	}
	clockJump := r.pulse.lastClockJump()
	look, tried, err := r.look(ctx, e, place)
	if err != nil {
		return nil, err
	}
	if r.pulse.lastClockJump().After(clockJump) {
		return look, errClockJumped
	}
	ours, err := r.ourFault(ctx, e, look, tried)
	if err != nil {
		return look, err
	}
	if ours {
		look.Disown(e.State)
	}
	return look, r.commit(ctx, lease, look, interval)
}

func (r *runner) look(ctx context.Context, e store.Endpoint, place *slot) (*record.Run, *attempt, error) {
	tried := new(attempt)
	ctx = tried.watch(place.watch(ctx))
	defer place.unwatch()
	look, err := r.Prober.Run(ctx, e)
	return look, tried, err
}

// ourFault reports whether what a run holds against its endpoint is of our making.
func (r *runner) ourFault(ctx context.Context, e store.Endpoint, look *record.Run, tried *attempt) (bool, error) {
	silence := look.Run.Outcome == store.Silent && !look.Run.VantageFault
	if silence && e.Trusted {
		if self, err := r.isSelf(ctx, e); self || err != nil {
			return self, err
		}
	}
	r.vantage.saw(e, look.Run.RunHead, tried.began)
	if outOfDate(look.Certificate, look.Run.ObservedAt) {
		if wrong, err := r.vantage.clockIsWrong(ctx, e, look.Certificate); wrong || err != nil {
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

func (r *runner) commit(ctx context.Context, lease store.Lease, look *record.Run, interval time.Duration) error {
	began := time.Now()
	for attempt := 1; ; attempt++ {
		now := r.Now()
		due := nextDue(lease.Endpoint, look.Run.RunHead, now, interval)
		err := r.Store.Runs.Commit(context.WithoutCancel(ctx), lease, &look.Commit, restAfter(look, now, r.HostGap), due)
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

// handBack ends a turn that stored no run. After a passing fault the endpoint is still due; after
// any other it waits, or it would fail again at once. If this fails too, the lease runs out.
func (r *runner) handBack(ctx context.Context, lease store.Lease, look *record.Run, cause error) {
	now := r.Now()
	passing := ctx.Err() != nil || errors.Is(cause, errClockJumped) || store.Unavailable(cause)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	var due time.Time
	if !passing {
		due = now.Add(earlyRerun)
	}
	_ = r.Store.Schedule.EndLease(ctx, lease, restAfter(look, now, r.HostGap), due)
}
