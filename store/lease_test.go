package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
)

func takeURLs(t *testing.T, s *Store, now time.Time) (urls []string, leases []Lease) {
	t.Helper()
	leases = must(s.Schedule.TakeLeases(t.Context(), now, now.Add(time.Minute), 100))(t)
	for _, lease := range leases {
		urls = append(urls, lease.Endpoint.URL)
	}
	return urls, leases
}

func TestAHostHasOneLeaseAtATimeAndThenCoolsDown(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		for i := range 20 {
			listed(t, s, fmt.Sprint("big/", i), fmt.Sprintf("https://big.example:%d/mcp", 8000+i))
		}
		listed(t, s, "small/one", "https://small.example/mcp")

		urls, leases := takeURLs(t, s, epoch)
		if len(urls) != 2 || leases[0].Endpoint.HostID == leases[1].Endpoint.HostID {
			t.Fatalf("want one lease for each host, got %v", urls)
		}
		if urls, _ := takeURLs(t, s, epoch.Add(time.Second)); urls != nil {
			t.Fatalf("leased hosts were given out again: %v", urls)
		}
		for _, lease := range leases {
			noError(t, s.Schedule.EndLease(t.Context(), lease, Cooldown{Until: epoch.Add(5 * time.Second)}, epoch.Add(time.Hour)))
		}
		if urls, _ := takeURLs(t, s, epoch.Add(4*time.Second)); urls != nil {
			t.Fatalf("the gap was not kept: %v", urls)
		}
		urls, leases = takeURLs(t, s, epoch.Add(5*time.Second))
		if len(urls) != 1 {
			t.Fatalf("want the big host's next endpoint, got %v", urls)
		}

		backoff := epoch.Add(10 * time.Minute)
		noError(t, s.Schedule.EndLease(t.Context(), leases[0], Cooldown{Until: epoch, Backoff: backoff}, time.Time{}))
		if ready := must(s.Schedule.NextReady(t.Context()))(t); !ready.Equal(backoff) {
			t.Errorf("next ready at %v, want %v", ready, backoff)
		}
		_, err := s.Schedule.TakeLease(t.Context(), leases[0].Endpoint.ID, epoch.Add(time.Minute), backoff)
		if busy, ok := errors.AsType[*HostBusyError](err); !ok || !busy.Cooldown.Backoff.Equal(backoff) {
			t.Errorf("a run by hand during a back-off got %v", err)
		}
	})
}

func TestARunWhoseLeaseRanOutIsNotStoredTwice(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		listed(t, s, "a/b", "https://a.example/mcp")
		_, first := takeURLs(t, s, epoch)
		noError(t, s.Schedule.RenewLeases(t.Context(), first, epoch.Add(3*time.Minute)))
		if urls, _ := takeURLs(t, s, epoch.Add(2*time.Minute)); urls != nil {
			t.Fatal("a renewed lease was given away")
		}
		_, second := takeURLs(t, s, epoch.Add(3*time.Minute))

		late := sampleCommit(epoch, "[]")
		late.Events = []Event{{Kind: EventStoppedAnswering, At: epoch}}
		if err := s.Runs.Commit(t.Context(), first[0], late, Cooldown{}, epoch.Add(time.Hour)); !errors.Is(err, ErrLeaseLost) {
			t.Fatalf("got %v", err)
		}
		for _, table := range []string{"runs", "events", "states", "blobs", "log_queue"} {
			if n := rowCount(t, s, table); n != 0 {
				t.Errorf("the refused run left %d rows in %s", n, table)
			}
		}
		noError(t, s.Runs.Commit(t.Context(), second[0], sampleCommit(epoch, "[]"), Cooldown{}, epoch.Add(time.Hour)))
		if err := s.Runs.Commit(t.Context(), second[0], sampleCommit(epoch, "[]"), Cooldown{}, epoch.Add(time.Hour)); !errors.Is(err, ErrLeaseLost) {
			t.Errorf("a repeated commit got %v", err)
		}
	})
}

func TestProcessesShareTheDueRunsWithoutOverlap(t *testing.T) {
	onBothOptions(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		const endpoints = 60
		for i := range endpoints {
			listed(t, s, fmt.Sprint("a/", i), fmt.Sprintf("https://h%d.example/%d", i%20, i))
		}
		var leased sync.Map
		var group errgroup.Group
		for range 3 {
			process := mustOpen(t, options)
			group.Go(func() error { return sweepAll(t.Context(), process, &leased) })
		}
		noError(t, group.Wait())
		distinct := must(one(t.Context(), s.reader, column[int64], `SELECT count(DISTINCT endpoint_id) FROM runs`))(t)
		if runs := rowCount(t, s, "runs"); runs != endpoints || distinct != endpoints {
			t.Errorf("%d runs of %d endpoints, want %d of each", runs, distinct, endpoints)
		}
	})
}

