package lock

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestFormatOneTermsAreComparedOnWhatTheyHold(t *testing.T) {
	xrpl := func(asset, amount, extra string) string {
		return fmt.Sprintf(`{"scheme":"exact","network":"xrpl:0","asset":%q,"payTo":"rPayee","amount":%q,"maxTimeoutSeconds":60,"extra":{%s}}`, asset, amount, extra)
	}
	offers := strings.Join([]string{
		xrpl("XRP", "1000", `"destinationTag":7`), xrpl("USD", "10", `"issuer":"rIssuer"`), xrpl("EUR", "1.00", `"issuer":"rIssuer"`),
		`{"scheme":"batch-settlement","network":"cloudflare:402","asset":"USD","payTo":"merchant","amount":"5"}`,
	}, ",")
	seller := testbed.NewSeller(t)
	sell := func(accepts string) { seller.Sell("/weather", testbed.Offer{Accepts: accepts}) }
	b := newBench(t, "")
	b.write(LockName, fmt.Sprintf(`{"format_version": 1, "servers": [], "x402": [{"url": %q, "method": "GET", "accepts": [
		{"scheme": "exact", "network": "xrpl:0", "asset": "USD", "pay_to": "rPayee", "amount": "10"},
		{"scheme": "exact", "network": "xrpl:0", "asset": "XRP", "pay_to": "rPayee", "amount": "1000"}]}]}`, seller.URL))
	holds := func() {
		t.Helper()
		for _, changed := range []string{
			strings.Replace(offers, "rPayee", "rOther", 1), strings.Replace(offers, `"10"`, `"11"`, 1), strings.Replace(offers, `"10"`, `"10.5"`, 1),
			offers + "," + xrpl("GBP", "3", `"issuer":"rIssuer"`),
		} {
			sell(changed)
			b.audit(1)
		}
		sell(offers)
		if said := b.audit(0).Servers[0].Message; !strings.Contains(said, notInFormatOne) {
			t.Error(said)
		}
	}
	holds()

	// A lock that is written anew for another reason still knows what these terms hold.
	report, err := Lock(t.Context(), b.Options, Request{Ignore: []Ignore{{Glob: "vendor/**", Reason: "not ours"}}})
	if b.expect(0, report, err); !strings.Contains(b.lockText(), `"format_version": 2`) {
		t.Fatal(b.lockText())
	}
	holds()

	if row := b.lock(0).Servers[0]; row.Status != Updated || len(row.Findings) > 0 {
		t.Errorf("what is pinned for the first time gives %+v", row)
	}
	b.audit(0)
	sell(strings.Replace(offers, `"destinationTag":7`, `"destinationTag":8`, 1))
	b.audit(1)
}
