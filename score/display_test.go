package score

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

func TestArtifactTakesMetadataThatWasFetched(t *testing.T) {
	r := newRig(t)
	server := r.register(tides, store.Details{})
	server.SetMode(testbed.AuthGated)
	// bare answers with a challenge that links nothing, and with this status under /.well-known/.
	bare := func(status int) {
		server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
			switch {
			case !strings.HasPrefix(request.HTTP.URL.Path, "/.well-known/"):
				w.Header().Set("WWW-Authenticate", "Bearer")
				w.WriteHeader(http.StatusUnauthorized)
			case status == http.StatusOK:
				return false
			default:
				w.WriteHeader(status)
			}
			return true
		})
	}
	bare(http.StatusNotFound)
	r.days(6, tides)
	for _, step := range []struct {
		status int
		earned bool
	}{{404, false}, {502, false}, {200, true}, {502, true}, {404, false}} {
		bare(step.status)
		r.days(1, tides)
		if identity := r.card(tides).Grade.Evidence.Identity; slices.Contains(identity, model.SignalArtifact) != step.earned {
			t.Errorf("%+v: %v", step, identity)
		}
	}
}

func (r *rig) seller(ref string) *testbed.Seller {
	seller := testbed.NewSeller(r.t)
	must(track.Track(r.t.Context(), r.Store, track.Request{URL: seller.URL, Name: ref, X402: true}, r.Now()))
	return seller
}

func TestAListSaysWhatItsScorecardsSay(t *testing.T) {
	r := newRig(t)
	first, second := r.seller("acme/first"), r.seller("acme/second")
	second.Sell("/weather", testbed.Offer{PayTo: "0x" + strings.Repeat("c", 40)})
	first.SetManifest(`{"resources":["/weather"],"website":"https://acme.example"}`)
	second.SetManifest(`{"resources":["/weather"]}`)
	r.days(7, "acme/first", "acme/second")
	r.refresh()
	label := func(ref string) string { return r.card(ref).Grade.Label() }
	if got := label("acme/first"); got != "C–B · 655–795" {
		t.Errorf("with its inflow unobserved it is %s", got)
	}
	r.wantRanking(ListX402, 0, "1 acme/first "+label("acme/first"), "2 acme/second "+label("acme/second"))

	first.Sell("/weather", testbed.Offer{Accepts: testbed.Entry("eip155:137", "5000000", testbed.PayeeB)})
	r.days(1, "acme/first")
	changed := r.Endpoint("acme/first").State.ObservedAt
	// The first page is filled from the second.
	if page := must(r.Ranking(t.Context(), ListX402, 0, 1)).Entries; len(page) != 1 || page[0].Ref != "acme/second" {
		t.Errorf("%+v", page)
	}
	r.wantRanking(ListX402, 0, "1 acme/second "+label("acme/second"), "2 acme/first D · 549")
	words := r.card("acme/first").Grade.Wording(r.Now())
	if !strings.HasSuffix(words.Caps[0], "seen on "+text.Moment(changed)+", so the cap lifts on "+text.Moment(changed.Add(60*day))+".") || words.Working[0].Value != "100.0 × 30% × 10 = 300.0" {
		t.Errorf("%+v", words)
	}

	r.Put(store.Listing{Ref: "acme/second", Kind: store.X402, Status: store.Untracked}, second.Origin)
	r.wantRanking(ListX402, 0, "1 acme/first D · 549")

	r.Pass(changed.Add(60*day).Sub(r.Now()) - 1e9)
	capped := r.card("acme/first").Grade.PayeeCap != nil
	if r.Pass(1e9); !capped || r.card("acme/first").Grade.PayeeCap != nil {
		t.Error("the cap does not lift when it says")
	}
}

func TestWithEveryRunExcludedThereIsNoGrade(t *testing.T) {
	r := newRig(t)
	r.register(tides, store.Details{})
	for range model.FloorDays {
		r.exclude(tides, r.days(1, tides))
	}
	r.refresh()
	grade := r.card(tides).Grade
	if words := grade.Wording(r.Now()); grade.Score != nil || words.Label != model.NotRated || words.Tags != nil || !strings.Contains(words.Notes[0], "no correction excludes") {
		t.Errorf("%+v", words)
	}
	r.wantRanking(ListMCP, 0)
	if r.days(1, tides); r.card(tides).Grade.Score == nil {
		t.Error("one more run gives no grade")
	}
}
