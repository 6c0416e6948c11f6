package score

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

const tides = "io.github.acme/tides"

func TestEvidenceOfAServer(t *testing.T) {
	r := newRig(t)
	details := store.Details{Repository: &store.Repository{URL: "https://github.com/acme/tides"}, PublishedAt: r.Now().AddDate(0, 0, -100)}
	server := r.register(tides, details)
	r.days(3, tides)
	server.SetInstructions("Ask for a harbour.") // two changes on one day count once
	r.Run(tides)
	server.SetInstructions("Ask for a port.")
	r.Run(tides)
	r.days(1, tides)
	update := store.ListingUpdate{Listing: r.listing(tides), URLs: []string{server.URL}, Events: []store.Event{{Kind: store.EventListingChanged, At: r.Now()}}}
	if err := r.Store.Listings.Put(t.Context(), r.Now(), update); err != nil {
		t.Fatal(err)
	}
	server.SetMode(testbed.Broken)
	r.days(1, tides)
	server.SetMode(testbed.AuthGated)
	r.days(1, tides)
	server.SetMode(testbed.Down)
	r.days(1, tides)
	r.Pass(day)
	r.RunAsVantageFault(tides)

	want := model.GradeEvidence{Model: model.GradeVersion, Kind: model.MCP, ArchiveDays: 7, Successful: 8, Measures: &model.Measures{
		EverQualified: true, Recent: "SQRQQQQQQ", SurvivalDays: 5, AgeDays: new(108.0), ChangeDays: 2, Identity: []string{"namespace", "docs", "artifact"},
	}}
	if diff := cmp.Diff(want, r.card(tides).Grade.Evidence); diff != "" {
		t.Error(diff)
	}
	// A name that the operator gave proves no namespace and has no age.
	if own := r.card("operator/" + tides); own.Trust != nil || own.Grade.Evidence.AgeDays != nil || !slices.Equal(own.Grade.Evidence.Identity, []string{"artifact"}) {
		t.Errorf("%+v", own.Grade.Evidence.Measures)
	}
	for _, c := range []struct{ pass, changes int }{{84, 2}, {1, 1}, {1, 0}} {
		r.Pass(time.Duration(c.pass) * day)
		if got := r.card(tides).Grade.Evidence.ChangeDays; got != c.changes {
			t.Errorf("on %s, %d days of change; want %d", r.Now(), got, c.changes)
		}
	}
}

func TestOptingOutMissesNoProbe(t *testing.T) {
	r := newRig(t)
	r.register(tides, store.Details{})
	r.days(7, tides)
	before := r.card(tides).Grade
	r.LeaveToTheRegistry(tides)
	r.Choose(tides, true, 0)
	r.Pass(40 * day)
	during := r.card(tides).Grade
	if diff := cmp.Diff(before.GradeResult, during.GradeResult); diff != "" || before.Stale || !during.Stale || !strings.Contains(fmt.Sprint(during.Notes), "opted out") {
		t.Errorf("%+v\n%s", during, diff)
	}
}

func TestDelistingCapsAndUntrackingDoesNot(t *testing.T) {
	r := newRig(t)
	r.register(tides, store.Details{})
	r.days(7, tides)
	for _, status := range []store.Status{store.Deleted, store.Gone} {
		r.Put(store.Listing{Ref: tides, Source: store.SourceRegistry, Status: status})
		if grade := r.card(tides).Grade; *grade.Score != 399 || grade.Caps[0].ID != "gone" {
			t.Errorf("%s: %+v", status, grade)
		}
	}
	r.Put(store.Listing{Ref: "operator/" + tides, Status: store.Untracked})
	if grade := r.card("operator/" + tides).Grade; len(grade.Caps) != 0 {
		t.Errorf("untracked: %+v", grade)
	}
}

