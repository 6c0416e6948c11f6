package x402

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/report"
)

func TestCircularFundingIsFound(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	base := startBase(t)
	wallet := func(n int) string { return fmt.Sprintf("0x%040x", n) }
	for n := 1; n <= 3; n++ {
		base.transfer(testbed.BaseUSDC, testbed.PayeeA, wallet(n), 2_000_000)
	}
	// Neither of these makes the real customer a wallet that the payee paid.
	base.transfer(testbed.BaseUSDC, testbed.PayeeA, wallet(4), 0)
	base.transfer(fakeToken, testbed.PayeeA, wallet(4), 2_000_000)
	for block := int64(0); block < 25; {
		block = base.mine()
	}
	for n := 1; n <= 4; n++ {
		base.transfer(testbed.BaseUSDC, wallet(n), testbed.PayeeA, 1_500_000)
	}
	for base.finalized() == 0 {
		base.mine()
	}

	lookout := harness.New(t)
	lookout.Run("track", "--x402", testbed.NewSeller(t).URL, "--name", "acme/shop")
	lookout.Run("run", "--all")
	lookout.Run("sync", "--base-rpc", serve(t, &testbed.Provider{Node: base.proxy(), Refusal: testbed.RangeRefusals()["alchemy"], MaxBlocks: 10}))
	var answer struct {
		X402 struct{ Inflow report.Inflow }
	}
	lookout.JSON(&answer, "report", "acme/shop")
	inflow := answer.X402.Inflow
	for _, f := range []*report.Funding{inflow.Funding, inflow.Payees[0].Funding} {
		if f == nil || *f.Share != 0.75 || f.USDC != "4.5" || f.FromBlock > 1 || f.ToBlock != base.finalized() {
			t.Errorf("got %+v in %+v", f, inflow)
		}
	}
	want := fmt.Sprintf("to %d, 75%% of the inflow", base.finalized())
	if shown := strings.Join(strings.Fields(lookout.Run("report", "acme/shop")), " "); !strings.Contains(shown, want) {
		t.Errorf("%q is not in %s", want, shown)
	}
}
