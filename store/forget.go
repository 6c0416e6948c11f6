package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

var errScopeChanged = errors.New("what names the target has changed meanwhile, so nothing was removed; try again")

// privateRecordSetting, followed by its id, marks the record of a forget as one for the private log.
const privateRecordSetting = "private_record "

// detached counts the leaves of each log that have lost their statements.
type detached struct{ public, private int64 }

// Forget deletes all that a plan found, in one transaction with its signed records, whose ids it returns. Each
// log that it touches gets one, with the number of that log's leaves that lose their statements. So nothing
// public tells of what was private. Compact then erases the bytes.
func (s Retention) Forget(ctx context.Context, plan *Erasure, sign func(leaves int64) (Action, error)) (records []int64, err error) {
	err = s.write(ctx, func(t *tx) {
		t.lockBlobs(ctx, true)
		for _, e := range plan.Endpoints {
			t.revokeLease(ctx, e)
			t.ids(ctx, `SELECT id FROM endpoints WHERE id = $1`+t.forUpdate(), e.ID)
		}
		for _, l := range plan.Listings {
			t.ids(ctx, `SELECT id FROM listings WHERE id = $1`+t.forUpdate(), l.ID)
		}
		t.lockLogs(ctx)
		if now, err := scopeOf(ctx, t, plan.listingID, plan.endpointIDs); errors.Is(err, ErrNotFound) || err == nil && !now.sameScope(plan) {
			t.fail(errScopeChanged)
		} else {
			t.fail(err)
		}
		wasPublic := plan.isPublic(ctx, t)
		leaves := t.forget(ctx, plan)
		t.searchChanged = true
		if t.err != nil {
			return
		}
		records = nil
		put := func(leaves int64) string {
			record, err := sign(leaves)
			t.fail(err)
			records = append(records, t.putAction(ctx, record))
			id := strconv.FormatInt(records[len(records)-1], 10)
			t.setSetting(ctx, erasureSetting, id)
			return id
		}
		if wasPublic || leaves.public > 0 {
			put(leaves.public)
		}
		if records == nil || leaves.private > 0 {
			t.setSetting(ctx, privateRecordSetting+put(leaves.private), "")
		}
	})
	if err != nil {
		return nil, fmt.Errorf("forgetting: %w", err)
	}
	return records, nil
}

func (e *Erasure) isPublic(ctx context.Context, t *tx) bool {
	return slices.ContainsFunc(e.Endpoints, func(e Endpoint) bool { return !e.Private }) ||
		slices.ContainsFunc(e.Listings, func(l Listing) bool { return t.ids(ctx, `SELECT id FROM private_listings WHERE id = $1`, l.ID) == nil })
}