func TestASpareEndpointCapsNothing(t *testing.T) {
	r := newRig(t)
	retired, live := r.register("io.github.acme/old", store.Details{}), r.register("io.github.acme/new", store.Details{})
	retired.SetMode(testbed.Down)
	r.days(7, "io.github.acme/old", "io.github.acme/new")
	r.Put(store.Listing{Ref: tides, Source: store.SourceRegistry}, retired.URL, live.URL)
	if grade := r.card(tides).Grade; grade.Endpoint != live.URL || grade.Evidence.Recent != "QQQQQQQ" || len(grade.Notes) != 1 {
		t.Errorf("%+v", grade)
	}
	answer := must(r.Lookup(t.Context(), report.New(r.Ledger, report.Agents), Query{Target: retired.URL}))
	if answer.Grade.Endpoint != retired.URL || answer.Grade.Grade != model.NotRated {
		t.Errorf("asked by its URL: %+v", answer.Grade)
	}
}

func TestAHostsDomainAndManifest(t *testing.T) {
	r := newRig(t)
	summary := &store.HostSummary{Manifest: x402.ManifestWellFormed, ManifestListsResource: true, Website: "https://acme.com/", TLS: &observation.TLS{}}
	for _, host := range []string{"pay.acme.com", "acme.vercel.app"} {
		r.Put(store.Listing{Ref: "x402/" + host, Kind: store.X402, Source: store.SourceBazaar}, "https://"+host+"/")
		r.invent("x402/"+host, "QQQ-QQQQ", summary)
	}
	if grade := r.card("x402/pay.acme.com").Grade; grade.Evidence.AgeDays != nil || !strings.Contains(fmt.Sprint(grade.Unknown), "--enrich") ||
		!slices.Equal(grade.Evidence.Unobserved, []string{model.UnobservedAge}) {
		t.Errorf("before enrichment: %+v", grade)
	}
	r.enrich(nil, nil)
	if e := r.card("x402/pay.acme.com").Grade.Evidence; *e.AgeDays != 259 || e.SharedPlatform || len(e.Identity) != 4 || e.ArchiveDays != 7 {
		t.Errorf("on its own domain: %+v", e.Measures)
	}
	if e := r.card("x402/acme.vercel.app").Grade.Evidence; e.AgeDays != nil || !e.SharedPlatform || slices.Contains(e.Identity, model.SignalDomain) {
		t.Errorf("on a platform: %+v", e.Measures)
	}
	r.Pass(200 * day)
	if e := r.card("x402/pay.acme.com").Grade.Evidence; e.AgeDays == nil || *e.AgeDays != 459 || e.Unobserved != nil {
		t.Errorf("long after the last lookup: %+v", e.Measures)
	}
}

func TestInflowIsUnknownUntilScanned(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for _, ref := range []string{"acme/one", "acme/two"} {
		must(track.Track(ctx, r.Store, track.Request{URL: testbed.NewSeller(t).URL, Name: ref, X402: true}, r.Now()))
	}
	unscanned := func(grade *Grade) bool {
		return grade.Evidence.InflowUSDC == 0 && grade.AtMost != nil && strings.Contains(fmt.Sprint(grade.Notes), "could score from") &&
			strings.Contains(fmt.Sprint(grade.Unknown), "--base-rpc")
	}
	r.days(7, "acme/one")
	if grade := r.card("acme/one").Grade; !unscanned(grade) || !grade.Evidence.TermsValid || grade.Evidence.WalletShared {
		t.Errorf("before a scan: %+v", grade)
	}

	r.Run("acme/two")
	window := store.BlockRange{From: store.Block{Number: 1, Time: r.Now().Add(-30 * day)}, To: store.Block{Number: 90, Time: r.Now()}}
	payee := must(r.Store.Inflows.BeginScan(ctx, window))[0].Address
	window.From.Number = 50
	err := r.Store.Inflows.SaveScan(ctx, []string{payee}, window, []store.Transfer{
		{Transaction: "a", Block: 60, Payer: "p", Payee: payee, Units: 1_500_000}, {Transaction: "b", Block: 70, Payer: "q", Payee: payee, Units: 500_000},
	}, nil)
	grade := r.card("acme/one").Grade
	if e := grade.Evidence; err != nil || e.InflowUSDC != 2 || e.Payers != 2 || e.TopPayerShare != 0.75 || !e.WalletShared {
		t.Errorf("%v, %+v", err, e.Measures)
	}
	if records := fmt.Sprint(grade.Records); !strings.Contains(records, "blocks 50 to 90") || !strings.Contains(records, "not scanned yet") {
		t.Errorf("the range is not disclosed: %s", records)
	}
	if parsed := must(model.ParseEvidence(must(json.Marshal(grade)))); grade.AtMost == nil || !cmp.Equal(model.Grade(*parsed.Grade), grade.GradeResult) {
		t.Errorf("a partial scan: %+v", grade)
	}
	window.From.Number = 1
	if err := r.Store.Inflows.SaveScan(ctx, []string{payee}, window, nil, nil); err != nil {
		t.Fatal(err)
	}
	window.To = store.Block{Number: 95, Time: r.Now().Add(5 * time.Minute)}
	must(r.Store.Inflows.BeginScan(ctx, window))
	if grade := r.card("acme/one").Grade; grade.Evidence.Unobserved != nil || grade.AtMost != nil {
		t.Errorf("a whole scan, while the next is under way: %+v", grade.Evidence.Measures)
	}
	if r.Pass(31 * day); !unscanned(r.card("acme/one").Grade) {
		t.Error("a scan from before the window still counts")
	}
}

