package record

import (
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// list puts a resource in a catalogue.
func (w *watch) list(origin string, request x402.Resource) {
	host := store.ListingUpdate{Listing: store.Listing{Ref: "x402/shop", Kind: store.X402, Source: store.SourceBazaar, Status: store.Active}, URLs: []string{origin}}
	w.check(w.log.Archive.Resources.PutListed(w.Context(), w.now, host, []store.Resource{{Request: request, Listing: &store.ResourceListing{}}}))
}

// cycle stores a run for which loopback is allowed, and expects its outcome and so many events.
func (w *watch) cycle(what string, outcome store.Outcome, events int) {
	w.Helper()
	w.now = w.now.Add(time.Hour)
	lease, err := w.log.Archive.Schedule.TakeLease(w.Context(), 1, w.now, w.now)
	w.check(err)
	allowed := probe.Options{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	rec, err := New(Options{Ledger: w.log, Now: w.clock, Probe: allowed}).Run(w.Context(), lease.Endpoint)
	w.check(err)
	w.check(w.log.Archive.Runs.Commit(w.Context(), lease, &rec.Commit, store.Cooldown{}, w.now))
	if rec.Run.Outcome != outcome || len(rec.Events) != events {
		w.Errorf("%s: the outcome is %s, with the events %+v", what, rec.Run.Outcome, rec.Events)
	}
}

func TestACataloguesNewExampleChangesNoTerms(t *testing.T) {
	w, seller := watchSeller(t)
	seller.Sell("/shops/a", testbed.Offer{})
	seller.Sell("/shops/b", testbed.Offer{PayTo: testbed.PayeeB, Amount: "5"})
	listWith := func(shop string) {
		w.list(seller.Origin, x402.Resource{URL: seller.Origin + "/shops/:id", Method: "GET", Path: map[string]string{"id": shop}})
	}
	listWith("a")
	w.cycle("first seen", store.Qualified, 0)
	listWith("b")
	w.cycle("another example", store.Qualified, 0)
	seller.Sell("/shops/a", testbed.Offer{Amount: "7"})
	w.cycle("a change that the new example does not hide", store.Qualified, 1)
	seller.Sell("/shops/a", testbed.Offer{Status: http.StatusNotFound})
	w.cycle("the old example is retired", store.Uncounted, 0)
	w.cycle("the new one is taken up", store.Qualified, 0)
	seller.Sell("/shops/b", testbed.Offer{Amount: "5"})
	w.cycle("its payee changes", store.Qualified, 1)
}

func TestAGuessedMethodCountsOnceItHasDrawnTerms(t *testing.T) {
	w, seller := watchSeller(t)
	w.list(seller.Origin, x402.Resource{URL: seller.Sell("/x", testbed.Offer{Method: "POST"}), Method: "GET", MethodGuessed: true})
	w.cycle("a wrong guess", store.Uncounted, 0)
	seller.Sell("/x", testbed.Offer{})
	w.cycle("a right one", store.Qualified, 0)
	seller.Sell("/x", testbed.Offer{Status: http.StatusNotFound})
	w.cycle("the resource is gone", store.Responded, 1)
}

func TestACataloguesGuessDoesNotExcuseWhatTheOperatorNamed(t *testing.T) {
	w, seller := watchSeller(t, "/absent")
	w.list(seller.Origin, x402.Resource{URL: seller.Origin + "/absent", Method: "GET", MethodGuessed: true})
	w.cycle("a 404", store.Responded, 0)
}

func TestACycleCutShortKeepsTheManifestSignal(t *testing.T) {
	w, seller := watchSeller(t, "/weather")
	seller.SetManifest(`{"resources":["/weather"]}`)
	w.run()
	const origin, manifest = "https://shop.example", "digest"
	seen := &x402.Observation{
		Origin: origin, Attempts: []x402.Attempt{{URL: origin + "/slow", Method: "GET", Status: 200}},
		Manifest: []x402.Attempt{{Status: 200, Body: manifest}}, Bodies: map[string][]byte{manifest: []byte(`{"resources":["/weather"]}`)},
	}
	for planned, want := range map[int]bool{1: false, 2: true} {
		summary, _ := summariseHost(w.endpoint().State, seen, x402.Judge(seen), planned)
		if got := summary.ManifestListsResource; got != want {
			t.Errorf("with 1 of %d resources asked for, got %v", planned, got)
		}
	}
}
