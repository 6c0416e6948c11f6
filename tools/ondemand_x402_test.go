package tools

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestARequestedCheckReadsThePaidResourcesTerms(t *testing.T) {
	r, seller := newRig(t, ObserverOptions{}), testbed.NewSeller(t)
	for path, offer := range map[string]testbed.Offer{"/get": {Method: http.MethodGet}, "/post": {Method: http.MethodPost}, "/old": {Method: http.MethodGet, Version: 1}} {
		seen := testbed.Must(r.observer.Observe(t.Context(), seller.Sell(path, offer)))
		if seen.X402 == nil || seen.X402.Method != offer.Method || !*seen.X402.ChallengeValid || seen.Noticed != nil {
			t.Fatalf("%s: %+v", path, seen)
		}
		words := summary{now: r.Now()}
		if words.observation(seen); !strings.Contains(strings.Join(words.lines, "\n"), "exact 0.01 USDC on Base to "+testbed.PayeeA) {
			t.Errorf("%s: %s", path, strings.Join(words.lines, "\n"))
		}
	}
	if seen := r.want("observed", 1, r.server.URL); seen.X402 != nil {
		t.Errorf("a server that asks for no payment: %+v", seen.X402)
	}
}
