package record

import (
	"context"
	"slices"

	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// maxPayees is how many are kept of one resource.
const maxPayees = 256

// hostPayees are those that any of a host's resources named before this run. They are read only
// when a resource adds a currency, which is rare, and a failure to read them is kept in err.
type hostPayees struct {
	resources  store.Resources
	endpointID int64
	named      map[string]bool
	err        error
}

func (h *hostPayees) declared(ctx context.Context, t x402.Terms) bool {
	const pageSize = 500
	if h.named == nil {
		h.named = map[string]bool{}
		for offset, more := 0, true; more; offset += pageSize {
			var page []store.Resource
			page, h.err = h.resources.Page(ctx, h.endpointID, offset, pageSize)
			for _, resource := range page {
				if resource.Seen != nil {
					for _, payee := range payeesOf(*resource.Seen) {
						h.named[payee] = true
					}
				}
			}
			more = h.err == nil && len(page) == pageSize
		}
	}
	// An address that was named without a tag stands for all of its tags.
	return h.named[t.Payee()] || h.named[t.PayTo]
}

// payeesOf lists the payees that a resource has named, the latest first.
func payeesOf(seen store.ResourceObservation) (payees []string) {
	add := func(payee string) {
		if len(payees) < maxPayees && !slices.Contains(payees, payee) {
			payees = append(payees, payee)
		}
	}
	for _, t := range slices.Concat(seen.Terms, seen.Withdrawn) {
		add(t.Respelt().Payee())
	}
	for _, payee := range seen.Payees {
		add(payee)
	}
	return payees
}
