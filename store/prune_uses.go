package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// usesSetting holds, while the uses of blobs from before migration 6 are being found, the last endpoint that is done.
const usesSetting = "blob_uses_after"

// noEndpoint owns the earlier blobs that nothing names: tool lists that were replaced. Any removal drops them.
const noEndpoint = 0

// findUses completes migration 6. It reads every run, so it waits for the first removal rather than hold up an upgrade.
func (s Retention) findUses(ctx context.Context) error {
	for {
		mark, err := Settings(s).Get(ctx, usesSetting)
		if mark == "" || err != nil {
			return err
		}
		after, _ := strconv.ParseInt(mark, 10, 64)
		endpoints, err := Endpoints(s).Page(ctx, after, removalBatch/4)
		if err != nil {
			return err
		}
		var found []foundUses
		for _, e := range endpoints {
			uses, err := s.usesInRuns(ctx, e)
			if err != nil {
				return fmt.Errorf("finding the bodies of endpoint %d: %w", e.ID, err)
			}
			found = append(found, uses)
		}
		if err := s.write(ctx, func(t *tx) { t.putFoundUses(ctx, mark, found) }); err != nil {
			return err
		}
	}
}

// foundUses holds the time of an endpoint's latest need of each blob.
type foundUses struct {
	endpointID int64
	byDigest   map[string]int64
}

func (s Retention) usesInRuns(ctx context.Context, e Endpoint) (foundUses, error) {
	found := foundUses{e.ID, map[string]int64{}}
	for _, digest := range heldBlobs(e.State) {
		found.byDigest[digest] = e.State.ObservedAt.UnixMilli()
	}
	for at, after := int64(math.MinInt64), int64(0); ; {
		page, err := list(ctx, s.reader, func(row scanner) (struct{}, error) {
			run, err := scanRun(row)
			at, after = run.ObservedAt.UnixMilli(), run.Seq
			if err == nil && run.Dropped == "" {
				digests, _ := bodyDigests(e.Kind, run.Observation)
				for _, digest := range digests {
					found.byDigest[digest] = at
				}
			}
			if errors.Is(err, ErrDamaged) { // nothing leads to the bodies of such a run
				err = nil
			}
			return struct{}{}, err
		}, selectRuns+` WHERE r.endpoint_id = $1 AND r.observed_at >= $2 AND (r.observed_at > $2 OR r.id > $3) ORDER BY r.observed_at, r.id LIMIT $4`,
			e.ID, at, after, removalBatch)
		if err != nil || len(page) < removalBatch {
			return found, err
		}
	}
}

func (t *tx) putFoundUses(ctx context.Context, mark string, found []foundUses) {
	t.lockBlobs(ctx, true)
	if t.ids(ctx, `SELECT 1 FROM settings WHERE name = $1 AND value = $2`, usesSetting, mark) == nil {
		return // another process has done these
	}
	const insert = `INSERT INTO blob_uses (endpoint_id, blob_id, at, term) `
	if len(found) == 0 {
		t.exec(ctx, insert+`SELECT a.endpoint_id, b.id, max(a.approved_at), $1 FROM baselines a JOIN blobs b ON b.digest = `+
			t.dialect(`unhex(substr(a.digest, 8))`, `decode(substr(a.digest, 8), 'hex')`)+` WHERE TRUE GROUP BY a.endpoint_id, b.id
			ON CONFLICT (endpoint_id, blob_id) DO UPDATE SET term = excluded.term`, int64(forGood))
		t.exec(ctx, insert+`SELECT $1, id, 0, $2 FROM blobs WHERE NOT EXISTS (SELECT 1 FROM blob_uses WHERE blob_id = blobs.id)`, int64(noEndpoint), int64(untilPruned))
		t.exec(ctx, `DELETE FROM settings WHERE name = $1`, usesSetting)
		return
	}
	for _, f := range found {
		t.exec(ctx, insert+`SELECT endpoint_id, base_id, max(observed_at), $2 FROM runs WHERE endpoint_id = $1 GROUP BY endpoint_id, base_id
			ON CONFLICT DO NOTHING`, f.endpointID, int64(untilPruned))
		for digest, at := range f.byDigest {
			t.exec(ctx, insert+`SELECT $1, id, $2, $3 FROM blobs WHERE digest = $4 ON CONFLICT DO NOTHING`, f.endpointID, at, int64(untilPruned), digestBytes(digest))
		}
	}
	t.setSetting(ctx, usesSetting, strconv.FormatInt(found[len(found)-1].endpointID, 10))
}
