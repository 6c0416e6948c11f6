package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/store"
)

// clockMargin is for other machines, whose clocks may be a little ahead.
const clockMargin = 2 * time.Second

// reschedule pulls in what lies too far ahead. An interval of zero keeps the archive's.
func (r *runner) reschedule(ctx context.Context, interval time.Duration) (err error) {
	if interval == 0 {
		interval, err = r.Store.Schedule.Interval(ctx)
	}
	if err == nil {
		now := r.Now()
		latest := store.Cooldown{Until: now.Add(max(leaseLength, r.HostGap) + clockMargin), Backoff: now.Add(maxBackoff + clockMargin)}
		err = r.Store.Schedule.Reschedule(ctx, now, interval, latest)
	}
	if err != nil {
		return fmt.Errorf("setting the schedule: %w", err)
	}
	return nil
}

// clockWatch returns a step that mends the schedule when the clock has been set back. Mending a
// large archive outlasts a step, so it is bounded by serving.
func (r *runner) clockWatch(serving context.Context) func(context.Context) error {
	latest := r.Now().UnixMilli()
	return func(context.Context) error {
		now := r.Now().UnixMilli()
		if now < latest-leaseLength.Milliseconds() {
			r.Log.Warn().Msg("the clock was set back; bringing the schedule forward")
			if err := r.reschedule(serving, 0); err != nil {
				return err
			}
		}
		latest = now
		return nil
	}
}