func TestTermsThatWeCouldNotReadAreMarked(t *testing.T) {
	challenge := func(header, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if header != "" {
				w.Header().Set("PAYMENT-REQUIRED", header)
			}
			w.WriteHeader(http.StatusPaymentRequired)
			_, _ = io.WriteString(w, body)
		}
	}
	empty, down := challenge("", "{}"), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, beyond := range map[string]http.HandlerFunc{
		"entries": challenge("", `{"x402Version":1,"accepts":[`+strings.Repeat("{},", 64)+`{}]}`),
		"nesting": challenge("", `{"x402Version":1,"accepts":`+strings.Repeat("[", 200)+strings.Repeat("]", 200)+`}`),
		"body":    challenge("", `{"x402Version":1,"error":"`+strings.Repeat("x", 300<<10)+`"}`),
		"headers": challenge(strings.Repeat("x", 300<<10), ""),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var answer atomic.Pointer[http.HandlerFunc]
			host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { (*answer.Load())(w, request) }))
			defer host.Close()
			must(track.Track(t.Context(), r.Store, track.Request{URL: host.URL + "/paid", Name: "acme/paid", X402: true}, r.Now()))
			for i, step := range []struct {
				answer http.HandlerFunc
				days   int
				marked bool
			}{{empty, 7, false}, {beyond, 1, true}, {down, 1, true}, {empty, 1, false}} {
				answer.Store(&step.answer)
				r.days(step.days, "acme/paid")
				grade := r.card("acme/paid").Grade
				if e := grade.Evidence; e.TermsValid || slices.Contains(e.Unobserved, model.UnobservedTerms) != step.marked || (grade.AtMost != nil) != step.marked ||
					!cmp.Equal(model.Grade(*must(model.ParseEvidence(must(json.Marshal(grade)))).Grade), grade.GradeResult) {
					t.Errorf("step %d: at most %v with %+v", i, grade.AtMost, e.Measures)
				}
			}
		})
	}
}

func TestAManifestThatWeCouldNotReadIsMarked(t *testing.T) {
	for name, beyond := range map[string]string{
		"bytes":   `{"resources":[],"about":"` + strings.Repeat("x", 4<<20) + `"}`,
		"values":  `{"resources":[` + strings.Repeat("0,", 250_000) + `0]}`,
		"nesting": `{"resources":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`,
	} {
		t.Run(name, func(t *testing.T) {
			r, seller := newRig(t), testbed.NewSeller(t)
			must(track.Track(t.Context(), r.Store, track.Request{URL: seller.URL, Name: "acme/paid", X402: true}, r.Now()))
			// Once we have read that there is none, that finding stands.
			for i, step := range []struct {
				manifest string
				days     int
				marked   bool
			}{{beyond, 7, true}, {"", 1, false}, {beyond, 1, false}} {
				seller.SetManifest(step.manifest)
				r.days(step.days, "acme/paid")
				grade := r.card("acme/paid").Grade
				if slices.Contains(grade.Evidence.Unobserved, model.UnobservedManifest) != step.marked ||
					strings.Contains(fmt.Sprint(grade.Unknown), "/.well-known/x402") != step.marked ||
					!cmp.Equal(model.Grade(*must(model.ParseEvidence(must(json.Marshal(grade)))).Grade), grade.GradeResult) {
					t.Errorf("step %d: %+v, and unknown: %v", i, grade.Evidence.Measures, grade.Unknown)
				}
			}
		})
	}
}

