package chain

import (
	"slices"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestOutflowIsReadWithinTheProvidersLimits(t *testing.T) {
	w := newWorld(t)
	host := w.declare("a", payeeA)
	w.node.Finalize(3000,
		testbed.Payment{Block: 5, From: payeeA, To: payer(1), Units: 1e6},
		testbed.Payment{Block: 2900, From: payer(1), To: payeeA, Units: 3000},
		// Anyone can make these two appear in the payee's name, or nearly for nothing.
		testbed.Payment{Block: 6, From: payeeA, To: payer(2), Units: 0},
		testbed.Payment{Block: 7, From: payeeA, To: payer(2), Units: dustFloor - 1},
		testbed.Payment{Block: 8, From: payer(3), To: payer(2), Units: 1e6},
		testbed.Payment{Block: 2901, From: payer(2), To: payeeA, Units: 1000})
	for block := range int64(40) {
		w.node.Finalize(3000, testbed.Payment{Block: 1000 + block, From: payeeA, To: payer(9), Units: 1e6})
	}
	w.mustScan(&testbed.Provider{Node: w.node, MaxBlocks: 500, MaxLogs: 10, Refusal: testbed.SizeRefusals()["infura"]})
	w.expect(host, "4000 units from 2 payers in 0..3000")
	got, err := w.archive.Inflows.Funding(t.Context(), host)
	if want := []store.Funding{{Payee: payeeA, ToBlock: 3000, Units: 4000, FundedUnits: 3000}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
