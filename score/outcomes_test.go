package score

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score/backtest"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/fsck"
	"github.com/mcplookout/lookout/watch/track"
)

// play lists the refs that are new, and lives a day with a pass for each letter of their stories: an
// outcome, or . for no run, e for a silence that is excluded, x for delisted, u for untracked, o for opted out and m for moved.
func (r *rig) play(stories map[string]string) {
	days := 0
	for ref, story := range stories {
		if _, err := r.Store.Listings.ByRef(r.t.Context(), ref); err != nil {
			listing := store.Listing{Ref: ref}
			if strings.Contains(story, "o") { // an opt-out does not end the operator's watch
				listing.Source = store.SourceRegistry
			}
			r.Put(listing, "https://"+strings.ReplaceAll(ref, "/", ".")+".example/")
		}
		days = max(days, len(story))
	}
	for i := range days {
		for ref, story := range stories {
			switch letter := (story + strings.Repeat(".", days))[i]; letter {
			case '.':
			case 'e':
				r.exclude(ref, r.Invent(r.Endpoint(ref).ID, store.Silent, nil))
			case 'x':
				r.SetStatus(ref, store.Deleted)
			case 'u':
				testbed.Check(track.Untrack(r.t.Context(), r.Store, r.listing(ref), r.Now()))
			case 'o':
				r.Choose(ref, true, 0)
			case 'm':
				r.Put(r.listing(ref), "https://elsewhere.example/")
			default:
				r.Invent(r.Endpoint(ref).ID, store.Outcome(letter), nil)
			}
		}
		r.refresh()
		r.Pass(day)
	}
}

func TestWhatFollowedAGrade(t *testing.T) {
	r, graded := newRig(t), "QQQQQQQ"
	r.play(map[string]string{
		"a/steady": graded + "QQQQQQQQQQ", "a/dies": graded + "QQQSRSRSRS", "a/delisted": graded + "QQQQQQQQx", "a/moves": graded + "QmQQQQQQQQ",
		"a/untracked": graded + "QQQSSu", "a/opts-out": graded + "QQQQQo", "a/refused": graded + "QQQ-------", "a/corrected": graded + "QQQ...eeee",
		"a/young": "........" + graded + "QQ",
	})
	sample := must(r.Follow(t.Context(), 10))
	failed := map[string]bool{}
	for _, row := range sample.Rows {
		failed[row.Ref] = row.Failed
	}
	if diff := cmp.Diff(map[string]bool{"a/steady": false, "a/moves": false, "a/dies": true, "a/delisted": true}, failed); diff != "" ||
		len(sample.Rows) != 4 || sample.LeftOut != (backtest.LeftOut{StoppedWatching: 2, NotSeen: 2}) {
		t.Errorf("%s%+v", diff, sample)
	}
}

