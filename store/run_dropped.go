package store

import "github.com/mcplookout/lookout/probe/observation"

// Dropped says why a run lacks its observation and bodies. It is empty for a whole run.
type Dropped string

// The reasons.
const (
	Pruned     Dropped = "pruned"
	OverBudget Dropped = "over_budget"
)

// LacksPayload reports a signed run of which, past its endpoint's budget, the payload was too large to keep too.
func (r Run) LacksPayload() bool { return r.Dropped == OverBudget && r.Signed() && r.Payload == nil }

// remnant is what stays of an observation that is dropped: how the requests for an MCP server's
// OAuth metadata went, which its score reads.
func remnant(kind Kind, encoded []byte) []byte {
	if kind != MCP {
		return nil
	}
	seen, err := observation.Decode(encoded, nil)
	if err != nil {
		return nil
	}
	kept := observation.Observation{Format: seen.Format}
	for _, x := range seen.Exchanges {
		if x.Step.IsMetadata() {
			kept.Exchanges = append(kept.Exchanges, observation.Exchange{Step: x.Step, Status: x.Status, RetryAfter: x.RetryAfter, Body: x.Body, Failure: x.Failure})
		}
	}
	encoded, _ = kept.Encode() // it has been encoded before
	return encoded
}
