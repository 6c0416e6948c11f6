package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/probe/availability"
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
	// longSilence is a run during which an outage of ours can have come and gone.
	longSilence = 2 * time.Second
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
	r.vantage = newVantage(&r.Options, &r.leases, &r.pulse)
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { r.leases.keepRenewed(running, &r.Options) })
	background.Go(func() { r.pulse.keepBeating(running) })
	return r, func() { cancel(); background.Wait() }
}

// run uses up one reserved slot and ends the lease, with a run or without. It reports a package that has a newer release.
func (r *runner) run(ctx context.Context, held *store.Lease) (again bool, _ error) {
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
	return made != nil && made.Again, err
}

func (r *runner) probeAndCommit(ctx context.Context, lease store.Lease, reserved *slot) (made *record.Run, err error) {
	defer contain.Panic(&err)
	e := lease.Endpoint
	interval, err := r.Store.Schedule.Interval(ctx)
	if err != nil {
		return nil, err
	}
	made, lasted, err := r.observe(ctx, e, reserved)
	// The network works now, but may not have when this run began. So a second run decides.
	newlySilent := err == nil && made.Run.Availability == availability.Silent && e.State.Outcome.Answered()
	if newlySilent && made.Remote && lasted > longSilence {
		made, _, err = r.observe(ctx, e, reserved)
	}
	if err != nil {
		return made, err
	}
	return made, r.commit(ctx, lease, made, interval)
}

// observe makes a run, and disowns it if its trouble may be of our making.
func (r *runner) observe(ctx context.Context, e store.Endpoint, reserved *slot) (made *record.Run, lasted time.Duration, err error) {
	clockJump, lost, asked := r.pulse.lastClockJump(), r.pulse.timeLost(), time.Now()
	made, began, err := r.probe(ctx, e, reserved)
	if err != nil {
		return nil, 0, err
	}
	if lasted = time.Since(began); r.pulse.lastClockJump().After(clockJump) {
		return made, lasted, errClockJumped
	}
	if lasted > longSilence && r.pulse.timeLost()-lost > time.Since(asked)*2/3 {
		return made, lasted, errOverloaded
	}
	var self bool
	if e.Trusted && !made.Run.Outcome.Answered() {
		self, err = r.isSelf(ctx, e)
	}
	if made.Remote = isRemote(e.URL); !self && err == nil {
		made.Unreachable, err = r.vantage.unreachable(ctx, e, made, began)
	}
	if self || made.Unreachable != nil {
		made.Disown(e.State)
	}
	return made, lasted, err
}

func (r *runner) probe(ctx context.Context, e store.Endpoint, reserved *slot) (*record.Run, time.Time, error) {
	began := time.Now()
	limit.OnRestart(ctx, func() { began = time.Now() }) // what a dropped start showed of the network may no longer hold
	defer reserved.unwatch()
	made, err := r.Prober.Run(reserved.watch(ctx), e)
	return made, began, err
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
		if early := now.Add(made.Wait); made.Wait > 0 && early.Before(due) {
			due = early
		}
		if made.Again {
			due = now
		}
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
	passing := ctx.Err() != nil || errors.Is(cause, errClockJumped) || errors.Is(cause, errOverloaded) || store.Unavailable(cause)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	var due time.Time
	if !passing {
		interval, _ := r.Store.Schedule.Interval(ctx) // without it, the longer wait will do
		due = now.Add(min(earlyRerun, lease.Endpoint.Every(cmp.Or(interval, earlyRerun))))
	}
	_ = r.Store.Schedule.EndLease(ctx, lease, cooldownAfter(made, now, r.HostGap), due)
}
