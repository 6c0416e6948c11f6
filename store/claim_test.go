package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func listOne(t *testing.T, s *Store, ref string, source Source) int64 {
	t.Helper()
	noError(t, s.Listings.Put(t.Context(), epoch, ListingUpdate{Listing: Listing{Ref: ref, Kind: MCP, Source: source, Status: Active}, URLs: []string{"https://" + ref}}))
	return must(s.Directory.MatchAddress(t.Context(), "https://"+ref, 1))(t)[0].EndpointID
}

func pendingClaim(t *testing.T, s *Store, endpointID int64, token string) Claim {
	t.Helper()
	c := Claim{EndpointID: endpointID, Token: token, Status: ClaimPending, StatusAt: epoch}
	noError(t, s.Claims.Request(t.Context(), c, []byte(token), 8))
	return c
}

func TestOfClaimsProvenAtOnceOneIsActive(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		id := listOne(t, s, "a.example/mcp", SourceRegistry)
		var proofs errgroup.Group
		for i := range 8 {
			c := pendingClaim(t, s, id, fmt.Sprint("token", i))
			proofs.Go(func() error { return s.Claims.Prove(t.Context(), c, "dns", epoch) })
		}
		noError(t, proofs.Wait())
		if active := must(s.Claims.ToRecheck(t.Context(), epoch.Add(time.Second), epoch.Add(time.Hour)))(t); len(active) != 1 {
			t.Errorf("active claims: %+v", active)
		}
	})
}

func TestTheOldestPendingClaimsGiveWay(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		id := listOne(t, s, "a.example/mcp", SourceRegistry)
		noError(t, s.Claims.Prove(t.Context(), pendingClaim(t, s, id, "active"), "dns", epoch))
		for i := range 20 {
			pendingClaim(t, s, id, fmt.Sprint("token", i))
		}
		for token, kept := range map[string]bool{"active": true, "token11": false, "token12": true, "token19": true} {
			if _, err := s.Claims.BySecret(t.Context(), []byte(token)); (err == nil) != kept {
				t.Errorf("%s: %v", token, err)
			}
		}
		active := must(s.Claims.BySecret(t.Context(), []byte("active")))(t)
		if next := must(s.Claims.Successors(t.Context(), active))(t); len(next) != 8 || next[0].Token != "token19" {
			t.Errorf("the successors are %+v", next)
		}
		noError(t, s.Claims.Forget(t.Context(), epoch.Add(time.Hour)))
		if left := must(list(t.Context(), s.reader, scanClaim, selectClaims))(t); len(left) != 1 || left[0].Token != "active" {
			t.Errorf("left: %+v", left)
		}
	})
}

func TestAnOptOutHoldsUntilItsClaimEnds(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, id := t.Context(), listOne(t, s, "a.example/mcp", SourceRegistry)
		noError(t, s.Claims.Prove(ctx, pendingClaim(t, s, id, "token"), "file", epoch))
		c := must(s.Claims.BySecret(ctx, []byte("token")))(t)

		// Neither a run that was under way, nor a new listing, nor being hastened puts it back in line.
		lease := must(s.Schedule.TakeLease(ctx, id, epoch, epoch.Add(time.Minute)))(t)
		noError(t, s.Claims.Choose(ctx, c, Choices{Interval: new(time.Hour), OptedOut: new(true)}, epoch))
		noError(t, s.Schedule.EndLease(ctx, lease, Cooldown{}, epoch.Add(time.Hour)))
		listOne(t, s, "a.example/mcp", SourceRegistry)
		noError(t, s.write(ctx, func(t *tx) { t.hasten(ctx, id, epoch) }))
		later := epoch.Add(48 * time.Hour)
		if e := must(s.Endpoints.ByID(ctx, id))(t); e.Watched || !e.OptedOutAt.Equal(epoch) || e.Interval != time.Hour || len(must(s.Schedule.TakeLeases(ctx, later, later, 1))(t)) != 0 {
			t.Fatalf("after opting out: %+v", e)
		}

		// A recheck that began before the token was found again neither counts nor lapses the claim.
		noError(t, s.Claims.Prove(ctx, c, "file", later))
		c.DaysMissing = 1
		noError(t, s.Claims.NoteMiss(ctx, c))
		if err := s.Claims.End(ctx, c, ClaimLapsed, later); !errors.Is(err, ErrClaimChanged) {
			t.Fatalf("a late lapse: %v", err)
		}
		if c = must(s.Claims.BySecret(ctx, []byte("token")))(t); c.DaysMissing != 0 || must(s.Claims.CatalogueAnswered(ctx, 0, epoch))(t) {
			t.Fatalf("after a late miss: %+v", c)
		}

		noError(t, s.Claims.End(ctx, c, ClaimLapsed, later))
		leases := must(s.Schedule.TakeLeases(ctx, later, later, 1))(t)
		if len(leases) != 1 || leases[0].Endpoint.OptedOut || leases[0].Endpoint.Interval != 0 || !leases[0].Endpoint.ClaimedAt.IsZero() {
			t.Fatalf("after the lapse: %+v", leases)
		}
		if err := s.Claims.Choose(ctx, c, Choices{OptedOut: new(true)}, later); !errors.Is(err, ErrClaimChanged) {
			t.Errorf("a choice after the lapse: %v", err)
		}
	})
}
