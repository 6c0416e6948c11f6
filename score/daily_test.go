package score

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func (r *rig) wantRanking(list List, offset int, want ...string) {
	r.t.Helper()
	ranking := must(r.Ranking(r.t.Context(), list, offset, 10))
	var got []string
	for _, e := range ranking.Entries {
		got = append(got, fmt.Sprint(e.Rank, " ", e.Ref, " ", e.Label))
	}
	if diff := cmp.Diff(want, got); diff != "" || ranking.Total != offset+len(want) || (ranking.Empty == "") != (len(want) > 0) {
		r.t.Errorf("the %s list of %d (%s): %s", list, ranking.Total, ranking.Empty, diff)
	}
}

func (r *rig) history(ref string) History {
	return must(r.History(r.t.Context(), r.listing(ref).ID, r.card(ref), 365))
}

func TestListsHistoryAndCoverage(t *testing.T) {
	r := newRig(t)
	refs := []string{"acme/a", "acme/b", "acme/c", "lookout/self"}
	var servers []*testbed.Server
	for _, ref := range refs {
		servers = append(servers, testbed.NewServer(t))
		source := map[bool]store.Source{true: store.SourceSelf}[ref == "lookout/self"]
		r.Put(store.Listing{Ref: ref, Source: source}, servers[len(servers)-1].URL)
	}
	r.Put(store.Listing{Ref: "acme/unseen"}, "https://unseen.example/")
	r.days(6, refs...)
	r.refresh()
	r.wantRanking(ListMCP, 0)

	servers[0].SetMode(testbed.Broken)
	r.days(1, refs...)
	r.refresh()
	r.wantRanking(ListMCP, 0, "1 acme/b C · 641", "1 acme/c C · 641", "3 acme/a C · 565")
	r.wantRanking(ListMCP, 1, "1 acme/c C · 641", "3 acme/a C · 565")
	r.wantRanking(ListX402, 0)

	// The list follows a later pass of the day, and the day's record does not.
	r.Run("acme/a")
	r.refresh()
	r.wantRanking(ListMCP, 2, "3 acme/a E · 399")
	r.days(1, refs...)
	r.refresh()
	want := []Point{{Day: "2026-09-08", Score: 565, Grade: "C", Label: "C · 565"}, {Day: "2026-09-09", Score: 399, Grade: "E", Label: "E · 399"}}
	if diff := cmp.Diff(want, r.history("acme/a").Grade); diff != "" {
		t.Error(diff)
	}
	coverage := []CoveragePoint{{"2026-09-07", 0, 4, 0}, {"2026-09-08", 3, 4, 0.75}, {"2026-09-09", 3, 4, 0.75}}
	if diff := cmp.Diff(coverage, must(r.Coverage(t.Context(), 3)).Grade); diff != "" {
		t.Error(diff)
	}

	// At a new address it is below the floor again, and shows no number even before the next pass.
	r.Put(store.Listing{Ref: "acme/a"}, "https://moved.example/")
	r.wantRanking(ListMCP, 0, "1 acme/b C · 644", "1 acme/c C · 644")
	if history := r.history("acme/a"); len(history.Grade) != 0 {
		t.Errorf("%+v", history)
	}
}

func TestTheTrustListPutsProvisionalScoresLast(t *testing.T) {
	r := newRig(t)
	r.register("io.github.acme/deep", store.Details{})
	r.register("io.github.acme/shallow", store.Details{})
	r.register("io.github.eve/copy", store.Details{Repository: &store.Repository{URL: "github.com/acme/deep"}})
	r.Put(store.Listing{Ref: "io.github.acme/package", Source: store.SourceRegistry})
	r.days(1, "io.github.acme/deep", "io.github.acme/deep", "io.github.acme/shallow", "io.github.eve/copy", "io.github.eve/copy")
	r.refresh()
	r.wantRanking(ListTrust, 0)

	r.enrich(map[string]int{"acme/deep": 200, "acme/shallow": 1, "acme/package": 1}, nil)
	if pass := r.covered(); pass.Trust[0] != (CoveragePoint{"2026-09-02", 2, 4, 0.5}) {
		t.Errorf("%+v", pass)
	}
	r.wantRanking(ListTrust, 0, "1 io.github.acme/deep 57 · depth 3/5", "2 io.github.acme/shallow 100 · depth 2/5")
	if history := r.history("io.github.acme/shallow").Trust; len(history) != 1 || !history[0].Provisional {
		t.Errorf("%+v", history)
	}
	if card := r.card("io.github.acme/package"); card.Grade != nil || strings.Join(card.Trust.Missing, "") != "one dimension besides liveness" {
		t.Errorf("a package alone: %+v", card.Trust)
	}
}

func TestOneDamagedHistoryStopsNoOther(t *testing.T) {
	r := newRig(t)
	r.Watch("acme/a", testbed.TwoTools)
	r.Watch("acme/b", testbed.TwoTools)
	r.days(6, "acme/a", "acme/b")
	r.refresh()
	r.Run("acme/a")
	r.execute(`UPDATE runs SET record = x'ff' WHERE id = (SELECT max(id) FROM runs)`)
	if pass := r.refresh(); pass.Failed != 1 || !strings.Contains(pass.FirstFailure, "scoring acme/a") {
		t.Errorf("%+v", pass)
	}
	r.wantRanking(ListMCP, 0, "1 acme/b C · 641")
}

func TestAHostWithTwoNamesIsRankedOnce(t *testing.T) {
	r := newRig(t)
	const origin = "https://pay.example/"
	r.Put(store.Listing{Ref: "acme/pay", Kind: store.X402}, origin)
	r.invent("acme/pay", "QQQQQQQ", nil)
	for status, want := range map[store.Status]string{store.Active: "1 x402/pay.example D–C · 516–695", store.Gone: "1 acme/pay D–C · 516–695"} {
		r.Put(store.Listing{Ref: "x402/pay.example", Kind: store.X402, Source: store.SourceBazaar, Status: status}, origin)
		if pass := r.covered(); pass.Grade[0].Listings != 1 || len(r.history("acme/pay").Grade) != 1 {
			t.Errorf("%s: %+v", status, pass)
		}
		r.wantRanking(ListX402, 0, want)
	}
}
