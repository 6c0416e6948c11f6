package watch

import (
	"context"
	"sync"
	"time"

	"github.com/mcplookout/lookout/store"
)

const (
	// leaseLength is how long a host stays locked after the process that held it has died.
	leaseLength  = 12 * time.Second
	leaseRenewal = 3 * time.Second
)

// leases are those that this process holds, with when each was last asked for.
type leases struct {
	held sync.Map // *store.Lease to time.Time
}

func (l *leases) hold(lease *store.Lease, asked time.Time) { l.held.Store(lease, asked) }
func (l *leases) letGo(lease *store.Lease)                 { l.held.Delete(lease) }

// lapsing reports a lease that a slow archive has kept from being renewed. Taking leases then would
// take hosts from our own runs, which could no longer be stored.
func (l *leases) lapsing() (found bool) {
	l.held.Range(func(_, asked any) bool {
		found = time.Since(asked.(time.Time)) > leaseLength-time.Second
		return !found
	})
	return found
}

// keepRenewed renews, until the context ends, the few leases that last long enough to need it.
func (l *leases) keepRenewed(ctx context.Context, options *Options) {
	for pause(ctx, leaseRenewal) {
		var leases []store.Lease
		renewed, asked := map[any]any{}, time.Now()
		l.held.Range(func(lease, since any) bool {
			if time.Since(since.(time.Time)) >= leaseRenewal {
				leases, renewed[lease] = append(leases, *lease.(*store.Lease)), since
			}
			return true
		})
		if len(leases) == 0 {
			continue
		}
		err := briefly(ctx, func(ctx context.Context) error {
			return options.Store.Schedule.RenewLeases(ctx, leases, options.Now().Add(leaseLength))
		})
		if err == nil {
			for lease, since := range renewed {
				l.held.CompareAndSwap(lease, since, asked) // unless it has ended meanwhile
			}
		} else if ctx.Err() == nil {
			options.Log.Warn().Err(err).Msg("could not renew the hosts' leases")
		}
	}
}
