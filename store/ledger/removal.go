package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/store"
)

// Record is the signed statement of a removal, with its place in the log.
type Record struct {
	Envelope attest.Envelope `json:"envelope"`
	// Proof is nil if the log could not be advanced just then. The statement is queued for it.
	Proof *attest.Proof `json:"proof"`
	// Private says that it is in the log of what only the operator sees.
	Private bool `json:"private_log,omitempty"`
}

// Prune drops the evidence of runs before a time. The record is nil if there was none to drop.
func (l Log) Prune(ctx context.Context, before time.Time) (store.Amount, *Record, error) {
	at, cutoff := sign.At(l.now()), sign.At(before)
	action, err := l.SignAction(ctx, at.Time, attest.Removal{ObservedAt: at, Action: attest.Prune, Before: &cutoff})
	if err != nil {
		return store.Amount{}, nil, err
	}
	dropped, id, err := l.Archive.Retention.Prune(ctx, cutoff.Time, action)
	if id == 0 {
		return dropped, nil, err
	}
	return dropped, l.record(ctx, id, action), err
}

// Forget deletes what a plan found. Of two records, one for each log, it returns the public one.
func (l Log) Forget(ctx context.Context, plan *store.Erasure) (*Record, error) {
	at := sign.At(l.now())
	signer, err := l.Signer(ctx, at.Time)
	if err != nil {
		return nil, fmt.Errorf("cannot sign: %w", err)
	}
	// What was signed belongs in the log, if only as a hash.
	if err := l.Advance(ctx); err != nil {
		return nil, err
	}
	var actions []store.Action
	ids, err := l.Archive.Retention.Forget(ctx, plan, func(leaves int64) (store.Action, error) {
		action, err := signAction(signer, at.Time, attest.Removal{ObservedAt: at, Action: attest.Forget, Leaves: &leaves})
		actions = append(actions, action)
		return action, err
	})
	if err != nil {
		return nil, err
	}
	return l.record(ctx, ids[0], actions[len(actions)-len(ids)]), nil // the transaction may have been tried twice
}

func (l Log) record(ctx context.Context, id int64, a store.Action) *Record {
	entry := store.Entry{Kind: store.ActionEntry, ID: id}
	proof, _ := l.Proof(ctx, entry) // the removal stands either way
	in, _, err := l.Find(ctx, entry)
	return &Record{sign.Envelope(attest.Statement{Type: a.PayloadType, Payload: a.Payload, KeyID: a.KeyID, Signature: a.Signature}), proof, err == nil && in.private}
}
