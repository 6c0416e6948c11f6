package store

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func sameAs[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEvidenceIsReadFromACursor(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, e := t.Context(), listed(t, s, "acme/a", "https://a.example/")[0]
		for _, at := range []time.Time{epoch, epoch, epoch.Add(time.Hour)} {
			commit := sampleCommit(at, "[]")
			commit.State.Revision, commit.Events = "2025-11-25", []Event{{Kind: "payee_changed", At: at, RunID: commit.Run.ID}}
			noError(t, s.Runs.Commit(ctx, must(s.Schedule.TakeLease(ctx, e.ID, at, at))(t), commit, Cooldown{}, at))
		}
		first := must(s.Runs.After(ctx, e.ID, RunCursor{}, epoch.Add(time.Hour), 1))(t)[0]
		cooldown := must(s.Runs.After(ctx, e.ID, RunCursor{first.ObservedAt, first.Seq}, epoch.Add(time.Minute), 10))(t)
		if len(cooldown) != 1 || cooldown[0].Seq != first.Seq+1 || cooldown[0].Payload == nil {
			t.Fatalf("after the first of two runs in one millisecond: %+v", cooldown)
		}
		newest := must(s.Events.Page(ctx, EventPage{Limit: 3}))(t)
		sameAs(t, []Event{{ID: newest[1].ID, Kind: "payee_changed", At: epoch, RunID: cooldown[0].ID}}, must(s.Events.After(ctx, e.ID, newest[2].ID, 1))(t))

		today := DayOf(epoch)
		counts := must(s.Scores.CountRevisions(ctx, today))(t)
		noError(t, s.Scores.PutRevisions(ctx, today, []RevisionCount{{Revision: "2024-11-05", Endpoints: 9}}))
		noError(t, s.Scores.PutRevisions(ctx, today, counts))
		sameAs(t, []RevisionCount{{today, "2025-11-25", 1}}, must(s.Scores.RevisionsBetween(ctx, today-1, today))(t))

		signed := Action{At: epoch, PayloadType: "type", Payload: []byte("{}"), KeyID: "key", Signature: []byte{1}}
		corrections := []Correction{{ListingID: 1, EndpointID: e.ID, RunID: first.ID, Signed: signed}, {ListingID: 1, Signed: signed}}
		corrections[1].ID = must(s.Corrections.Add(ctx, corrections[1]))(t)
		corrections[0].ID = must(s.Corrections.Add(ctx, corrections[0]))(t)
		if _, err := s.Corrections.Add(ctx, Correction{ListingID: 404, Signed: signed}); err == nil || must(s.Log.Queued(ctx))(t) != 5 {
			t.Errorf("a correction that failed (%v) must queue no leaf", err)
		}
		sameAs(t, corrections, must(s.Corrections.Of(ctx, 1, 0))(t))
		sameAs(t, corrections[:1], must(s.Corrections.Of(ctx, 7, e.ID))(t))
		sameAs(t, corrections[1:], must(s.Corrections.Page(ctx, corrections[0].ID, 5))(t))
	})
}

func TestDailyScoresStayAndListsMove(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, today := t.Context(), DayOf(epoch)
		e := listed(t, s, "acme/a", "https://a.example/")[0]
		listed(t, s, "acme/b")
		early, late, other := DayScore{1, today, 700, "B", 0, epoch}, DayScore{1, today, 399, "E", 0, time.Time{}}, DayScore{2, today, 80, "", 2, time.Time{}}
		for _, d := range []DayScore{early, late} {
			noError(t, s.Scores.Put(ctx, ScoreBatch{
				Tallies: []EncodedTally{{e.ID, []byte(d.Grade)}}, Daily: []ModelScore{{d, "m"}}, Ranked: []int64{1, 2},
				Placings: []Placing{{d, "list", d.Score}, {other, "list", 500}},
			}))
			noError(t, s.Scores.PutCoverage(ctx, Coverage{"m", today, d.Score, 1000}))
			noError(t, s.Scores.Put(ctx, ScoreBatch{Records: []ScoreRecord{{"kind", "a\x00", []byte(d.Grade)}, {"kind", "B", []byte("b")}}}))
		}
		sameAs(t, []DayScore{early}, must(s.Scores.Days(ctx, 1, "m", today, today))(t))
		sameAs(t, nil, must(s.Scores.Days(ctx, 1, "m", 0, today-1))(t))
		sameAs(t, nil, must(s.Scores.Days(ctx, 1, "next version", today, today))(t))
		sameAs(t, []Placing{{other, "list", 500}, {late, "list", 399}}, must(s.Scores.Placings(ctx, "list", 0, 5))(t))
		sameAs(t, []Placing{{late, "list", 399}}, must(s.Scores.Placings(ctx, "list", 1, 5))(t))
		sameAs(t, 1, must(s.Scores.CountAbove(ctx, "list", 399))(t))
		sameAs(t, []Coverage{{"m", today, 399, 1000}}, must(s.Scores.CoverageBetween(ctx, "m", today, today))(t))
		sameAs(t, "E", string(must(s.Scores.Tally(ctx, e.ID))(t)))
		sameAs(t, []ScoreRecord{must(s.Scores.Record(ctx, "kind", "a\x00"))(t)}, must(s.Scores.Records(ctx, "kind", "B", 5))(t))
		if _, err := s.Scores.Record(ctx, "other", "B"); !errors.Is(err, ErrNotFound) {
			t.Error(err)
		}
	})
}
