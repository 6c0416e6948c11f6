package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

const (
	// timeout is the longest that RunNow sits out a back-off, or a gap beyond its own.
	timeout = 10 * time.Second
	// quietWait is the longest wait for a host that goes unmentioned.
	quietWait = 2 * time.Second
	// leasePoll is how often RunNow asks for a host that another process has.
	leasePoll = 50 * time.Millisecond
	// runNowHold sees a run through a restart of the database.
	runNowHold = 15 * time.Second
	// hostsAtOnce bounds the goroutines of a sweep, most of which only wait for a slot or sit out a gap.
	hostsAtOnce = 2000
)

var errNotWatched = errors.New("it is not being watched")

// RunNow probes endpoints at once, due or not, as politely as Serve does, and puts the runs in the
// log. Every endpoint gets a Result, unless the context ends or the archive fails first.
func RunNow(ctx context.Context, options Options, slots []store.Slot) error {
	r, stopRunner := startRunner(ctx, options, runNowHold)
	defer stopRunner()
	byHost := map[int64][]int64{}
	for _, slot := range slots {
		byHost[slot.HostID] = append(byHost[slot.HostID], slot.EndpointID)
	}
	hosts, sweeping := errgroup.WithContext(ctx)
	hosts.SetLimit(max(hostsAtOnce, (1+stalledPerWorker)*r.Workers))
	// The largest go first, since the sweep lasts at least as long as they take.
	for _, endpoints := range slices.SortedFunc(maps.Values(byHost), func(a, b []int64) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0], b[0])) }) {
		hosts.Go(func() error { return r.runHost(sweeping, endpoints) })
	}
	err := hosts.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	r.advanceLog(last)
	return cmp.Or(err, ctx.Err())
}

// runHost runs a host's endpoints one after another, until the archive fails or the context ends.
func (r *runner) runHost(ctx context.Context, endpoints []int64) error {
	var once sync.Once
	var cooldown time.Duration
	for again := false; len(endpoints) > 0; again = false {
		id := endpoints[0]
		mention := func(wait time.Duration) { once.Do(func() { r.mention(ctx, id, wait) }) }
		if cooldown > quietWait {
			mention(cooldown)
		}
		pause(ctx, cooldown)
		lease, err := r.awaitLease(ctx, id, mention)
		switch cooldown = 0; {
		case err == nil:
			r.leases.hold(&lease, time.Now())
			cooldown = r.HostGap
			again, err = r.run(ctx, &lease)
		case ctx.Err() != nil:
			return ctx.Err()
		case !store.Unavailable(err):
			e, lookupErr := r.Store.Endpoints.ByID(ctx, id)
			r.Report(Result{Endpoint: e, Err: errors.Join(err, lookupErr)})
			err = lookupErr
		}
		if store.Unavailable(err) {
			return err
		}
		if !again {
			endpoints = endpoints[1:]
		}
	}
	return nil
}

// awaitLease waits for a slot and for the endpoint's host. The slot comes with the lease.
func (r *runner) awaitLease(ctx context.Context, id int64, mention func(wait time.Duration)) (store.Lease, error) {
	for waited := time.Duration(0); r.slots.await(ctx); waited += leasePoll {
		if r.held.Load() > 0 || r.slots.inUse() > r.pulse.affordable(r.Workers) {
			r.slots.release(1)
			pause(ctx, time.Second)
			continue
		}
		lease, err := r.takeLease(ctx, id)
		if err == nil {
			return lease, nil
		}
		r.slots.release(1)
		busy, ok := errors.AsType[*store.HostBusyError](err)
		if !ok {
			return lease, err
		}
		if err := r.timedOut(busy.Cooldown); err != nil {
			return lease, err
		}
		if waited > quietWait {
			mention(max(busy.Cooldown.Until.Sub(r.Now()), busy.Cooldown.Backoff.Sub(r.Now())))
		}
		pause(ctx, leasePoll)
	}
	return store.Lease{}, ctx.Err()
}

// takeLease gives a lease only for an endpoint that may be contacted.
func (r *runner) takeLease(ctx context.Context, id int64) (store.Lease, error) {
	step, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	now := r.Now()
	lease, err := r.Store.Schedule.TakeLease(step, id, now, now.Add(leaseLength))
	if busy, ok := errors.AsType[*store.HostBusyError](err); ok && busy.Cooldown.Until.Sub(now) > max(maxBackoff, r.HostGap)+timeout {
		// The clock has been set back since that cooldown began.
		if err = r.reschedule(ctx, 0); err == nil {
			return r.takeLease(ctx, id)
		}
	}
	if err != nil || lease.Endpoint.Watched {
		return lease, err
	}
	err = fmt.Errorf("%w; 'lookout track' its URL to watch it again", errNotWatched)
	if lease.Endpoint.OptedOut {
		err = fmt.Errorf("%w: its maintainer opted out of all contact on %s", errNotWatched, text.Moment(lease.Endpoint.OptedOutAt))
	}
	return lease, errors.Join(err, r.Store.Schedule.EndLease(step, lease, store.Cooldown{Until: now}, time.Time{}))
}

func (r *runner) timedOut(cooldown store.Cooldown) error {
	switch now := r.Now(); {
	case cooldown.Backoff.Sub(now) > timeout:
		return fmt.Errorf("its host asked not to be contacted before %s", cooldown.Backoff.Format(time.RFC3339))
	case cooldown.Until.Sub(now) > max(leaseLength, r.HostGap)+timeout:
		return fmt.Errorf("its host is cooling down until %s, after a run with a longer --host-gap or a clock that was ahead", cooldown.Until.Format(time.RFC3339))
	}
	return nil
}

// mention says why the command takes its time.
func (r *runner) mention(ctx context.Context, id int64, wait time.Duration) {
	if e, err := r.Store.Endpoints.ByID(ctx, id); err == nil {
		r.Log.Warn().Str("endpoint", e.URL).Stringer("up_to", wait.Round(time.Second)).Msg("waiting for the host's lease")
	}
}
