package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func raise(t *testing.T, s *Store, endpointID int64, at time.Time, kinds ...string) {
	t.Helper()
	var events []Event
	for _, kind := range kinds {
		events = append(events, Event{Kind: kind, At: at})
	}
	noError(t, s.write(t.Context(), func(tx *tx) { tx.announce(t.Context(), endpointID, events...) }))
}

// drain settles all that is due, and returns the kinds of each alert.
func drain(t *testing.T, s *Store, now time.Time) string {
	t.Helper()
	var alerts [][]string
	for must(s.Alerts.Due(t.Context(), now))(t) {
		alert := must(s.Alerts.Take(t.Context(), now, now.Add(time.Minute)))(t)
		var kinds []string
		for _, event := range must(s.Alerts.Events(t.Context(), alert))(t) {
			kinds = append(kinds, event.Kind)
		}
		alerts = append(alerts, kinds)
		noError(t, s.Alerts.Settle(t.Context(), alert))
	}
	return fmt.Sprint(alerts)
}

func TestWhichEventsAreQueued(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		own, listed, self := listOne(t, s, "a.example/mcp", SourceOperator), listOne(t, s, "b.example/mcp", SourceRegistry), listOne(t, s, "c.example/mcp", SourceSelf)
		expect := func(want string, now time.Time) {
			t.Helper()
			if got := drain(t, s, now); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		raise(t, s, own, epoch.Add(-2*time.Hour), "long before the first webhook")
		raise(t, s, own, epoch, "a", "b")
		raise(t, s, listed, epoch, "listed")
		raise(t, s, self, epoch, "self")
		_ = s.write(t.Context(), func(tx *tx) {
			tx.announce(t.Context(), own, Event{Kind: "rolled back", At: epoch})
			noError(t, tx.err)
			tx.fail(ErrLeaseLost)
		})
		noError(t, s.Alerts.Subscribe(t.Context(), true, epoch))
		expect("[[a b]]", epoch)

		raise(t, s, listed, epoch, "listed")
		expect("[[listed]]", epoch)

		raise(t, s, listed, epoch, "no longer wanted")
		raise(t, s, own, epoch, "while no server ran")
		noError(t, s.Alerts.Subscribe(t.Context(), false, epoch.Add(48*time.Hour)))
		expect("[[while no server ran]]", epoch.Add(48*time.Hour))

		later := epoch.Add(alertsKept + time.Hour)
		raise(t, s, own, epoch, "never sent")
		raise(t, s, own, later, "c")
		expect("[[c]]", later)
	})
}

func TestAnEndpointsAlertsGoInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, a, b := t.Context(), listOne(t, s, "a.example/mcp", SourceOperator), listOne(t, s, "b.example/mcp", SourceOperator)
		raise(t, s, a, epoch, "down")
		raise(t, s, a, epoch, "up")
		raise(t, s, b, epoch, "other")
		must(s.Alerts.Take(ctx, epoch, epoch.Add(time.Minute)))(t) // by a process that then dies
		if got := drain(t, s, epoch) + drain(t, s, epoch.Add(time.Minute)); got != "[[other]][[down] [up]]" {
			t.Errorf("after a lost lease: %s", got)
		}

		raise(t, s, a, epoch, "refused")
		raise(t, s, a, epoch, "next")
		noError(t, s.Alerts.Retry(ctx, must(s.Alerts.Take(ctx, epoch, epoch.Add(time.Minute)))(t), epoch.Add(time.Hour), true))
		if got := drain(t, s, epoch) + drain(t, s, epoch.Add(-24*time.Hour)); got != "[[next]][[refused]]" {
			t.Errorf("after a refusal, and then a clock that was put back: %s", got)
		}
	})
}

func TestAnAlertIsTakenByOneSender(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		const alerts = 30
		for i := range alerts {
			raise(t, s, listOne(t, s, fmt.Sprint("a.example/", i), SourceOperator), epoch, "down")
		}
		var senders errgroup.Group
		var mu sync.Mutex
		var taken []string
		for range 4 {
			senders.Go(func() error {
				for {
					alert, err := s.Alerts.Take(t.Context(), epoch, epoch.Add(time.Minute))
					if errors.Is(err, ErrNotFound) {
						return nil
					} else if err != nil {
						return err
					}
					mu.Lock()
					taken = append(taken, alert.Name)
					mu.Unlock()
				}
			})
		}
		noError(t, senders.Wait())
		if slices.Sort(taken); len(taken) != alerts || len(slices.Compact(taken)) != alerts {
			t.Errorf("taken: %v", taken)
		}
	})
}
