package store

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/probe/check"
)

func TestAJudgementIsRepeatedOnlyWholeAndForItsInputs(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		id := listed(t, s, "acme/tides", "https://tides.example/mcp")[0].ID
		var state State
		for i, inputs := range []string{"a", "a", "", "b"} {
			commit := sampleCommit(epoch.Add(time.Duration(i)*time.Hour), `{"tools":[]}`)
			want := *commit.Summary
			want.Checks = []check.Result{{ID: check.LatencyProfile, Message: commit.Run.ID}, {ID: check.ToolsList, Message: inputs}}
			want.Facts = check.Facts{SurfaceFingerprint: inputs, Latency: &check.Latency{N: i}}
			commit.Summary = new(want)
			commit.Summary.Inputs = inputs
			commitAt(t, s, id, commit)

			before := state
			state = must(s.Endpoints.ByID(t.Context(), id))(t).State
			var got Summary
			noError(t, state.Summary(&got))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if kept := slices.Equal(before.judgement, state.judgement); kept != (i == 1) {
				t.Errorf("run %d: the judgement was kept: %v", i, kept)
			}
			for _, asked := range []string{"a", "", "b"} {
				if _, _, found := state.JudgementOf(asked); found != (asked == inputs && asked != "") {
					t.Errorf("run %d: found for %q: %v", i, asked, found)
				}
			}
		}
		for i := range state.judgement {
			state.judgement[i] ^= 1
			if _, _, found := state.JudgementOf("b"); found {
				t.Fatalf("a judgement with byte %d damaged was repeated", i)
			}
			state.judgement[i] ^= 1
		}
	})
}
