package score

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

func TestPruningMovesNoScore(t *testing.T) {
	const gated, shop = "com.acme/vault", "acme/shop"
	r, ctx := newRig(t), t.Context()
	server, vault, seller := r.register(tides, store.Details{}), r.register(gated, store.Details{}), testbed.NewSeller(t)
	vault.SetMode(testbed.AuthGated)
	must(track.Track(ctx, r.Store, track.Request{URL: seller.URL, Name: shop, X402: true}, r.Now()))
	first := store.DayOf(r.Now()) + 1
	for i := range 18 {
		switch i {
		case 8:
			server.SetTools(strings.Replace(testbed.TwoTools, "list_harbours", "list_ports", 1))
			seller.Sell("/weather", testbed.Offer{PayTo: testbed.PayeeB})
		case 12:
			server.SetMode(testbed.Down)
		}
		r.days(1, tides, gated, shop)
		r.refresh()
	}
	// A past day is computed from the runs themselves, and not from a saved tally.
	everything := func() (all []any) {
		for _, ref := range []string{tides, gated, shop} {
			all = append(all, r.card(ref))
			for day := first; day <= store.DayOf(r.Now()); day++ {
				all = append(all, must(r.cardOn(ref, day)).Card)
			}
		}
		return append(all, must(r.Follow(ctx, 7)))
	}
	before := everything()
	if dropped, _, err := r.Ledger.Prune(ctx, r.Now()); err != nil || dropped.Runs < 40 {
		t.Fatalf("it pruned %+v: %v", dropped, err)
	}
	if diff := cmp.Diff(string(record("", "", before).Data), string(record("", "", everything()).Data)); diff != "" {
		t.Error(diff)
	}
	if run := must(r.Store.Runs.After(ctx, r.Endpoint(gated).ID, store.RunCursor{}, r.Now(), 1))[0]; run.Dropped != store.Pruned || !fetchedMetadata(run, false) {
		t.Errorf("a pruned run no longer shows its metadata: %s", run.Observation)
	}
}
