package store

import (
	"testing"
	"time"
)

func TestWhatIsAskedForDuringARunGetsARunOfItsOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, now := t.Context(), epoch.Add(time.Minute)
		id := listed(t, s, "acme/tides", "https://tides.example/mcp")[0].ID
		_, leases := takeURLs(t, s, now)
		approval := Action{At: now, PayloadType: "approval", Payload: []byte("{}"), KeyID: "key", Signature: []byte("signature")}
		noError(t, s.Baselines.Approve(ctx, Baseline{EndpointID: id, RunID: NewRunID(epoch), Digest: storedList(t, s), ApprovedBy: "operator", ApprovedAt: now}, approval))
		noError(t, s.Runs.Commit(ctx, leases[0], sampleCommit(now, "[]"), Cooldown{Until: now}, now.Add(time.Hour)))
		if _, leases = takeURLs(t, s, now); len(leases) != 1 || leases[0].Endpoint.BaselineID == 0 {
			t.Fatalf("after a run that began before the approval: %+v", leases)
		}
		noError(t, s.Runs.Commit(ctx, leases[0], sampleCommit(now, "[]"), Cooldown{Until: now}, now.Add(time.Hour)))
		if urls, _ := takeURLs(t, s, now); len(urls) != 0 {
			t.Errorf("still due: %v", urls)
		}
	})
}

func TestTrackingAWatchedEndpointMakesItDueOnlyIfItsRunsWillDiffer(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		const url = "https://tides.example/mcp"
		id := listed(t, s, "them/theirs", url)[0].ID
		for i, step := range []struct {
			profile string
			due     bool
		}{{"", true}, {"", false}, {"full", false}, {"bare", true}, {"", false}} {
			commitAt(t, s, id, sampleCommit(epoch, "[]"))
			mine := Listing{Ref: "me/mine", Kind: MCP, Source: SourceOperator, Status: Active}
			noError(t, s.Listings.Put(t.Context(), epoch, ListingUpdate{Listing: mine, URLs: []string{url}, Profile: step.profile}))
			if ready := must(s.Schedule.NextReady(t.Context()))(t); ready.After(epoch) == step.due {
				t.Errorf("step %d: next run at %s", i, ready)
			}
		}
	})
}
