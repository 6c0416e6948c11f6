package watch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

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
)

var errNotWatched = errors.New("it is not being watched")

// RunNow probes endpoints at once, due or not, as politely as Serve does, and puts the runs in the
// log. Every endpoint gets a Result, unless the context ends or the archive fails first.
func RunNow(ctx context.Context, options Options, slots []store.Slot) error {
	r, stopRunner := startRunner(ctx, options, runNowHold)
	defer stopRunner()
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)

	line := newHostLine(slots)
	var runs sync.WaitGroup
	for host := line.next(ctx); host != nil && r.slots.await(ctx); host = line.next(ctx) {
		runs.Go(func() {
			cooldown, err := r.runNext(ctx, host)
			if store.Unavailable(err) {
				abandon(err)
			}
			line.putBack(host, cooldown)
		})
	}
	runs.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	r.advanceLog(last)
	if cause := context.Cause(ctx); store.Unavailable(cause) {
		return cause
	}
	return ctx.Err()
}

// runNext uses up one reserved slot on a host's next endpoint, and returns the host's cooldown.
func (r *runner) runNext(ctx context.Context, host *hostWork) (time.Duration, error) {
	if r.held.Load() > 0 {
		r.slots.release(1)
		return time.Second, nil
	}
	id := host.endpoints[0]
	lease, err := r.takeLease(ctx, id)
	if err == nil {
		host.endpoints, host.waited = host.endpoints[1:], 0
		r.leases.hold(&lease, time.Now())
		err := r.run(ctx, &lease)
		if len(host.endpoints) > 0 && r.HostGap > quietWait {
			r.mention(ctx, host, r.HostGap)
		}
		return r.HostGap, err
	}
	defer r.slots.release(1)
	if busy, ok := errors.AsType[*store.HostBusyError](err); ok {
		if err = r.timedOut(busy.Cooldown); err == nil {
			if host.waited += leasePoll; host.waited > quietWait {
				r.mention(ctx, host, max(busy.Cooldown.Until.Sub(r.Now()), busy.Cooldown.Backoff.Sub(r.Now())))
			}
			return leasePoll, nil
		}
	}
	if store.Unavailable(err) {
		return 0, err
	}
	host.endpoints = host.endpoints[1:]
	e, lookupErr := r.Store.Endpoints.ByID(ctx, id)
	r.Report(Result{Endpoint: e, Err: errors.Join(err, lookupErr)})
	return 0, lookupErr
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

// mention says, once for each host, why the command takes its time.
func (r *runner) mention(ctx context.Context, host *hostWork, wait time.Duration) {
	if host.mentioned {
		return
	}
	host.mentioned = true
	if e, err := r.Store.Endpoints.ByID(ctx, host.endpoints[0]); err == nil {
		r.Log.Warn().Str("endpoint", e.URL).Stringer("up_to", wait.Round(time.Second)).Msg("waiting for the host's lease")
	}
}
