package watch

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/store"
)

const (
	// controlHosts is how many hosts are asked.
	controlHosts = 9
	pingTimeout  = 5 * time.Second
	// controlWait is long enough for a control host that is in a run of its own to finish it.
	controlWait = 12 * time.Second
)

// poll finds out how many of the control hosts have answered since a moment.
func (v *vantage) poll(ctx context.Context, sample []store.Slot, since time.Time) (heard tally, err error) {
	err = v.hearAll(ctx, sample, func(host int64) bool {
		_, known := v.seen.of(host, since)
		return known
	})
	for _, control := range sample {
		if last, known := v.seen.of(control.HostID, since); known {
			heard.add(last)
		}
	}
	return heard, err
}

// hearAll returns once enough is known of each control host, or it could not be asked.
func (v *vantage) hearAll(ctx context.Context, sample []store.Slot, known func(host int64) bool) error {
	waiting, cancel := context.WithTimeout(ctx, controlWait)
	defer cancel()
	var group errgroup.Group
	for _, control := range sample {
		group.Go(contain.Func(func() error { return v.hear(waiting, control, known) }))
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// hear waits for a control host's run if one is under way, and otherwise pings it, under its lease.
// It fails if the archive does: a silence must not be blamed for want of asking.
func (v *vantage) hear(ctx context.Context, control store.Slot, known func(host int64) bool) error {
	o := v.options
	for wasBusy := false; !known(control.HostID); wasBusy = true {
		now := o.Now()
		lease, err := o.Store.Schedule.TakeLease(ctx, control.EndpointID, now, now.Add(leaseLength))
		if busy, ok := errors.AsType[*store.HostBusyError](err); ok {
			if busy.Cooldown.Backoff.After(now) || !pause(ctx, 200*time.Millisecond) {
				return nil
			}
			continue
		}
		if wasBusy && errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		if err != nil {
			return err
		}
		// It may have opted out since it was sampled.
		if lease.Endpoint.Watched {
			v.ping(ctx, lease.Endpoint)
		}
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
		defer cancel()
		_ = o.Store.Schedule.EndLease(ending, lease, store.Cooldown{Until: o.Now().Add(o.HostGap)}, time.Time{}) // else the lease runs out
		break
	}
	return nil
}

// ping needs the host's lease.
func (v *vantage) ping(ctx context.Context, e store.Endpoint) {
	began := time.Now()
	brief, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	date, answered := v.options.Prober.Ping(brief, e)
	if ctx.Err() != nil {
		return
	}
	v.seen.addClock(e.HostID, date)
	if answered || e.State.Outcome.Answered() {
		v.seen.add(e, answered, began)
	}
}
