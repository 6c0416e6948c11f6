package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// term says how long an endpoint needs a blob.
type term int64

const (
	// untilReplaced is for the tool list of an endpoint that is past its budget.
	untilReplaced term = iota
	untilPruned
	forGood
)

// use is an endpoint's need of a blob, since the run of that time.
type use struct {
	blob
	endpointID int64
	at         time.Time
	term       term
}

// errBlobGone says that a removal took a blob between a look at it and the transaction that was to use it.
var errBlobGone = errors.New("a body was removed while a run was being stored")

const blobLockID = migrationLockID + 1

// lockBlobs keeps removals, which are exclusive, apart from what adds uses. SQLite has one writer anyway.
func (t *tx) lockBlobs(ctx context.Context, exclusive bool) {
	switch {
	case !t.postgres:
	case exclusive:
		t.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(blobLockID))
	default:
		t.exec(ctx, `SELECT pg_advisory_xact_lock_shared($1)`, int64(blobLockID))
	}
}

// putRunBlobs stores the blobs of a group of runs, before anything else of them.
func (t *tx) putRunBlobs(ctx context.Context, runs []*pendingRun) {
	var uses []use
	for _, p := range runs {
		e := p.lease.Endpoint
		backdated := p.Run.ObservedAt.Before(e.State.ObservedAt) || p.Run.ObservedAt.Before(e.State.FaultAt)
		if len(p.blobs) == 0 && !backdated && p.refilledAt.IsZero() {
			continue
		}
		t.lockBlobs(ctx, false)
		// Asked first, so that nothing of an endpoint that was just forgotten is written, even to be rolled back.
		if t.ids(ctx, `SELECT id FROM hosts WHERE id = $1 AND turn = $2`, e.HostID, p.lease.token) == nil {
			t.fail(ErrLeaseLost)
		}
		if backdated {
			t.exec(ctx, `UPDATE retention SET pruned_to = $2 WHERE endpoint_id = $1 AND pruned_to > $2`, e.ID, millis(p.Run.ObservedAt))
		}
		if !p.refilledAt.IsZero() {
			t.putBudget(ctx, e.ID, p.refilledAt)
		}
		for _, b := range p.blobs {
			u := use{blob: b, endpointID: e.ID, at: p.Run.ObservedAt, term: untilPruned}
			if b.isList && p.Run.Dropped != "" {
				u.term = untilReplaced
			}
			uses = append(uses, u)
		}
	}
	// One order in every transaction, or two that share blobs could deadlock. Lists are parents, and come first.
	rank := func(u use) int {
		return slices.Index([]bool{u.isList && !slices.ContainsFunc(uses, u.isChildOf), u.isList, true}, true)
	}
	ranked := make([][]use, 3)
	for _, u := range uses {
		ranked[rank(u)] = append(ranked[rank(u)], u)
	}
	for _, same := range ranked {
		slices.SortFunc(same, func(a, b use) int {
			return cmp.Or(bytes.Compare(a.digest[:], b.digest[:]), cmp.Compare(a.endpointID, b.endpointID))
		})
		for _, u := range same {
			t.putBlob(ctx, u)
		}
	}
}

func (u use) isChildOf(other use) bool {
	return other.endpointID == u.endpointID && bytes.Equal(u.parent, other.digest[:])
}

// putBlob stores a blob if it is new, and its use.
func (t *tx) putBlob(ctx context.Context, u use) {
	switch {
	case u.packed == nil:
	case u.size == 0: // a server may have sent these very bytes, which would then be a delta
		t.exec(ctx, `INSERT INTO blobs (digest, data) VALUES ($1, $2)
			ON CONFLICT (digest) DO UPDATE SET data = excluded.data, parent_id = NULL, size = NULL`, u.digest[:], u.packed)
	case u.parent == nil:
		t.exec(ctx, `INSERT INTO blobs (digest, data, size) VALUES ($1, $2, $3) ON CONFLICT (digest) DO NOTHING`, u.digest[:], u.packed, u.size)
	default:
		t.exec(ctx, `INSERT INTO blobs (digest, data, size, parent_id) SELECT $1, $2, $3, id FROM blobs WHERE digest = $4
			ON CONFLICT (digest) DO NOTHING`, u.digest[:], u.packed, u.size, u.parent)
	}
	// The time always moves, so that a prune which has read the use before leaves it.
	greatest := t.dialect("max", "greatest")
	t.execOr(ctx, errBlobGone, `INSERT INTO blob_uses (endpoint_id, blob_id, at, term) SELECT $1, id, $2, $3 FROM blobs WHERE digest = $4
		ON CONFLICT (endpoint_id, blob_id) DO UPDATE SET at = `+greatest+`(excluded.at, blob_uses.at + 1), term = `+greatest+`(excluded.term, blob_uses.term)`,
		u.endpointID, u.at.UnixMilli(), int64(u.term), u.digest[:])
}

