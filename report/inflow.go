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

// Inflow is the USDC that was seen to reach a host's declared payees on Base. It is not revenue.
type Inflow struct {
	Reason  Reason `json:"reason" jsonschema:"no_base_payee or not_scanned; the figures are then null, not zero."`
	Message string `json:"message"`
	// USDC is a decimal, exactly.
	USDC          *string           `json:"observed_usdc"`
	Transfers     *int              `json:"transfers"`
	Payers        *int              `json:"payers"`
	TopPayerShare *float64          `json:"top_payer_share"`
	Scanned       *store.BlockRange `json:"scanned"`
	Complete      bool              `json:"complete" jsonschema:"Every payee was scanned over the whole 30 days."`
	SharedWith    int               `json:"hosts_sharing_a_payee"`
	Funding       *Funding          `json:"from_wallets_it_paid" jsonschema:"Null until the payees' outflow is scanned."`
	// Payees holds the first of PayeeCount.
	Payees     []Payee `json:"payees"`
	PayeeCount int     `json:"payee_count"`
}

func (v *Views) inflow(ctx context.Context, endpointID int64) (*Inflow, error) {
	stored, err := v.store.Inflows.Of(ctx, endpointID)
	if err != nil {
		return nil, err
	}
	inflow := &Inflow{Scanned: stored.Scanned, Complete: stored.Complete, SharedWith: stored.SharedWith,
		Payees: []Payee{}, PayeeCount: len(stored.Payees)}
	for _, payee := range first(stored.Payees, v.either(5, 100)) {
		inflow.Payees = append(inflow.Payees, Payee{Payee: payee})
	}
	switch {
	case len(stored.Payees) == 0:
		inflow.Reason, inflow.Message = "no_base_payee", "No valid challenge has named a payee on Base, the one network on which inflow is counted."
	case stored.Scanned == nil:
		inflow.Reason, inflow.Message = "not_scanned", "Inflow is unknown: no blocks were scanned for its payees. The operator's --base-rpc would fill it."
	default:
		inflow.USDC, inflow.Transfers, inflow.Payers = new(x402.USDC(strconv.FormatInt(stored.Units, 10))), &stored.Transfers, &stored.Payers
		inflow.Message = fmt.Sprintf("%s USDC from %s reached its declared payees in %s.", *inflow.USDC, text.Count(stored.Payers, "payer"), Blocks(*stored.Scanned))
		if stored.Payers > 0 {
			inflow.TopPayerShare = new(math.Round(1e4*stored.TopPayerShare()) / 1e4)
			inflow.Message += fmt.Sprintf(" The largest sent %.0f%%.", 100*stored.TopPayerShare())
		}
		if err := v.addFunding(ctx, endpointID, inflow); err != nil {
			return nil, err
		}
		if !stored.Complete {
			inflow.Message += " A part of the 30 days was not scanned for some payee, and is unknown."
		}
		inflow.Message += " This is observed inflow, not revenue; a declared address proves no ownership."
	}
	if stored.SharedWith > 0 {
		inflow.Message += " A payee is also declared by " + text.Count(stored.SharedWith, "other host") + "."
	}
	return inflow, nil
}

// Blocks names a range of blocks and its times.
func Blocks(r store.BlockRange) string {
	return fmt.Sprintf("blocks %d to %d (%s to %s)", r.From.Number, r.To.Number, text.Moment(r.From.Time), text.Moment(r.To.Time))
}
