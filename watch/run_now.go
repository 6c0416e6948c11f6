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
	// patience is the longest that RunNow sits out a back-off, or a gap beyond its own.
	patience = 10 * time.Second
	// quietWait is the longest wait for a host that goes unmentioned.
	quietWait = 2 * time.Second
	// turnPoll is how often RunNow asks for a host that another process has.
	turnPoll = 50 * time.Millisecond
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
			rest, err := r.runNext(ctx, host)
			if store.Unavailable(err) {
				abandon(err)
			}
			line.putBack(host, rest)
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

// runNext uses up one reserved slot on a host's next endpoint, and returns how long the host rests.
func (r *runner) runNext(ctx context.Context, host *hostWork) (time.Duration, error) {
	if r.held.Load() > 0 {
		r.slots.release(1)
		return time.Second, nil
	}
	id := host.endpoints[0]
	turn, err := r.takeTurn(ctx, id)
	if err == nil {
		host.endpoints, host.waited = host.endpoints[1:], 0
		r.leases.hold(&turn, time.Now())
		err := r.run(ctx, &turn)
		if len(host.endpoints) > 0 && r.HostGap > quietWait {
			r.mention(ctx, host, r.HostGap)
		}
		return r.HostGap, err
	}
	defer r.slots.release(1)
	if busy, ok := errors.AsType[*store.HostBusyError](err); ok {
		if err = r.outOfPatience(busy.Rest); err == nil {
			if host.waited += turnPoll; host.waited > quietWait {
				r.mention(ctx, host, max(busy.Rest.Until.Sub(r.Now()), busy.Rest.Backoff.Sub(r.Now())))
			}
			return turnPoll, nil
		}
	}
	if store.Unavailable(err) {
		return 0, err
	}
	host.endpoints = host.endpoints[1:]
	e, lookupErr := r.Store.Endpoint(ctx, id)
	r.Report(Result{Endpoint: e, Err: errors.Join(err, lookupErr)})
	return 0, lookupErr
}

// takeTurn gives the turn only for an endpoint that may be contacted.
func (r *runner) takeTurn(ctx context.Context, id int64) (store.Turn, error) {
	step, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	now := r.Now()
	turn, err := r.Store.TakeTurn(step, id, now, now.Add(lease))
	if busy, ok := errors.AsType[*store.HostBusyError](err); ok && busy.Rest.Until.Sub(now) > max(maxBackoff, r.HostGap)+patience {
		// The clock has been set back since that rest began.
		if err = r.reschedule(ctx, 0); err == nil {
			return r.takeTurn(ctx, id)
		}
	}
	if err != nil || turn.Endpoint.Watched {
		return turn, err
	}
	err = fmt.Errorf("%w; 'lookout track' its URL to watch it again", errNotWatched)
	if turn.Endpoint.OptedOut {
		err = fmt.Errorf("%w: its maintainer opted out of all contact on %s", errNotWatched, text.Moment(turn.Endpoint.OptedOutAt))
	}
	return turn, errors.Join(err, r.Store.EndTurn(step, turn, store.Rest{Until: now}, time.Time{}))
}

func (r *runner) outOfPatience(rest store.Rest) error {
	switch now := r.Now(); {
	case rest.Backoff.Sub(now) > patience:
		return fmt.Errorf("its host asked not to be contacted before %s", rest.Backoff.Format(time.RFC3339))
	case rest.Until.Sub(now) > max(lease, r.HostGap)+patience:
		return fmt.Errorf("its host rests until %s, after a run with a longer --host-gap or a clock that was ahead", rest.Until.Format(time.RFC3339))
	}
	return nil
}

// mention says, once for each host, why the command takes its time.
func (r *runner) mention(ctx context.Context, host *hostWork, wait time.Duration) {
	if host.mentioned {
		return
	}
	host.mentioned = true
	if e, err := r.Store.Endpoint(ctx, host.endpoints[0]); err == nil {
		r.Log.Warn().Str("endpoint", e.URL).Stringer("up_to", wait.Round(time.Second)).Msg("waiting for the host's turn")
	}
}
