package store

import (
	"errors"
	"testing"
	"time"
)

func TestForgetEndsOnlyItsOwnEndpointsRun(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		first, second := listOne(t, s, "a.example/first", SourceRegistry), listOne(t, s, "a.example/second", SourceRegistry)
		listOne(t, s, "a.example/third", SourceRegistry)
		for i, c := range []struct {
			forgotten int64
			want      error
		}{{first, nil}, {second, ErrLeaseLost}} {
			at := epoch.Add(time.Duration(i) * time.Hour)
			lease := must(s.Schedule.TakeLease(ctx, second, at, at.Add(time.Minute)))(t)
			plan := must(s.Retention.PlanForget(ctx, 0, []int64{c.forgotten}))(t)
			must(s.Retention.Forget(ctx, plan, func(int64) (Action, error) { return Action{At: at, Payload: []byte("{}"), Signature: []byte{1}}, nil }))(t)
			if err := s.Runs.Commit(ctx, lease, sampleCommit(at, "[]"), Cooldown{Until: at}, at); !errors.Is(err, c.want) {
				t.Errorf("after endpoint %d was forgotten, the run of %d got %v", c.forgotten, second, err)
			}
		}
	})
}
