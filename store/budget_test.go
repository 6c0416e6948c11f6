package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
)

func TestAMaintainerCannotBringOnRunsPastTheBudget(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, id := t.Context(), listOne(t, s, "a.example/mcp", SourceRegistry)
		commit, claim := sampleCommit(epoch, "[]"), pendingClaim(t, s, id, "token")
		commitAt(t, s, id, commit)
		noError(t, s.Claims.Prove(ctx, claim, "dns", epoch))
		claim.Status = ClaimActive
		noError(t, s.write(ctx, func(tx *tx) { tx.putBudget(ctx, id, refillTime(2*maintainerChangeBytes+100, epoch)) }))
		approve := func() error {
			return s.Baselines.Approve(ctx, Baseline{EndpointID: id, RunID: commit.Run.ID, Digest: commit.State.Tools.Digest, ApprovedBy: "maintainer", ApprovedAt: epoch},
				Action{At: epoch, Payload: []byte("{}"), Signature: []byte{1}})
		}
		choose := func(choices Choices) time.Time {
			noError(t, s.Claims.Choose(ctx, claim, choices, epoch))
			return must(s.Endpoints.ByID(ctx, id))(t).DueAt
		}

		noError(t, approve())
		if due := choose(Choices{Interval: new(2 * time.Hour)}); !due.Equal(epoch) {
			t.Errorf("within the budget it is due at %v", due)
		}
		if err := approve(); !errors.Is(err, ErrOverBudget) {
			t.Errorf("past it an approval got %v", err)
		}
		for i, want := range []struct {
			choices Choices
			due     time.Time
		}{
			{Choices{Interval: new(time.Hour)}, epoch.Add(time.Hour)},
			{Choices{OptedOut: new(true)}, time.Time{}},
			{Choices{OptedOut: new(false)}, epoch.Add(time.Hour)},
		} {
			if due := choose(want.choices); !due.Equal(want.due) {
				t.Errorf("after choice %d it is due at %v", i, due)
			}
		}
	})
}

func TestPastItsBudgetARunsEventsAreSmallWhateverTheyName(t *testing.T) {
	var events []Event
	for i := range 100 {
		long := fmt.Sprintf("%x", noise(byte(i), 256))
		events = append(events, Event{Kind: fmt.Sprint("kind", i/5),
			Detail: EventDetail{Tool: long, Path: fmt.Sprintf("%x", noise(byte(i+100), 256)), After: []byte(`"new"`), Summary: "changed"}})
	}
	kept, kinds, size := abridge(events), map[string]bool{}, 0
	for _, e := range kept {
		kinds[e.Kind], size = true, size+len(e.Detail.Tool)+len(e.Detail.Path)+len(e.Detail.After)
	}
	if size > freeBytes || len(kinds) != 21 || kept[0].Detail.Tool != events[0].Detail.Tool {
		t.Errorf("%d kinds are kept, with %d bytes of the server's text", len(kinds), size)
	}
}

func TestManyTinyBodiesSpendTheBudget(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		id, commit := listOne(t, s, "a.example/mcp", SourceRegistry), sampleCommit(epoch, "[]")
		noError(t, s.write(t.Context(), func(tx *tx) { tx.putBudget(t.Context(), id, refillTime(0, epoch)) }))
		for i := range 50 {
			page := fmt.Append(nil, i)
			commit.Bodies[canon.Digest(page)] = page
		}
		if commitAt(t, s, id, commit); commit.Run.Dropped != OverBudget || rowCount(t, s, "blobs") > 2 {
			t.Errorf("%d bodies are stored", rowCount(t, s, "blobs"))
		}
	})
}
