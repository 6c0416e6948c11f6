package watch

import (
	"context"
	"sync"
	"time"

	"github.com/mcplookout/lookout/store"
)

const (
	// lease is how long a host stays locked after the process that had its turn has died.
	lease        = 12 * time.Second
	leaseRenewal = 3 * time.Second
)

// leases are the turns that this process holds, with when each one's lease was last asked for.
type leases struct {
	held sync.Map // *store.Turn to time.Time
}

func (l *leases) hold(turn *store.Turn, asked time.Time) { l.held.Store(turn, asked) }
func (l *leases) letGo(turn *store.Turn)                 { l.held.Delete(turn) }

// lapsing reports a lease that a slow archive has kept from being renewed. Taking turns then would
// take hosts from our own runs, which could no longer be stored.
func (l *leases) lapsing() (found bool) {
	l.held.Range(func(_, asked any) bool {
		found = time.Since(asked.(time.Time)) > lease-time.Second
		return !found
	})
	return found
}

// keepRenewed renews, until the context ends, the few turns that last long enough to need it.
func (l *leases) keepRenewed(ctx context.Context, options *Options) {
	for pause(ctx, leaseRenewal) {
		var turns []store.Turn
		renewed, asked := map[any]any{}, time.Now()
		l.held.Range(func(turn, since any) bool {
			if time.Since(since.(time.Time)) >= leaseRenewal {
				turns, renewed[turn] = append(turns, *turn.(*store.Turn)), since
			}
			return true
		})
		if len(turns) == 0 {
			continue
		}
		err := briefly(ctx, func(ctx context.Context) error { return options.Store.RenewTurns(ctx, turns, options.Now().Add(lease)) })
		if err == nil {
			for turn, since := range renewed {
				l.held.CompareAndSwap(turn, since, asked) // unless it has ended meanwhile
			}
		} else if ctx.Err() == nil {
			options.Log.Warn().Err(err).Msg("could not renew the hosts' turns")
		}
	}
}