func sweepAll(ctx context.Context, s *Store, leased *sync.Map) error {
	for {
		leases, err := s.Schedule.TakeLeases(ctx, epoch, epoch.Add(time.Minute), 5)
		if err != nil || len(leases) == 0 {
			return err
		}
		var batch errgroup.Group
		for _, lease := range leases {
			if _, overlap := leased.Swap(lease.Endpoint.HostID, true); overlap {
				return errors.New("two leases at once on one host")
			}
			batch.Go(func() error {
				leased.Delete(lease.Endpoint.HostID)
				return s.Runs.Commit(ctx, lease, sampleCommit(epoch, "[]"), Cooldown{}, epoch.Add(time.Hour))
			})
		}
		if err := batch.Wait(); err != nil {
			return err
		}
	}
}

func TestWhatTheOperatorTracksGoesFirstAndIsTrustedOnlyWhileTracked(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		const shared = "https://shared.example/mcp"
		listed(t, s, "backlog/one", "https://backlog.example/mcp")
		mine := ListingUpdate{Listing: Listing{Ref: "me/mine", Kind: MCP, Source: SourceOperator, Status: Active}, URLs: []string{shared}, Profile: "full"}
		noError(t, s.Listings.Put(t.Context(), epoch.Add(time.Hour), mine))
		e := listed(t, s, "them/theirs", shared)[0]
		if urls, _ := takeURLs(t, s, epoch.Add(time.Hour)); !cmp.Equal(urls, []string{shared, "https://backlog.example/mcp"}) {
			t.Errorf("order: %v", urls)
		}
		if !e.Trusted || e.Profile != "full" {
			t.Errorf("while tracked: %+v", e)
		}

		mine.Listing.Status = Untracked
		noError(t, s.Listings.Put(t.Context(), epoch, mine))
		if e = must(s.Endpoints.ByID(t.Context(), e.ID))(t); e.Trusted || !e.Watched {
			t.Errorf("with only the catalogue's listing left: %+v", e)
		}
		listed(t, s, "them/theirs")
		if e = must(s.Endpoints.ByID(t.Context(), e.ID))(t); e.Watched {
			t.Errorf("with no listing left: %+v", e)
		}

		mine.Listing.Ref = "them/theirs"
		if err := s.Listings.Put(t.Context(), epoch, mine); !errors.Is(err, ErrRefTaken) {
			t.Errorf("taking a catalogue's ref got %v", err)
		}
	})
}

func TestRescheduleUndoesALongerIntervalOrAClockSetBack(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		listed(t, s, "a/b", "https://a.example/mcp")
		future := epoch.AddDate(1, 0, 0)
		_, leases := takeURLs(t, s, future)
		noError(t, s.Schedule.EndLease(t.Context(), leases[0], Cooldown{Until: future, Backoff: future}, future.Add(time.Hour)))

		noError(t, s.Schedule.Reschedule(t.Context(), epoch, time.Minute, Cooldown{Until: epoch.Add(time.Second), Backoff: epoch.Add(time.Second)}))
		if urls, _ := takeURLs(t, s, epoch.Add(time.Minute)); len(urls) != 1 {
			t.Error("the endpoint is not due within the new interval")
		}
		if interval := must(s.Schedule.Interval(t.Context()))(t); interval != time.Minute {
			t.Errorf("interval %v", interval)
		}
	})
}

func TestAPeriodicJobIsDoneByOneProcessAtATime(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		failure := errors.New("the source is down")
		err := s.Jobs.RunPeriodic(t.Context(), "sync", epoch, func(ctx context.Context) error {
			if err := s.Jobs.RunPeriodic(ctx, "sync", epoch, nil); !errors.Is(err, ErrJobHeld) {
				t.Errorf("a second holder got %v", err)
			}
			return nil
		})
		noError(t, err)
		later := epoch.Add(time.Hour)
		if err := s.Jobs.RunPeriodic(t.Context(), "sync", later, func(context.Context) error { return failure }); !errors.Is(err, failure) {
			t.Errorf("got %v", err)
		}
		if job := must(s.Jobs.Periodic(t.Context()))(t)[0]; !job.DoneAt.Equal(epoch) || !job.TriedAt.Equal(later) {
			t.Errorf("got %+v", job)
		}
	})
}

func TestRenewalWaitsForNoCommit(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		if !s.postgres {
			t.Skip("SQLite has one writer")
		}
		ctx, end := t.Context(), epoch.Add(time.Hour)
		listed(t, s, "acme/tides", "https://a.example/mcp", "https://b.example/mcp")
		leases := must(s.Schedule.TakeLeases(ctx, epoch, epoch.Add(time.Minute), 2))(t)
		noError(t, s.write(ctx, func(commit *tx) {
			commit.change(ctx, `UPDATE hosts SET free_at = free_at WHERE id = $1`, leases[0].Endpoint.HostID)
			waiting, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			commit.fail(s.Schedule.RenewLeases(waiting, leases, end))
		}))
		if at := must(one(ctx, s.reader, scanTime, `SELECT free_at FROM hosts WHERE id = $1`, leases[1].Endpoint.HostID))(t); !at.Equal(end) {
			t.Errorf("the other lease ends at %v", at)
		}
	})
}