// Whatever happened, and wherever the tally was saved, the answer is that of reading all history,
// recomputes from its evidence, and below the floor is on no list and has no past.
func TestAnyHistory(t *testing.T) {
	r, listings := newRig(t), 0
	rapid.Check(t, func(rt *rapid.T) {
		listings++
		ref := fmt.Sprint("acme/n", listings)
		r.Put(store.Listing{Ref: ref}, fmt.Sprintf("https://n%d.example/", listings))
		var batch store.ScoreBatch
		all := ""
		for _, letters := range rapid.SliceOfN(rapid.StringOfN(rapid.SampledFrom([]rune("QRS-")), 1, 6, -1), 1, 3).Draw(rt, "between passes") {
			batch = store.ScoreBatch{}
			must(r.addToBatch(t.Context(), &batch, r.listing(ref)))
			if err := r.Store.Scores.Put(t.Context(), batch); err != nil {
				rt.Fatal(err)
			}
			r.invent(ref, letters, nil)
			all += strings.ReplaceAll(letters, "-", "")
		}

		card := r.card(ref)
		newestFirst := []byte(all)
		slices.Reverse(newestFirst)
		e := card.Grade.Evidence
		if e.ArchiveDays != len(all) || e.Successful != len(all)-strings.Count(all, "S") || e.ClearsFloor() && e.Recent != string(newestFirst) {
			rt.Fatalf("%s gave %+v %+v", all, e, e.Measures)
		}
		parsed := must(model.ParseEvidence(must(json.Marshal(card))))
		if diff := cmp.Diff(card.Grade.GradeResult, model.Grade(*parsed.Grade)); diff != "" {
			rt.Fatal(diff)
		}
		if !e.ClearsFloor() && (e.Measures != nil || card.Grade.Records != nil || card.Grade.Unknown != nil || batch.Daily != nil || batch.Placings != nil) {
			rt.Fatalf("below the floor: %+v, %+v", card.Grade, batch)
		}
	})
}

func TestAReaderSavesALongFoldForTheNext(t *testing.T) {
	r := newRig(t)
	r.Put(store.Listing{Ref: tides}, "https://tides.example/")
	r.invent(tides, strings.Repeat("Q", foldPage+1), nil)
	first := r.card(tides)
	r.invent(tides, "S", nil)
	sub := must(r.gather(t.Context(), r.listing(tides), []store.Endpoint{r.Endpoint(tides)}))
	if first.Grade.Evidence.ArchiveDays != foldPage+1 || sub.folded != 1 || sub.tally.Recent != "S"+strings.Repeat("Q", 59) {
		t.Errorf("%d runs were read again: %+v", sub.folded, sub.tally)
	}

	r.Pass(-100 * day) // the clock had been running ahead
	if days := r.card(tides).Grade.Evidence.ArchiveDays; days != foldPage+2-100 {
		t.Errorf("%d archive days after the clock was set back", days)
	}
}

func TestOnlyARunThatSawTheCertificateMovesTheDomainSignal(t *testing.T) {
	sub := &subject{endpoint: &store.Endpoint{URL: "https://mcp.acme.com/"}}
	for i, step := range []struct {
		outcome store.Outcome
		state   check.State
		want    bool
	}{{store.Qualified, check.Verified, true}, {store.Silent, check.Unverified, true}, {store.Silent, check.Failed, false}, {store.Responded, check.Verified, true}} {
		payload := must(json.Marshal(attest.Run{Checks: []attest.Check{{ID: string(check.TLSCertificate), State: string(step.state)}}}))
		err := sub.tally.addRun(store.MCP, store.Run{RunHead: store.RunHead{Outcome: step.outcome, KeyID: "key"}, Payload: payload}, false)
		var m model.Measures
		if measureServer(sub, &m, &enrich.Provenance{}); err != nil || slices.Contains(m.Identity, model.SignalDomain) != step.want {
			t.Errorf("after run %d: %v, %v", i, m.Identity, err)
		}
	}
}
