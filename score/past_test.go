package score

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

func (r *rig) cardOn(ref string, day store.Day) (*Answer, error) {
	return r.LookupAt(r.t.Context(), report.New(r.Ledger, report.People), Query{Target: ref}, day)
}

func TestEveryDaysScoreIsComputedAgainAsItWas(t *testing.T) {
	const shop = "acme/shop"
	r, ctx := newRig(t), t.Context()
	details := store.Details{Packages: []store.Package{{Registry: "npm", Identifier: "@acme/tides"}}}
	server, seller := r.register(tides, details), testbed.NewSeller(t)
	must(track.Track(ctx, r.Store, track.Request{URL: seller.Sell("/a", testbed.Offer{}), Name: shop, X402: true}, r.Now()))
	lookUp := func(idle, dependents int) {
		r.enrich(map[string]int{"acme/tides": idle}, map[string]testbed.DepsDevPackage{"npm/@acme/tides": {Dependents: dependents}})
	}
	scan := func(block, units int64) {
		window := store.BlockRange{From: store.Block{Number: 1, Time: r.Now().Add(-30 * day)}, To: store.Block{Number: block, Time: r.Now()}}
		payee := must(r.Store.Inflows.BeginScan(ctx, window))[0].Address
		testbed.Check(r.Store.Inflows.SaveScan(ctx, []string{payee}, window, []store.Transfer{{Transaction: "t", Block: block, Payer: "p", Payee: payee, Units: units}}, nil))
	}
	var stray string
	// Each happens after the day's score, and so must first show in the next day's.
	happenings := map[int]func(){
		2: func() { lookUp(1, 0) },
		7: func() { scan(10, 5e6) },
		8: func() {
			server.SetTools(strings.Replace(testbed.TwoTools, "list_harbours", "list_ports", 1))
			r.Run(tides)
		},
		9:  func() { server.SetMode(testbed.Down); stray = r.Run(tides); server.SetMode(testbed.Modern) },
		10: func() { lookUp(400, 0); scan(20, 9e8) },
		11: func() { r.exclude(tides, stray); seller.Sell("/a", testbed.Offer{PayTo: testbed.PayeeB}); r.Run(shop) },
		12: func() {
			details.WebsiteURL = "https://acme.example"
			r.Put(store.Listing{Ref: tides, Source: store.SourceRegistry, Details: details}, r.Endpoint(tides).URL)
		},
		17: func() { lookUp(400, 7) },
		18: func() { r.SetStatus(tides, store.Deprecated) },
		19: func() { r.register(tides, details) },
	}
	type occasion struct {
		ref string
		day store.Day
	}
	cards := map[occasion]Card{}
	for i := range 21 {
		r.days(1, tides, shop)
		r.refresh()
		for _, ref := range []string{tides, shop} {
			cards[occasion{ref, store.DayOf(r.Now())}] = r.card(ref)
		}
		if happen := happenings[i]; happen != nil {
			r.Pass(time.Minute)
			happen()
			r.refresh()
		}
	}
	r.SetStatus(tides, store.Deleted)
	r.Pass(200 * day)
	r.refresh()

	grades, trusts := map[string]bool{}, map[string]bool{}
	for at, want := range cards {
		got := must(r.cardOn(at.ref, at.day))
		if want.gradeScored() {
			grades[want.Grade.Label()] = true
			if diff := cmp.Diff(want.Grade, got.Grade, cmpopts.IgnoreFields(Grade{}, "Replayed", "Unknown")); diff != "" ||
				got.Grade.Replayed.Recorded.Score != *want.Grade.Score || len(got.Corrections) != len(want.Corrections) {
				t.Errorf("the grade of %v: %s", at, diff)
			}
		} else if got.gradeScored() {
			t.Errorf("%v had no grade, and now has %s", at, got.Grade.Label())
		}
		if want.trustScored() {
			trusts[want.Trust.Label] = true
			if diff := cmp.Diff(want.Trust, got.Trust, cmpopts.IgnoreFields(Trust{}, "Replayed")); diff != "" {
				t.Errorf("the trust of %v: %s", at, diff)
			}
		}
	}
	if len(grades) < 15 || len(trusts) < 4 {
		t.Errorf("the story has too little in it: %v, %v", grades, trusts)
	}
}

func TestADayThatNoPassKept(t *testing.T) {
	r := newRig(t)
	r.register(tides, store.Details{})
	r.days(8, tides)
	then, want := store.DayOf(r.Now()), r.card(tides).Grade
	r.days(3, tides)
	if got := must(r.cardOn(tides, then)).Grade; !cmp.Equal(got.GradeResult, want.GradeResult) || got.Replayed.Recorded != nil {
		t.Errorf("while the listing is as it was: %+v", got)
	}
	r.SetStatus(tides, store.Deleted)
	if _, err := r.cardOn(tides, then); !errors.Is(err, errNotKept) {
		t.Errorf("after it has changed: %v", err)
	}
	for day, want := range map[store.Day]string{then - 9: "nothing was known", then + 4: "has not come"} {
		if _, err := r.cardOn(tides, day); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", day, err)
		}
	}
}
