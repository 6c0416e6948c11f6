package schedule

import (
	"context"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/store"
)

const (
	// lease is how long a host stays locked after the process that had its turn has died.
	lease        = 12 * time.Second
	leaseRenewal = 3 * time.Second
)

// leases are the turns that this process holds, with when it took each.
type leases struct {
	held sync.Map // *store.Turn to time.Time
}

func (l *leases) hold(turn *store.Turn) (letGo func()) {
	l.held.Store(turn, time.Now())
	return func() { l.held.Delete(turn) }
}

// keepRenewed renews, until the context ends, the few turns that last long enough to need it.
func (l *leases) keepRenewed(ctx context.Context, options *Options) {
	for pause(ctx, leaseRenewal) {
		var turns []store.Turn
		l.held.Range(func(turn, since any) bool {
			if time.Since(since.(time.Time)) >= leaseRenewal {
				turns = append(turns, *turn.(*store.Turn))
			}
			return true
		})
		if len(turns) == 0 {
			continue
		}
		err := briefly(ctx, func(ctx context.Context) error { return options.Store.RenewTurns(ctx, turns, options.Now().Add(lease)) })
		if err != nil && ctx.Err() == nil {
			options.Log.Warn().Err(err).Msg("could not renew the hosts' turns")
		}
	}
}