func TestAnAddressCountsOnlyWhileTheListingNamesIt(t *testing.T) {
	r := newRig(t)
	const gateway, dead = "https://gateway.example/", "https://dead.example/"
	live := func(days int, addresses map[string]string) {
		for ref, address := range addresses {
			r.Put(store.Listing{Ref: ref}, address)
		}
		for range days {
			r.Invent(r.Endpoint("a/stays").ID, store.Qualified, nil)
			r.Invent(r.Endpoint("a/dead").ID, store.Responded, nil)
			r.refresh()
			r.Pass(day)
		}
	}
	r.Put(store.Listing{Ref: "a/has-a-spare"}, dead, "https://spare.example/")
	live(8, map[string]string{"a/stays": gateway, "a/leaves": gateway, "a/dead": dead, "a/joins-later": dead})
	live(5, map[string]string{"a/leaves": dead})
	for _, outcome := range []store.Outcome{store.Qualified, store.Silent} { // between two passes
		r.Invent(must(r.Store.Endpoints.OfListing(t.Context(), r.listing("a/has-a-spare").ID))[1].ID, outcome, nil)
		r.Pass(time.Minute)
	}
	live(4, nil)
	live(1, map[string]string{"a/joins-later": gateway})
	got := map[string]string{}
	for _, row := range must(r.Follow(t.Context(), 10)).Rows {
		got[row.Ref] = fmt.Sprint("uptime ", *row.Uptime, ", failed ", row.Failed)
	}
	if diff := cmp.Diff(map[string]string{
		"a/stays": "uptime 1, failed false", "a/leaves": "uptime 1, failed true",
		"a/dead": "uptime 0, failed true", "a/joins-later": "uptime 0, failed true", "a/has-a-spare": "uptime 0, failed false",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestADelistedHostWithTwoNamesFailsOnce(t *testing.T) {
	r := newRig(t)
	const origin, listed = "https://pay.example/", "x402/pay.example"
	r.Put(store.Listing{Ref: "acme/pay", Kind: store.X402}, origin)
	r.Put(store.Listing{Ref: listed, Kind: store.X402, Source: store.SourceBazaar}, origin)
	r.play(map[string]string{listed: "QQQQQQQ" + "QQQQQQQQQx"})
	for _, story := range []string{"..", "u."} {
		r.play(map[string]string{"acme/pay": story})
		sample, cohort := must(r.Follow(t.Context(), 10)), must(r.Cohorts(t.Context())).Cohorts[0]
		if rows := sample.Rows; len(rows) != 1 || rows[0].Ref != listed || !rows[0].Failed || sample.LeftOut != (backtest.LeftOut{}) || cohort.Members != 1 || cohort.Failed != 1 {
			t.Errorf("after %q: %+v, %+v", story, sample, cohort)
		}
	}
}

func TestEachQuarterHasOneSignedBacktest(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	publish := func() Published {
		testbed.Check(r.PublishBacktest(ctx, r.Ledger))
		return must(r.Backtest(ctx, r.Ledger, ""))
	}
	r.play(map[string]string{"a/steady": "QQQQQQQ", "a/shaky": "QSQSQSQ"})
	if p := publish(); p.Backtest != nil || p.Envelope != nil || !strings.Contains(p.Missing, "2026-12-07") {
		t.Fatalf("with a week of history: %+v", p)
	}
	r.Pass(88 * day)
	r.play(map[string]string{"a/steady": "QQ", "a/shaky": "SS"})
	before := r.card("a/steady").Grade.GradeResult
	first := publish()
	document := must(r.Ledger.Ring.Document())
	statement := must(attest.Verify(*first.Envelope, document))
	must(first.Proof.Verify(statement, document))
	if b := first.Backtest; b.Quarter != "2026-Q4" || b.N != 2 || *b.AUC != 1 || b.Caution == "" || strings.Contains(string(statement.Payload), "a/") {
		t.Errorf("%s", statement.Payload)
	}
	if err := testbed.ValidateClosed(sign.Schema(statement.Type), statement.Payload); err != nil {
		t.Error(err)
	}
	grade := must(r.Lookup(ctx, report.New(r.Ledger, report.Agents), Query{Target: "a/steady"})).Grade
	if b := grade.Backtest; !cmp.Equal(grade.GradeResult, before) || b == nil || b.Grade != grade.Grade || b.N != 1 || b.Failed != 0 {
		t.Errorf("%+v, %+v", grade, b)
	}

	if r.Pass(20 * day); len(publish().Quarters) != 1 {
		t.Error("a quarter has a second backtest")
	}
	if r.Pass(10 * day); !cmp.Equal(publish().Quarters, []string{"2027-Q1", "2026-Q4"}) || !cmp.Equal(must(r.Backtest(ctx, r.Ledger, "2026-Q4")).Envelope, first.Envelope) {
		t.Error("the next quarter's is not beside the first")
	}
	for _, problem := range must(fsck.Run(ctx, r.Store, r.Ledger.Ring, func(int64, int64) {})).Problems {
		if problem.Kind != "run" && problem.Kind != "state" { // invented runs have no observation
			t.Errorf("%+v", problem)
		}
	}
}

func TestAListingsLife(t *testing.T) {
	r := newRig(t)
	for _, ref := range []string{"late/alive", "late/dead"} {
		r.Put(store.Listing{Ref: ref, Details: store.Details{PublishedAt: r.Now().Add(-100 * day)}}, "https://"+ref[5:]+".example/")
	}
	lives := map[string]*backtest.Life{
		"QQQQQQQQQQQQ": {Exit: 12},
		"QQQQQSSSSSSS": {Exit: 12},
		"QQSSSSSSSSSS": {Exit: 10, Failed: true},
		"RRRRRRRRRRRR": {Exit: 8, Failed: true},
		"QSSSSSSSSSSQ": {Exit: 12},
		"QQQSx":        {Exit: 5, Failed: true},
		"QQQu":         {Exit: 3},
		"QQo........x": {Exit: 2},
		"------":       nil,
	}
	stories, want := map[string]string{"late/alive": "QQQ", "late/dead": "SSSSSSSSSS"}, map[string]*backtest.Life{"late/alive": {Entry: 100, Exit: 103}, "late/dead": nil}
	for story, life := range lives {
		ref := fmt.Sprint("a/s", len(stories))
		stories[ref], want[ref] = story, life
	}
	r.play(stories)
	for ref := range stories {
		if got, member, err := r.lifeOf(t.Context(), r.listing(ref)); err != nil || !member || !cmp.Equal(got, want[ref]) {
			t.Errorf("%s: %+v, %v; want %+v", stories[ref], got, err, want[ref])
		}
	}
	var got []string
	for _, c := range must(r.Cohorts(t.Context())).Cohorts {
		got = append(got, fmt.Sprint(c.Month, " ", c.Members, c.Failed, c.LeftOut, c.From))
	}
	if diff := cmp.Diff([]string{"2026-05 1 0 1 100", "2026-09 8 3 1 0"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPlaceTakesThirtyMembers(t *testing.T) {
	r := newRig(t)
	stories := map[string]string{"a/gone": "Qx"}
	for i := range LeastMembers - 2 {
		stories[fmt.Sprint("a/s", i)] = "QQQ"
	}
	place := func() *Place {
		return must(r.Lookup(t.Context(), report.New(r.Ledger, report.Agents), Query{Target: "a/s0"})).Grade.Cohort
	}
	if r.play(stories); place() != nil {
		t.Errorf("among 29: %+v", place())
	}
	r.Pass(time.Hour)
	r.play(map[string]string{"a/last": "Q"})
	if diff := cmp.Diff(&Place{Month: "2026-09", Members: 30, Day: 3, Survival: 28.0 / 29, Outlasted: 1}, place(), cmp.Comparer(func(a, b float64) bool { return a-b < 1e-9 && b-a < 1e-9 })); diff != "" {
		t.Error(diff)
	}
}
