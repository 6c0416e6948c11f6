package store

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestAnOutageHasOneAlert(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, now := t.Context(), epoch
		noError(t, s.Alerts.Subscribe(ctx, true, now))
		a, b := listed(t, s, "acme/a", "https://a.example/mcp")[0].ID, listed(t, s, "acme/b", "https://b.example/mcp")[0].ID
		run := func(id int64, unreachable ...int64) {
			now = now.Add(time.Minute)
			commit := sampleCommit(now, "[]")
			commit.Remote, commit.Unreachable, commit.Run.VantageFault = true, unreachable, unreachable != nil
			noError(t, s.Runs.Commit(ctx, must(s.Schedule.TakeLease(ctx, id, now, now.Add(time.Second)))(t), commit, Cooldown{}, now))
		}
		alerted := func(want ...int64) {
			t.Helper()
			alert, err := s.Alerts.Take(ctx, now, now.Add(time.Second))
			if !slices.Equal(alert.Unreachable, want) || errors.Is(err, ErrNotFound) != (want == nil) {
				t.Fatalf("got %+v, %v; want %v", alert, err, want)
			}
			noError(t, s.Alerts.Settle(ctx, alert))
		}
		run(a, a)
		run(b, b, a)
		alerted(a, b)
		run(a, a, b)
		alerted()
		run(b)
		run(a, a) // it has been named
		alerted()
		run(b, b)
		alerted(b)
		if hosts := must(s.Schedule.ControlHosts(ctx, 9))(t); len(hosts) != 2 {
			t.Errorf("control hosts: %+v", hosts)
		}
	})
}
