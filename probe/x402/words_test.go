package x402

import (
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestPrice(t *testing.T) {
	for units, want := range map[string]string{
		"0": "0", "1": "0.000001", "10000": "0.01", "1000000": "1", "120500000": "120.5",
		"100000000000000000000000001": "100000000000000000000.000001",
	} {
		if got := baseCent.Currency().Price(units); got != want+" USDC" {
			t.Errorf("%s units: %s", units, got)
		}
	}
	if got := (Currency{Network: "eip155:56", Asset: testbed.BaseUSDC}).Price("5"); got != "5 units of "+testbed.BaseUSDC {
		t.Errorf("USDC's address on another network: %s", got)
	}
}
