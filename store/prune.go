package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// removalBatch is how many runs or blobs one transaction takes, so that other writers wait little.
const removalBatch = 200

// Amount is how much a removal takes. Bytes are those of the bodies, as stored.
type Amount struct {
	Runs   int64 `json:"runs"`
	Bodies int64 `json:"bodies"`
	Bytes  int64 `json:"body_bytes"`
}

func (a *Amount) add(more Amount) {
	a.Runs, a.Bodies, a.Bytes = a.Runs+more.Runs, a.Bodies+more.Bodies, a.Bytes+more.Bytes
}

// PrunePreview is what a prune would do.
type PrunePreview struct {
	Amount
	// Cited and Needed count old runs that stay whole: for an event or a correction, or for what is shown now.
	Cited  int64 `json:"kept_cited"`
	Needed int64 `json:"kept_current"`
}

// PreviewPrune says what Prune would drop. A body that only old runs of several endpoints share is not counted.
func (s Retention) PreviewPrune(ctx context.Context, before time.Time) (preview PrunePreview, err error) {
	err = s.eachPlan(ctx, before, func(plan *prunePlan) error {
		preview.Runs, preview.Cited, preview.Needed = preview.Runs+int64(len(plan.strip)), preview.Cited+plan.cited, preview.Needed+plan.needed
		preview.add(unshared(plan.release))
		return nil
	})
	return preview, err
}

func unshared(uses []storedUse) (amount Amount) {
	for _, u := range uses {
		if !u.shared {
			amount.add(Amount{Bodies: 1, Bytes: u.bytes})
		}
	}
	return amount
}

// Prune drops the observations and bodies of runs before a time. Before it drops anything it stores the
// signed record, whose id it returns; with nothing to drop there is none. Each transaction leaves the
// archive sound, and the next prune finishes one that was cut short. Compact gives the space back.
func (s Retention) Prune(ctx context.Context, before time.Time, record Action) (dropped Amount, recordID int64, err error) {
	err = s.eachPlan(ctx, before, func(plan *prunePlan) error {
		if recordID == 0 && len(plan.strip)+len(plan.release) > 0 {
			if err := s.write(ctx, func(t *tx) {
				recordID = t.putAction(ctx, record)
				t.setSetting(ctx, compactionSetting, "due")
			}); err != nil {
				recordID = 0
				return err
			}
		}
		amount, err := s.apply(ctx, plan)
		dropped.add(amount)
		return err
	})
	if err != nil {
		err = fmt.Errorf("pruning: %w", err)
	}
	return dropped, recordID, err
}

func (s Retention) eachPlan(ctx context.Context, before time.Time, do func(*prunePlan) error) error {
	if err := s.findUses(ctx); err != nil {
		return err
	}
	someRuns := false
	for after := int64(0); ; {
		ids, err := list(ctx, s.reader, column[int64], `SELECT e.id FROM endpoints e LEFT JOIN retention k ON k.endpoint_id = e.id WHERE e.id > $1 AND EXISTS
			(SELECT 1 FROM runs r WHERE r.endpoint_id = e.id AND r.observed_at >= coalesce(k.pruned_to, 0) AND r.observed_at < $2) ORDER BY e.id LIMIT 1000`, after, before.UnixMilli())
		if err != nil {
			return err
		}
		if len(ids) == 0 {
			break
		}
		for _, after = range ids {
			plan, err := s.planPrune(ctx, after, before)
			if err == nil {
				someRuns = someRuns || len(plan.strip) > 0
				err = do(plan)
			}
			if err != nil && !errors.Is(err, ErrNotFound) { // it has just been forgotten
				return err
			}
		}
	}
	unowned, err := usesOf(ctx, s.reader, noEndpoint)
	if err != nil || !someRuns {
		return err
	}
	return do(&prunePlan{release: unowned})
}

// apply strips runs before it releases their blobs, and moves the endpoint's mark last.
func (s Retention) apply(ctx context.Context, plan *prunePlan) (dropped Amount, err error) {
	id := plan.endpoint.ID
	for batch := range slices.Chunk(plan.strip, removalBatch) {
		var stripped int64
		if err := s.write(ctx, func(t *tx) { stripped = t.strip(ctx, plan.endpoint, batch) }); err != nil {
			return dropped, err
		}
		dropped.Runs += stripped
	}
	released, err := s.release(ctx, id, plan.release)
	if dropped.add(released); err != nil || id == noEndpoint || plan.to == plan.from && len(plan.keep) == 0 {
		return dropped, err
	}
	return dropped, s.write(ctx, func(t *tx) {
		t.lockBlobs(ctx, true)
		for _, blobID := range plan.keep {
			t.keepForGood(ctx, id, blobID)
		}
		// A run that has come since, from a clock that was set back, must stay in the next prune's view.
		t.exec(ctx, `INSERT INTO retention (endpoint_id, pruned_to) SELECT id, $2 FROM endpoints WHERE id = $1
			AND NOT EXISTS (SELECT 1 FROM runs WHERE endpoint_id = $1 AND observed_at >= $3 AND observed_at < $2 AND id > $4)
			ON CONFLICT (endpoint_id) DO UPDATE SET pruned_to = excluded.pruned_to WHERE retention.pruned_to = $3`, id, plan.to, plan.from, plan.lastSeq)
	})
}

func (t *tx) keepForGood(ctx context.Context, endpointID, blobID int64) {
	t.exec(ctx, `UPDATE blob_uses SET term = $3 WHERE endpoint_id = $1 AND blob_id = $2 AND term <> $3`, endpointID, blobID, int64(forGood))
}

// strip rewrites runs without their observations. They get a base of their own where the endpoint's does not suit.
func (t *tx) strip(ctx context.Context, e Endpoint, runs []oldRun) (stripped int64) {
	t.lockBlobs(ctx, true)
	type base struct {
		id     int64
		packed []byte
	}
	bases := txList(ctx, t, func(row scanner) (b base, err error) {
		err = row.Scan(&b.id, &b.packed)
		return b, err
	}, `SELECT id, data FROM blobs WHERE id = coalesce((SELECT base_id FROM runs WHERE endpoint_id = $1 AND observed_at <= $2 AND dropped = $3
		ORDER BY observed_at DESC LIMIT 1), (SELECT base_id FROM states WHERE endpoint_id = $1))`, e.ID, runs[0].observedAt, string(Pruned))
	current, kept := append(bases, base{})[0], int64(0)
	for _, old := range runs {
		run, err := one(ctx, t, scanRun, selectRuns+` WHERE r.id = $1 AND r.uuid = $2 AND r.dropped IS NULL`, old.seq, runIDBytes(old.id))
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) {
			continue // damage stays for fsck to name
		}
		if t.fail(err); t.err != nil {
			return 0
		}
		record := packRecord(current.id, current.packed, run.Payload, remnant(e.Kind, run.Observation))
		if fresh := record.newBase; fresh != nil {
			t.putBlob(ctx, use{blob: *fresh, endpointID: e.ID, at: run.ObservedAt, term: forGood})
			current = base{t.id(ctx, `SELECT id FROM blobs WHERE digest = $1`, fresh.digest[:]), fresh.packed}
		} else if kept != current.id {
			t.keepForGood(ctx, e.ID, current.id)
		}
		t.exec(ctx, `UPDATE runs SET record = $2, base_id = $3, dropped = $4 WHERE id = $1`, old.seq, record.delta, current.id, string(Pruned))
		kept, stripped = current.id, stripped+1
	}
	return stripped
}
