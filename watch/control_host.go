package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

const (
	// mostControlHosts is how many hosts are asked, of a sample that is large enough to hold local ones too.
	mostControlHosts, controlSample = 9, 64
	// controlWait is long enough for a control host that is in a run of its own to finish it.
	controlWait = 12 * time.Second
)

// contact uses a control host's lease, and returns the run that it made, if any.
type contact func(context.Context, store.Endpoint) *record.Run

// controlHosts samples the remote hosts besides one, those that were sound first.
func (v *vantage) controlHosts(ctx context.Context, besides int64) ([]store.ControlHost, error) {
	sample, err := v.options.Store.Schedule.ControlHosts(ctx, controlSample)
	sample = slices.DeleteFunc(sample, func(c store.ControlHost) bool {
		return c.HostID == besides || !isRemote(c.URL) || v.proxy != "" && netguard.ProxyOf(c.URL) != v.proxy
	})
	return sample[:min(len(sample), mostControlHosts)], err
}

// contactAll returns once each control host is settled, was contacted, or could not be leased.
func (v *vantage) contactAll(ctx context.Context, sample []store.ControlHost, settled func(host int64) bool, use contact) error {
	var group errgroup.Group
	for _, control := range sample {
		group.Go(contain.Func(func() error { return v.contactOne(ctx, control.Slot, settled, use) }))
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// contactOne waits for a control host's run if one is under way, and otherwise contacts it under its lease.
// It fails if the archive does: a server must not be blamed for want of asking.
func (v *vantage) contactOne(ctx context.Context, control store.Slot, settled func(host int64) bool, use contact) error {
	o, began := v.options, time.Now()
	for !settled(control.HostID) {
		now := o.Now()
		var lease store.Lease
		err := briefly(ctx, func(ctx context.Context) (err error) {
			lease, err = o.Store.Schedule.TakeLease(ctx, control.EndpointID, now, now.Add(leaseLength))
			return err
		})
		if busy, ok := errors.AsType[*store.HostBusyError](err); ok {
			tooLong := busy.Cooldown.Backoff.After(now) || busy.Cooldown.Until.Sub(now) > controlWait+clockMargin || time.Since(began) > controlWait
			if tooLong || !pause(ctx, leasePoll) {
				return nil
			}
			continue
		}
		if err != nil {
			return err
		}
		v.leases.hold(&lease, time.Now())
		defer v.leases.letGo(&lease)
		var made *record.Run
		if lease.Endpoint.Watched { // it may have opted out since it was sampled
			made = use(ctx, lease.Endpoint)
		}
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
		defer cancel()
		_ = o.Store.Schedule.EndLease(ending, lease, cooldownAfter(made, o.Now(), o.HostGap), time.Time{}) // else the lease runs out
		break
	}
	return nil
}
