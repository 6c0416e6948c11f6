package record

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/track"
)

// watchSeller tracks paths of an x402 host; "" is the whole host.
func watchSeller(t *testing.T, paths ...string) (*watch, *testbed.Seller) {
	t.Parallel()
	w, seller := &watch{T: t, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}, testbed.NewSeller(t)
	archive, err := store.Open(t.Context(), store.Options{Dir: t.TempDir()})
	w.check(err)
	t.Cleanup(func() { _ = archive.Close() })
	w.log, err = ledger.Open(t.Context(), archive, t.TempDir(), w.clock)
	w.check(err)
	for _, path := range paths {
		_, err = track.Track(t.Context(), archive, track.Request{URL: seller.Origin + path, X402: true}, w.now)
		w.check(err)
	}
	return w, seller
}

func TestPayeeAndPriceChanges(t *testing.T) {
	w, seller := watchSeller(t, "/weather")
	sell := func(offer testbed.Offer) { seller.Sell("/weather", offer) }
	w.run()
	sell(testbed.Offer{Version: 1, PayTo: "0x" + strings.ToUpper(testbed.PayeeA[2:])})
	lastAgreed := w.run().Run.ObservedAt

	// Neither an outage nor a broken challenge makes the terms be forgotten.
	seller.SetMode(testbed.Down)
	w.run(store.EventStoppedAnswering)
	seller.SetMode(testbed.Open)
	sell(testbed.Offer{PayTo: testbed.PayeeB, Amount: "0.01"})
	w.run(store.EventResumedAnswering)
	sell(testbed.Offer{PayTo: testbed.PayeeB})
	event := w.run("payee_changed").Events[0]
	if got := fmt.Sprintf("%s %s", event.Detail.Before, event.Detail.After); got != fmt.Sprintf("%q %q", testbed.PayeeA, testbed.PayeeB) || !event.Since.Equal(lastAgreed) {
		t.Errorf("got %s since %v", got, event.Since)
	}
	w.run()

	sell(testbed.Offer{PayTo: testbed.PayeeB, Amount: "250000"})
	if got := w.run("price_changed").Events[0].Detail.Summary; got != "the exact price on Base went from 0.01 USDC to 0.25 USDC" {
		t.Error(got)
	}
	inflow, err := w.log.Archive.Inflows.Of(t.Context(), 1)
	if err != nil || len(inflow.Payees) != 1 || inflow.Payees[0].Address != testbed.PayeeB {
		t.Errorf("the payees are %v, %v", inflow.Payees, err)
	}
}

func TestAWholeHostFollowsItsManifestInRotation(t *testing.T) {
	w, seller := watchSeller(t, "")
	var urls []string
	for i := range 30 {
		urls = append(urls, seller.Sell(fmt.Sprint("/", i), testbed.Offer{}))
	}
	list := func(urls []string) {
		manifest, _ := json.Marshal(map[string]any{"resources": urls})
		seller.SetManifest(string(manifest))
	}
	list(urls)
	for _, probed := range []int{20, 30} {
		rec := w.run()
		counts, err := w.log.Archive.Resources.Count(t.Context(), 1)
		if summary := rec.HostSummary; err != nil || counts.Valid != probed || counts.Known != 30 || summary.Asked > 20 || !summary.ManifestListsResource {
			t.Errorf("got %+v and %+v, %v", counts, summary, err)
		}
	}
	list(urls[:2])
	w.run()
	if asked := w.run().HostSummary.Asked; asked != 2 {
		t.Errorf("%d resources were asked for after the manifest shrank to 2", asked)
	}
}

func TestAWholeHostWithoutAManifestIsAskedAtItsRoot(t *testing.T) {
	w, seller := watchSeller(t, "")
	if outcome := w.run().Run.Outcome; outcome != store.Uncounted {
		t.Errorf("a 404 for our guess counts as %s", outcome)
	}
	seller.Sell("/", testbed.Offer{})
	w.run()
	seller.Sell("/", testbed.Offer{PayTo: testbed.PayeeB})
	w.run("payee_changed")
}

func TestAnX402RunFitsItsSchemaAndReplays(t *testing.T) {
	w, seller := watchSeller(t, "/weather", "/broken", "/absent")
	seller.Sell("/broken", testbed.Offer{Status: http.StatusPaymentRequired})
	seller.SetManifest(`{"resources":["/weather"]}`)
	rec := w.run()

	w.check(testbed.ValidateClosed(sign.Schema(attest.TypeX402Run), rec.Run.Payload))

	replayed := func(payload []byte) []replay.Step {
		bundle := &replay.Bundle{Envelope: sign.Envelope(attest.Statement{Type: attest.TypeX402Run, Payload: payload}), Observation: rec.Run.Observation, Bodies: map[string]replay.Body{}}
		for digest, body := range rec.Bodies {
			bundle.Bodies[digest] = body
		}
		result, _ := replay.Evidence(bundle)
		return result.Failures()
	}
	if failures := replayed(rec.Run.Payload); len(failures) > 0 {
		t.Errorf("the replay failed: %v", failures)
	}
	forged := strings.Replace(string(rec.Run.Payload), testbed.PayeeA, testbed.PayeeB, 1)
	if !slices.ContainsFunc(replayed([]byte(forged)), func(step replay.Step) bool { return step.Name == "facts" }) {
		t.Error("a payee that the challenge did not name passed the replay")
	}
}

func TestAVantageFaultLeavesTheResourcesAlone(t *testing.T) {
	w, seller := watchSeller(t, "/weather")
	good := w.run().Run.ID
	seller.SetMode(testbed.Down)
	lease, err := w.log.Archive.Schedule.TakeLease(t.Context(), 1, w.now, w.now)
	w.check(err)
	rec, err := New(Options{Ledger: w.log, Now: w.clock}).Run(t.Context(), lease.Endpoint)
	w.check(err)
	rec.Disown(lease.Endpoint.State)
	statement := ledger.RunStatement(store.X402, rec.Run)
	document, err := w.log.Ring.Document()
	w.check(err)
	_, err = attest.Verify(sign.Envelope(statement), document)
	if err != nil || rec.Leaf != sign.NewLeaf(statement.Type, statement.Payload) || !strings.Contains(string(statement.Payload), `"vantage_fault":true`) {
		t.Errorf("the mark is not signed and logged: %v\n%s", err, statement.Payload)
	}
	w.check(w.log.Archive.Runs.Commit(t.Context(), lease, &rec.Commit, store.Cooldown{}, w.now))
	if resources, err := w.log.Archive.Resources.Page(t.Context(), 1, 0, 5); err != nil || resources[0].Seen.RunID != good {
		t.Errorf("got %+v, %v", resources, err)
	}
}