// forget returns how many leaves it has left without a statement.
func (t *tx) forget(ctx context.Context, plan *Erasure) (leaves detached) {
	blobs := t.ids(ctx, `DELETE FROM blob_uses WHERE endpoint_id = $1 RETURNING blob_id`, int64(noEndpoint))
	var actions, otherEndpoints []int64
	t.forgetInOutages(ctx, plan)
	for _, l := range plan.Moved {
		t.forgetFormerAddress(ctx, plan, l)
	}
	for _, e := range plan.Endpoints {
		t.detach(ctx, &leaves, RunEntry, `(SELECT id FROM runs WHERE endpoint_id = $1)`, e.ID)
		blobs = append(blobs, t.ids(ctx, `SELECT blob_id FROM blob_uses WHERE endpoint_id = $1`, e.ID)...)
		actions = append(actions, t.ids(ctx, `SELECT action_id FROM baselines WHERE endpoint_id = $1
			UNION SELECT action_id FROM corrections WHERE endpoint_id = $1 OR former_endpoint_id = $1`, e.ID)...)
		t.forgetPayees(ctx, e)
	}
	for _, l := range plan.Listings {
		actions = append(actions, t.ids(ctx, `SELECT action_id FROM corrections WHERE listing_id = $1`, l.ID)...)
		otherEndpoints = append(otherEndpoints, t.ids(ctx, `SELECT endpoint_id FROM listing_endpoints WHERE listing_id = $1`, l.ID)...)
		l.Status = Gone
		t.index(ctx, l)
		t.exec(ctx, `DELETE FROM score_records WHERE kind IN `+recordsByRef+` AND name = $1`, l.Ref)
		t.exec(ctx, `DELETE FROM score_history WHERE kind IN `+recordsByRef+` AND name = $1`, l.Ref)
	}
	for _, r := range plan.records {
		t.exec(ctx, `DELETE FROM score_records WHERE kind = $1 AND name = $2`, r.Kind, r.Name)
		t.exec(ctx, `DELETE FROM score_history WHERE kind = $1 AND name = $2`, r.Kind, r.Name)
	}
	t.deleteRows(ctx, plan)
	given := `(SELECT CAST(value AS BIGINT) FROM ` + t.idTable() + `)`
	t.detach(ctx, &leaves, ActionEntry, given, idList(actions))
	t.exec(ctx, `DELETE FROM actions WHERE id IN `+given, idList(actions))
	t.dropUnused(ctx, blobs)

	for _, e := range plan.Endpoints {
		t.exec(ctx, `DELETE FROM hosts WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM endpoints WHERE host_id = $1)`, e.HostID)
		t.refreshHost(ctx, e.HostID)
	}
	for _, id := range slices.DeleteFunc(otherEndpoints, plan.hasEndpoint) {
		t.refreshEndpoint(ctx, id, time.UnixMilli(0))
		t.refreshInterval(ctx, id)
		for _, listingID := range t.ids(ctx, `SELECT le.listing_id FROM listing_endpoints le JOIN tracking k ON k.listing_id = le.listing_id WHERE le.endpoint_id = $1`, id) {
			t.refreshPrivacy(ctx, listingID, true)
		}
		t.indexListingsOf(ctx, id)
	}
	return leaves
}

// detach leaves only the hashes of the entries that a subquery selects. One that is still queued never enters the log.
func (t *tx) detach(ctx context.Context, leaves *detached, kind EntryKind, entries string, arg any) {
	t.exec(ctx, `DELETE FROM log_queue WHERE kind = $2 AND entry_id IN `+entries, arg, int64(kind))
	set := ` SET kind = $3, entry_id = position WHERE kind = $2 AND entry_id IN ` + entries
	leaves.public += t.change(ctx, `UPDATE log_leaves`+set, arg, int64(kind), int64(ForgottenEntry))
	leaves.private += t.change(ctx, `UPDATE private_log_leaves`+set, arg, int64(kind), int64(ForgottenEntry))
}

// deleteRows learns from the schema which tables name an endpoint or a listing, so a new one is covered without a word.
func (t *tx) deleteRows(ctx context.Context, plan *Erasure) {
	ids := map[string][]int64{}
	for _, e := range plan.Endpoints {
		ids["endpoint"] = append(ids["endpoint"], e.ID)
	}
	for _, l := range plan.Listings {
		ids["listing"] = append(ids["listing"], l.ID)
	}
	in := ` IN (SELECT CAST(value AS BIGINT) FROM ` + t.idTable() + `)`
	for _, name := range []string{"former_endpoint_id", "endpoint_id", "listing_id"} {
		subject := strings.TrimSuffix(strings.TrimPrefix(name, "former_"), "_id")
		tables := txList(ctx, t, column[string], t.dialect(`SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = $1`,
			`SELECT relname::text `+ownPostgresTables+` AND EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = $1)`), name)
		for _, table := range slices.DeleteFunc(tables, func(table string) bool { return !t.owns(table) }) {
			if name == "former_endpoint_id" && plan.Moved == nil {
				continue // it has no index, and only the rows of a listing that moved have it
			}
			t.exec(ctx, `DELETE FROM `+table+` WHERE `+name+in, idList(ids[subject]))
		}
	}
	for subject, ids := range ids {
		t.retireIDs(ctx, subject+"s")
		t.exec(ctx, `DELETE FROM private_`+subject+`s WHERE id`+in, idList(ids))
		t.exec(ctx, `DELETE FROM `+subject+`s WHERE id`+in, idList(ids))
	}
}

