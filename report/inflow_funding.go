package report

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// Funding is the inflow that came from wallets to which the payee had itself sent USDC. It shows no intent.
type Funding struct {
	Share      *float64 `json:"share" jsonschema:"Of the inflow in these blocks, and null if there was none. A refund counts too."`
	USDC       string   `json:"usdc"`
	InflowUSDC string   `json:"of_usdc"`
	FromBlock  int64    `json:"from_block"`
	ToBlock    int64    `json:"to_block"`
}

// Payee is a declared address with what was scanned for it.
type Payee struct {
	store.Payee
	Funding *Funding `json:"from_wallets_it_paid"`
}

func fundingOf(f store.Funding) *Funding {
	usdc := func(units int64) string { return x402.USDC(strconv.FormatInt(units, 10)) }
	shown := &Funding{USDC: usdc(f.FundedUnits), InflowUSDC: usdc(f.Units), FromBlock: f.FromBlock, ToBlock: f.ToBlock}
	if f.Units > 0 {
		shown.Share = new(math.Round(1e4*float64(f.FundedUnits)/float64(f.Units)) / 1e4)
	}
	return shown
}

// addFunding gives the figure for each payee that is shown, and for all together.
func (v *Views) addFunding(ctx context.Context, endpointID int64, inflow *Inflow) error {
	payees, err := v.store.Inflows.Funding(ctx, endpointID)
	if err != nil || len(payees) == 0 {
		return err
	}
	all := store.Funding{FromBlock: math.MaxInt64}
	for _, f := range payees {
		all.FromBlock, all.ToBlock = min(all.FromBlock, f.FromBlock), max(all.ToBlock, f.ToBlock)
		all.Units, all.FundedUnits = all.Units+f.Units, all.FundedUnits+f.FundedUnits
		for i, payee := range inflow.Payees {
			if payee.Address == f.Payee {
				inflow.Payees[i].Funding = fundingOf(f)
			}
		}
	}
	inflow.Funding = fundingOf(all)
	switch blocks := fmt.Sprintf(" In blocks %d to %d, ", all.FromBlock, all.ToBlock); {
	case all.FundedUnits > 0:
		inflow.Message += fmt.Sprintf("%s%s of the inflow (%s of %s USDC) came from wallets to which the same payee sent USDC; a refund looks the same.",
			blocks, text.Percent(float64(all.FundedUnits)/float64(all.Units)), inflow.Funding.USDC, inflow.Funding.InflowUSDC)
	case all.Units > 0:
		inflow.Message += blocks + "none of the inflow came from a wallet to which the same payee sent USDC."
	}
	return nil
}
