package record

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

const (
	polygon    = "eip155:137"
	issued     = `{"scheme":"exact","network":"xrpl:0","asset":"USD","payTo":"rPayee","amount":"10.5","maxTimeoutSeconds":60,"extra":{"issuer":"rIssuer"}}`
	tagged     = `{"scheme":"exact","network":"xrpl:0","asset":"XRP","payTo":"rHosted","amount":"10","maxTimeoutSeconds":60,"extra":{"destinationTag":7}}`
	cloudflare = `{"scheme":"batch-settlement","network":"cloudflare:402","amount":"1","asset":"USD","payTo":"merchant"}`
)

func TestOffersAndPayeesAcrossNetworks(t *testing.T) {
	const payeeC = "0xccccccccccccccccccccccccccccccccccccccc3"
	baseA, baseB := testbed.Entry(x402.Base, "10000", testbed.PayeeA), testbed.Entry(x402.Base, "10000", testbed.PayeeB)
	polygonA, polygonB := testbed.Entry(polygon, "10000", testbed.PayeeA), testbed.Entry(polygon, "5000000", testbed.PayeeB)
	type step struct{ accepts, events string }
	for name, steps := range map[string][]step{
		"the only offer moves": {{polygonB, "offer_removed offer_added payee_changed"}, {polygonB, ""},
			{baseB, "offer_removed offer_added payee_changed"}, {polygonB, "offer_removed offer_added"}},
		"a new payee is put first":      {{polygonB + "," + baseA, "offer_added payee_changed"}, {baseA + "," + polygonB, ""}},
		"on the same network":           {{baseB + "," + baseA, "offer_added payee_changed"}},
		"a network with the same payee": {{baseA + "," + polygonA, "offer_added"}, {baseA, "offer_removed"}},
		"a payee that was replaced":     {{baseB, "payee_changed"}, {baseB, ""}, {baseB + "," + polygonA, "offer_added"}},
		"a payee of another resource":   {{baseA + "," + testbed.Entry(polygon, "1", payeeC), "offer_added"}},
		"a network that names no payee": {{baseA + "," + cloudflare, "offer_added"}},
		"another tag at an exchange":    {{tagged, "offer_removed offer_added payee_changed"}, {strings.Replace(tagged, ":7", ":8", 1), "payee_changed"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, seller := watchSeller(t, "/weather", "/other")
			seller.Sell("/other", testbed.Offer{PayTo: payeeC})
			w.run()
			for _, step := range steps {
				seller.Sell("/weather", testbed.Offer{Accepts: step.accepts})
				rec := w.run(slices.Collect(strings.FieldsSeq(step.events))...)
				if marked := rec.HostSummary.PayeeChangedAt.Equal(rec.Run.ObservedAt); marked != strings.Contains(step.events, "payee_changed") {
					t.Errorf("after %q the host's payee changed at %v", step.events, rec.HostSummary.PayeeChangedAt)
				}
			}
		})
	}
}

// The release read no tag, and refused the other two entries.
func TestWhatAnUpgradeLearnsToReadIsNoChange(t *testing.T) {
	accepts := strings.Join([]string{testbed.Entry(x402.Base, "10000", testbed.PayeeA), tagged, issued, cloudflare}, ",")
	for next, events := range map[string][]string{accepts: nil, strings.Replace(accepts, ":7", ":8", 1): {"payee_changed"}} {
		t.Run("", func(t *testing.T) {
			w, seller := watchSeller(t, "/weather")
			seller.Sell("/weather", testbed.Offer{Accepts: accepts})
			lease, err := w.log.Archive.Schedule.TakeLease(t.Context(), 1, w.now, w.now)
			w.check(err)
			rec, err := New(Options{Ledger: w.log, Now: w.clock}).Run(t.Context(), lease.Endpoint)
			w.check(err)
			old := &rec.Cycle.Observations[0]
			old.Terms, old.Suite = slices.Clone(old.Terms[:2]), ""
			old.Terms[1].Tag = ""
			w.check(w.log.Archive.Runs.Commit(t.Context(), lease, &rec.Commit, store.Cooldown{}, w.now))

			seller.Sell("/weather", testbed.Offer{Accepts: next})
			w.run(events...)
			w.run()
		})
	}
}
