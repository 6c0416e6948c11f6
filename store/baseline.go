package store

import (
	"context"
	"errors"
	"time"
)

// Action is a signed statement other than a run: an approval or a correction.
type Action struct {
	At          time.Time
	PayloadType string
	Payload     []byte
	KeyID       string
	Signature   []byte
	Leaf        Leaf
}

// putAction stores an action and queues it for the log.
func (t *tx) putAction(ctx context.Context, a Action) int64 {
	id := t.insertTimed(ctx, "actions", `at, payload_type, payload, key_id, signature`, `$1, $2, $3, $4, $5`,
		millis(a.At), a.PayloadType, a.Payload, a.KeyID, a.Signature)
	t.exec(ctx, `INSERT INTO log_queue (kind, entry_id, leaf) VALUES ($1, $2, $3)`, int64(ActionEntry), id, a.Leaf[:])
	return id
}

// Baseline is an approved tool list.
type Baseline struct {
	EndpointID int64
	// RunID is the run that saw the list, and Digest names the blob that holds it.
	RunID  string
	Digest string
	// ApprovedBy is "operator" or "maintainer".
	ApprovedBy string
	ApprovedAt time.Time
}

// ErrOperatorsBaseline is returned when a maintainer would replace the baseline that the operator
// approved for an endpoint that the operator still tracks.
var ErrOperatorsBaseline = errors.New("the operator tracks this endpoint and has approved its baseline")

// Approve makes a tool list the endpoint's baseline, and has it probed again at once, so that its
// report does not go on showing a comparison with the old one.
func (s Baselines) Approve(ctx context.Context, b Baseline, signed Action) error {
	byOperator := b.ApprovedBy == "operator"
	return s.write(ctx, func(t *tx) {
		t.keepApproved(ctx, b, byOperator)
		actionID := t.putAction(ctx, signed)
		id := t.id(ctx, `INSERT INTO baselines (endpoint_id, action_id, run_uuid, digest, approved_by, approved_at)
			VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`, b.EndpointID, actionID, runIDBytes(b.RunID), b.Digest, b.ApprovedBy, millis(b.ApprovedAt))
		// The test is for another's baseline, so that one too new for this statement to see is kept too.
		t.execOr(ctx, ErrOperatorsBaseline, `UPDATE endpoints SET baseline_id = $2 WHERE id = $1 AND ($3 OR NOT trusted OR baseline_id IS NULL
			OR EXISTS (SELECT 1 FROM baselines b WHERE b.id = endpoints.baseline_id AND b.approved_by <> 'operator'))`, b.EndpointID, id, byOperator)
		t.hasten(ctx, b.EndpointID, b.ApprovedAt)
		event := Event{EndpointID: b.EndpointID, Kind: EventBaselineApproved, At: b.ApprovedAt, RunID: b.RunID,
			Detail: EventDetail{Summary: "the " + b.ApprovedBy + " approved this run's tool list as the baseline"}}
		if byOperator { // who needs no alert of it
			t.putEvent(ctx, event)
		} else {
			t.announce(ctx, b.EndpointID, event)
		}
	})
}

// ByID returns the baseline that an endpoint's BaselineID names.
func (s Baselines) ByID(ctx context.Context, id int64) (Baseline, error) {
	return one(ctx, s.reader, func(row scanner) (b Baseline, err error) {
		err = row.Scan(&b.EndpointID, runIDColumn{&b.RunID}, &b.Digest, &b.ApprovedBy, timeColumn{&b.ApprovedAt})
		return b, err
	}, `SELECT endpoint_id, run_uuid, digest, approved_by, approved_at FROM baselines WHERE id = $1`, id)
}