// forgetPayees also drops the chain's index of every wallet that no resource names now, since the host's earlier ones are among them.
func (t *tx) forgetPayees(ctx context.Context, e Endpoint) {
	if e.Kind != X402 {
		return
	}
	t.exec(ctx, `DELETE FROM payees WHERE resource_id IN (SELECT id FROM resources WHERE endpoint_id = $1)`, e.ID)
	for _, table := range []string{"scans", "transfers", "outflows"} {
		t.exec(ctx, `DELETE FROM `+table+` WHERE NOT EXISTS (SELECT 1 FROM payees WHERE address = `+table+`.payee)`)
	}
}

// forgetInOutages takes the endpoints out of the alerts that name several, which go on under another of them.
func (t *tx) forgetInOutages(ctx context.Context, plan *Erasure) {
	for _, a := range txList(ctx, t, scanAlert, `SELECT `+alertColumns+` FROM alerts WHERE unreachable IS NOT NULL`) {
		if left := slices.DeleteFunc(a.Unreachable, plan.hasEndpoint); len(left) == 0 {
			t.exec(ctx, `DELETE FROM alerts WHERE name = $1`, a.Name)
		} else {
			if plan.hasEndpoint(a.EndpointID) {
				a.EndpointID = left[0]
			}
			t.exec(ctx, `UPDATE alerts SET unreachable = $2, endpoint_id = $3 WHERE name = $1`, a.Name, t.pack(left), a.EndpointID)
		}
	}
}

// forgetFormerAddress takes from a listing that stays the events and the kept inputs of scores that tell of the endpoints.
func (t *tx) forgetFormerAddress(ctx context.Context, plan *Erasure, l Listing) {
	for _, event := range txList(ctx, t, scanEvent, selectEvents+` WHERE listing_id = $1`, l.ID) {
		if plan.isNamedIn(event.Detail) {
			t.exec(ctx, `DELETE FROM events WHERE id = $1`, event.ID)
		}
	}
	for _, r := range txList(ctx, t, func(row scanner) (r DatedRecord, err error) {
		err = row.Scan(&r.Kind, timeColumn{&r.At}, &r.Data)
		return r, err
	}, `SELECT kind, at, data FROM score_history WHERE kind IN `+recordsByRef+` AND name = $1 AND data IS NOT NULL`, l.Ref) {
		var kept struct {
			EndpointID int64 `json:"endpoint_id"`
		}
		if json.Unmarshal(r.Data, &kept) == nil && (plan.hasEndpoint(kept.EndpointID) || plan.isNamedIn(json.RawMessage(r.Data))) {
			t.exec(ctx, `DELETE FROM score_history WHERE kind = $1 AND name = $2 AND at = $3`, r.Kind, l.Ref, millis(r.At))
		}
	}
}

// forgottenRefs keeps a pass that was under way from writing the ref of a forgotten listing again.
func (t *tx) forgottenRefs(ctx context.Context, batch ScoreBatch) func(ScoreRecord) bool {
	isByRef := func(r ScoreRecord) bool { return strings.Contains(recordsByRef, "'"+r.Kind+"'") }
	var refs []string
	records := slices.Clone(batch.Records)
	for _, r := range batch.History {
		records = append(records, r.ScoreRecord)
	}
	for _, r := range records {
		if isByRef(r) {
			refs = append(refs, storable(r.Name))
		}
	}
	var gone []string
	if refs != nil {
		names, _ := json.Marshal(refs) // strings cannot fail
		gone = txList(ctx, t, column[string], `SELECT value FROM `+t.idTable()+` WHERE NOT EXISTS (SELECT 1 FROM listings WHERE ref = value)`, string(names))
	}
	return func(r ScoreRecord) bool { return isByRef(r) && slices.Contains(gone, r.Name) }
}