// storedUse is a row of blob_uses, with what a removal needs to know of its blob.
type storedUse struct {
	blobID, parentID int64
	digest           string
	at               int64
	term             term
	bytes            int64
	// shared is set if another endpoint uses the blob too.
	shared bool
}

// usesOf returns an endpoint's uses, each blob before its parent.
func usesOf(ctx context.Context, q querier, endpointID int64) ([]storedUse, error) {
	return list(ctx, q, func(row scanner) (u storedUse, err error) {
		var digest []byte
		err = row.Scan(&u.blobID, orZero(&u.parentID), &digest, &u.at, &u.term, &u.bytes, &u.shared)
		u.digest = digestText(digest)
		return u, err
	}, `SELECT b.id, b.parent_id, b.digest, u.at, u.term, length(b.data), EXISTS (SELECT 1 FROM blob_uses o WHERE o.blob_id = b.id AND o.endpoint_id <> $1)
		FROM blob_uses u JOIN blobs b ON b.id = u.blob_id WHERE u.endpoint_id = $1 ORDER BY u.blob_id DESC`, endpointID)
}

// release ends the uses that nothing has renewed since they were read, and drops the blobs that have no other.
func (s *database) release(ctx context.Context, endpointID int64, uses []storedUse) (dropped Amount, err error) {
	for batch := range slices.Chunk(uses, removalBatch) {
		var amount Amount
		err := s.write(ctx, func(t *tx) {
			t.lockBlobs(ctx, true)
			var ids []int64
			for _, u := range batch {
				t.exec(ctx, `DELETE FROM blob_uses WHERE endpoint_id = $1 AND blob_id = $2 AND at = $3 AND term = $4`, endpointID, u.blobID, u.at, int64(u.term))
				ids = append(ids, u.blobID)
			}
			amount = t.dropUnused(ctx, ids)
		})
		if err != nil {
			return dropped, err
		}
		dropped.add(amount)
	}
	return dropped, nil
}

// dropUnused deletes those of the blobs that have no use. What others keep and is compressed against one becomes whole.
func (t *tx) dropUnused(ctx context.Context, ids []int64) (dropped Amount) {
	given := `(SELECT CAST(value AS BIGINT) FROM ` + t.idTable() + `)`
	unused := idList(t.ids(ctx, `SELECT id FROM blobs WHERE id IN `+given+` AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE blob_id = blobs.id)`, idList(ids)))
	for _, digest := range txList(ctx, t, column[[]byte], `SELECT digest FROM blobs WHERE parent_id IN `+given+` AND id NOT IN `+given, unused) {
		content, err := readBlob(ctx, t, digestText(digest), maxInflated)
		if errors.Is(err, ErrDamaged) {
			continue // it is lost already
		}
		if t.fail(err); t.err == nil {
			t.exec(ctx, `UPDATE blobs SET data = $2, parent_id = NULL WHERE digest = $1`, digest, new(compressor).compress(content))
		}
	}
	for _, size := range t.ids(ctx, `DELETE FROM blobs WHERE id IN `+given+` RETURNING length(data)`, unused) {
		dropped.add(Amount{Bodies: 1, Bytes: size})
	}
	return dropped
}

// keepApproved keeps a baseline's list for good.
func (t *tx) keepApproved(ctx context.Context, b Baseline, byOperator bool) {
	t.lockBlobs(ctx, false)
	u := use{endpointID: b.EndpointID, at: b.ApprovedAt, term: forGood}
	copy(u.digest[:], digestBytes(b.Digest))
	temporary, err := isTemporary(ctx, t, b.EndpointID, b.Digest)
	if t.fail(err); !byOperator && (temporary || !t.spendOnMaintainer(ctx, b.EndpointID, b.ApprovedAt)) {
		t.fail(ErrOverBudget)
	}
	t.putBlob(ctx, u)
}

func isTemporary(ctx context.Context, q querier, endpointID int64, digest string) (bool, error) {
	return one(ctx, q, column[bool], `SELECT EXISTS (SELECT 1 FROM blob_uses WHERE endpoint_id = $1 AND term = $2
		AND blob_id = (SELECT id FROM blobs WHERE digest = $3))`, endpointID, int64(untilReplaced), digestBytes(digest))
}
