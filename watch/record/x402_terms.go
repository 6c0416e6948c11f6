package record

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// maxWithdrawn bounds what a host that keeps changing networks makes us remember of one resource.
const maxWithdrawn = 64

// noteTerms raises an event for a changed payee or price. Only a valid challenge is compared, and a first observation is no change.
func noteTerms(rec *Run, origin string, summary *store.HostSummary, before store.ResourceObservation, result x402.Result) store.ResourceObservation {
	after := before
	after.RunID, after.At, after.Result = rec.Run.ID, rec.Run.ObservedAt, result
	if !result.Valid() {
		return after
	}
	known := slices.Concat(before.Terms, before.Withdrawn)
	for _, change := range x402.Compare(known, result.Accepts) {
		if change.Kind != x402.PayeeChanged && change.Kind != x402.PriceChanged {
			continue
		}
		since := before.TermsAt
		if !offers(before.Terms, change.Network, change.Asset) {
			since = time.Time{} // when the withdrawn terms last held is not kept
		}
		// Each side of a stored event is one string, which cannot fail to encode.
		was, _ := json.Marshal(strings.Join(change.Before, ", "))
		is, _ := json.Marshal(strings.Join(change.After, ", "))
		rec.raise(string(change.Kind), since, store.EventDetail{Path: result.Method + " " + strings.TrimPrefix(result.URL, origin), Before: was, After: is, Summary: change.Summary()})
		rec.State.ChangedAt = after.At
		if change.Kind == x402.PayeeChanged {
			summary.PayeeChangedAt = after.At
		}
	}
	withdrawn := slices.DeleteFunc(known, func(t x402.Terms) bool { return offers(result.Accepts, t.Network, t.Asset) })
	after.Terms, after.TermsAt, after.Withdrawn = result.Accepts, after.At, withdrawn[:min(len(withdrawn), maxWithdrawn)]
	return after
}

func offers(terms []x402.Terms, network, asset string) bool {
	return slices.ContainsFunc(terms, func(t x402.Terms) bool { return t.Network == network && t.Asset == asset })
}
