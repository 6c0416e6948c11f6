package store

import (
	"cmp"
	"context"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
)

// Outcome is how a run went, in the broadest terms.
type Outcome string

// The outcomes: those that judging gives, and a mark for a run that it gives none.
const (
	Qualified = Outcome(check.Qualifying) // a handshake, an auth challenge, or for x402 a 2xx, 3xx or 402
	Responded = Outcome(check.Responded)  // any other HTTP response
	Silent    = Outcome(check.Silent)     // no HTTP response
	Uncounted = Outcome("-")              // the run says nothing of the server, as when our guard refused its address
)

// OutcomeOf returns the outcome of a judged run, which may have none.
func OutcomeOf(outcome check.Outcome) Outcome { return cmp.Or(Outcome(outcome), Uncounted) }

// Answered reports whether an HTTP response came.
func (o Outcome) Answered() bool { return o == Qualified || o == Responded }

// State is what is known of an endpoint now. It is the zero value before the first run.
type State struct {
	// RunID, ObservedAt, Outcome and Availability are of the latest run that was not a vantage fault.
	RunID        string
	ObservedAt   time.Time
	Outcome      Outcome
	Availability availability.State
	// Transport, Revision, AuthRequired and ToolCount are the last that were seen, on whichever run.
	Transport    string
	Revision     string
	AuthRequired *bool
	ToolCount    *int
	// ChangedAt is when a change of the tool surface or of the terms was last seen.
	ChangedAt time.Time
	// FaultAt is set when the very latest run was a vantage fault.
	FaultAt time.Time
	// Tools is the latest complete tool list.
	Tools SavedTools

	summary   []byte
	judgement judgement
	baseID    int64
	bodiesKey []byte
	// faultAlerted is set once an alert has named the endpoint, until a run counts again.
	faultAlerted bool
}

// SavedTools points to a saved tool list, and to the latest run that saw it.
type SavedTools struct {
	Digest string
	RunID  string
	SeenAt time.Time
}

func (t *tx) putState(ctx context.Context, endpointID int64, s State) {
	t.exec(ctx, `INSERT INTO states (endpoint_id, run_uuid, observed_at, outcome, transport, revision, auth_required, tool_count,
			changed_at, fault_at, tools_digest, tools_uuid, tools_at, base_id, bodies_key, summary, availability, fault_alerted)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)
		ON CONFLICT (endpoint_id) DO UPDATE SET run_uuid = excluded.run_uuid, observed_at = excluded.observed_at, outcome = excluded.outcome,
			transport = excluded.transport, revision = excluded.revision, auth_required = excluded.auth_required, tool_count = excluded.tool_count,
			changed_at = excluded.changed_at, fault_at = excluded.fault_at, tools_digest = excluded.tools_digest, tools_uuid = excluded.tools_uuid,
			tools_at = excluded.tools_at, base_id = excluded.base_id, bodies_key = excluded.bodies_key, summary = excluded.summary,
			availability = excluded.availability, fault_alerted = excluded.fault_alerted`,
		endpointID, runIDBytes(s.RunID), millis(s.ObservedAt), string(s.Outcome), nullable(s.Transport), nullable(storable(s.Revision)), s.AuthRequired, s.ToolCount,
		millis(s.ChangedAt), millis(s.FaultAt), nullable(s.Tools.Digest), runIDBytes(s.Tools.RunID), millis(s.Tools.SeenAt), s.baseID, s.bodiesKey, s.summary,
		nullable(string(s.Availability)), s.faultAlerted)
}
