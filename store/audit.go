package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// The audit reads in short pages, so that it holds no snapshot open and little in memory. What must
// agree at one moment, such as a run and its leaf, is read by one statement.

// Size counts the rows that the other methods will give.
func (s Audit) Size(ctx context.Context) (int64, error) {
	return one(ctx, s.reader, column[int64], `SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM blobs) + (SELECT count(*) FROM actions)
		+ (SELECT count(*) FROM baselines) + (SELECT count(*) FROM log_leaves) + (SELECT count(*) FROM private_log_leaves)
		+ (SELECT count(*) FROM endpoints) + (SELECT count(*) FROM events)`)
}

// Audited is a row as the audit found it. If it is Unreadable, Value may be incomplete.
type Audited[T any] struct {
	ID         int64
	Value      T
	Unreadable bool
}

// pages walks a table up to the last id that it had at the start. The query selects the id and then
// what scan reads, of the rows with ids in ($1, $2], and at most $3 of them.
func pages[T any](ctx context.Context, s Audit, lastID string, size int, scan func(scanner) (T, error), text string) iter.Seq2[Audited[T], error] {
	return func(yield func(Audited[T], error) bool) {
		last, err := one(ctx, s.reader, column[int64], lastID)
		for after := int64(math.MinInt64); err == nil; {
			var page []Audited[T]
			page, err = list(ctx, s.reader, func(row scanner) (a Audited[T], _ error) {
				var damage error
				a.Value, damage = scan(precededBy{row, &a.ID})
				a.Unreadable = damage != nil
				return a, nil
			}, text, after, last, size)
			for _, audited := range page {
				if after = audited.ID; !yield(audited, nil) {
					return
				}
			}
			if err == nil && len(page) < size {
				return
			}
		}
		yield(Audited[T]{}, err)
	}
}

type precededBy struct {
	row scanner
	id  *int64
}

func (r precededBy) Scan(dest ...any) error { return r.row.Scan(slices.Insert(dest, 0, any(r.id))...) }

func lastIDOf(table string) string { return `SELECT coalesce(max(id), 0) FROM ` + table }

// LogTrace is what the log holds of a stored statement.
type LogTrace struct {
	// Leaf is nil if the statement is neither in the log nor queued for it.
	Leaf []byte
	// Position is nil while it is queued.
	Position *int64
}

func traceColumns(kind EntryKind, id string) string {
	return fmt.Sprintf(`coalesce(l.position, pl.position), coalesce(l.leaf, pl.leaf, (SELECT q.leaf FROM log_queue q WHERE q.kind = %d AND q.entry_id = %s LIMIT 1))`, kind, id)
}

func traceJoin(kind EntryKind, id string) string {
	return fmt.Sprintf(` LEFT JOIN log_leaves l ON l.kind = %d AND l.entry_id = %s
		LEFT JOIN private_log_leaves pl ON pl.kind = %[1]d AND pl.entry_id = %[2]s`, kind, id)
}

// TracedRun is a run with its endpoint, whose URL is empty if it is gone.
type TracedRun struct {
	Run
	LogTrace
	Kind Kind
	URL  string
}

// Runs gives every run.
func (s Audit) Runs(ctx context.Context) iter.Seq2[Audited[TracedRun], error] {
	return pages(ctx, s, lastIDOf("runs"), 200, func(row scanner) (t TracedRun, err error) {
		t.Run, err = scanRun(followedBy(row, orZero(&t.Kind), orZero(&t.URL), &t.Position, &t.Leaf))
		return t, err
	}, `SELECT r.id, `+runHeadColumns+`, r.signature, r.record, b.data, e.kind, e.url, `+traceColumns(RunEntry, "r.id")+`
		FROM runs r LEFT JOIN blobs b ON b.id = r.base_id LEFT JOIN endpoints e ON e.id = r.endpoint_id`+traceJoin(RunEntry, "r.id")+`
		WHERE r.id > $1 AND r.id <= $2 ORDER BY r.id LIMIT $3`)
}

// TracedAction is an approval or a correction.
type TracedAction struct {
	Action Action
	LogTrace
	// Applied is whether a baseline, a correction or a backtest refers to it.
	Applied bool
	// Target and ExcludedRunID are the ref and the run under which a correction is filed.
	Target, ExcludedRunID string
}

// Actions gives every action.
func (s Audit) Actions(ctx context.Context) iter.Seq2[Audited[TracedAction], error] {
	return pages(ctx, s, lastIDOf("actions"), 200, func(row scanner) (t TracedAction, err error) {
		a := &t.Action
		err = row.Scan(timeColumn{&a.At}, &a.PayloadType, &a.Payload, &a.KeyID, &a.Signature, &t.Position, &t.Leaf,
			&t.Applied, orZero(&t.Target), runIDColumn{&t.ExcludedRunID})
		return t, err
	}, `SELECT a.id, a.at, a.payload_type, a.payload, a.key_id, a.signature, `+traceColumns(ActionEntry, "a.id")+`,
			c.action_id IS NOT NULL OR a.id IN (SELECT action_id FROM baselines UNION ALL SELECT action_id FROM backtests), t.ref, c.run_uuid
		FROM actions a LEFT JOIN corrections c ON c.action_id = a.id LEFT JOIN listings t ON t.id = c.listing_id`+traceJoin(ActionEntry, "a.id")+` WHERE a.id > $1 AND a.id <= $2 ORDER BY a.id LIMIT $3`)
}

// TracedBaseline is a baseline with its endpoint's URL and the payload of its approval, which are empty if gone.
type TracedBaseline struct {
	Baseline
	URL      string
	Approval []byte
}

// Baselines gives every baseline.
func (s Audit) Baselines(ctx context.Context) iter.Seq2[Audited[TracedBaseline], error] {
	return pages(ctx, s, lastIDOf("baselines"), 200, func(row scanner) (t TracedBaseline, err error) {
		err = row.Scan(&t.EndpointID, runIDColumn{&t.RunID}, &t.Digest, &t.ApprovedBy, timeColumn{&t.ApprovedAt}, orZero(&t.URL), &t.Approval)
		return t, err
	}, `SELECT b.id, b.endpoint_id, b.run_uuid, b.digest, b.approved_by, b.approved_at, e.url, a.payload FROM baselines b
		LEFT JOIN endpoints e ON e.id = b.endpoint_id LEFT JOIN actions a ON a.id = b.action_id WHERE b.id > $1 AND b.id <= $2 ORDER BY b.id LIMIT $3`)
}

// Blobs gives every blob's digest.
func (s Audit) Blobs(ctx context.Context) iter.Seq2[Audited[string], error] {
	return pages(ctx, s, lastIDOf("blobs"), 200, func(row scanner) (string, error) {
		digest, err := column[[]byte](row)
		return digestText(digest), err
	}, `SELECT id, digest FROM blobs WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`)
}

// Removals counts the records of prunes and forgets.
func (s Audit) Removals(ctx context.Context, payloadType string) (int64, error) {
	return one(ctx, s.reader, column[int64], `SELECT count(*) FROM actions WHERE payload_type = $1`, payloadType)
}

// Endpoints gives every endpoint with its current state.
func (s Audit) Endpoints(ctx context.Context) iter.Seq2[Audited[Endpoint], error] {
	return pages(ctx, s, lastIDOf("endpoints"), 200, scanEndpoint, `SELECT e.id, `+endpointColumns+`
		FROM endpoints e LEFT JOIN states s ON s.endpoint_id = e.id WHERE e.id > $1 AND e.id <= $2 ORDER BY e.id LIMIT $3`)
}

// Events gives every event.
func (s Audit) Events(ctx context.Context) iter.Seq2[Audited[Event], error] {
	return pages(ctx, s, lastIDOf("events"), 200, scanEvent, `SELECT id, `+selectEvents[len("SELECT "):]+` WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`)
}

// TracedLeaf is a row of the log or of its queue.
type TracedLeaf struct {
	Entry Entry
	Leaf  []byte
	// Hashes are the tree hashes that the leaf completed. A queued leaf has none.
	Hashes []byte
	// Stored is whether the entry is in the archive.
	Stored bool
	// Logged is whether a queued entry is in the log already.
	Logged bool
}

func scanTracedLeaf(row scanner) (t TracedLeaf, err error) {
	err = row.Scan(&t.Entry.Kind, &t.Entry.ID, &t.Leaf, &t.Hashes, &t.Logged, &t.Stored)
	return t, err
}

func entryStored() string {
	return fmt.Sprintf(`(x.kind = %d AND EXISTS (SELECT 1 FROM runs WHERE id = x.entry_id))
		OR (x.kind = %d AND EXISTS (SELECT 1 FROM actions WHERE id = x.entry_id))`, RunEntry, ActionEntry)
}

// Leaves gives every leaf of a log, in order, with its position as the ID.
func (s Audit) Leaves(ctx context.Context, log Log) iter.Seq2[Audited[TracedLeaf], error] {
	return pages(ctx, s, `SELECT coalesce(max(position), 0) FROM `+log.table("log_leaves"), 1000, scanTracedLeaf,
		`SELECT x.position, x.kind, x.entry_id, x.leaf, x.hashes, FALSE, `+entryStored()+`
		FROM `+log.table("log_leaves")+` x WHERE x.position > $1 AND x.position <= $2 ORDER BY x.position LIMIT $3`)
}

// Queue gives every leaf that waits to enter the log.
func (s Audit) Queue(ctx context.Context) iter.Seq2[Audited[TracedLeaf], error] {
	return pages(ctx, s, lastIDOf("log_queue"), 1000, scanTracedLeaf,
		`SELECT x.id, x.kind, x.entry_id, x.leaf, NULL, EXISTS (SELECT 1 FROM log_leaves l WHERE l.kind = x.kind AND l.entry_id = x.entry_id), `+entryStored()+`
		FROM log_queue x WHERE x.id > $1 AND x.id <= $2 ORDER BY x.id LIMIT $3`)
}

// LeavesPastHead counts the leaves that no checkpoint covers. A sound log has none at any moment.
func (s Audit) LeavesPastHead(ctx context.Context, log Log) (int64, error) {
	return one(ctx, s.reader, column[int64], `SELECT count(*) FROM `+log.table("log_leaves")+` WHERE position >= (SELECT max(size) FROM `+log.table("log_head")+`)`)
}

// File returns what SQLite finds wrong with its own pages and indexes. PostgreSQL has no such command.
func (s Audit) File(ctx context.Context) ([]string, error) {
	if s.postgres {
		return nil, nil
	}
	// A connection that has searched before would check the index against the layout that it remembers,
	// and call a writer's later merge corruption. A search in the same snapshot makes it read the layout again.
	snapshot, err := s.reader.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer snapshot.Rollback() //nolint:errcheck // it only read
	// Damage that fails the search is for the check to name.
	_, _ = snapshot.ExecContext(ctx, `SELECT rowid FROM search WHERE search MATCH 'a' LIMIT 1`)
	lines, err := list(ctx, snapshotQuerier{snapshot}, column[string], `PRAGMA integrity_check(20)`)
	if slices.Equal(lines, []string{"ok"}) {
		return nil, err
	}
	return lines, err
}

type snapshotQuerier struct{ *sql.Tx }

func (q snapshotQuerier) query(ctx context.Context, text string, args ...any) (*sql.Rows, error) {
	return q.QueryContext(ctx, text, args...)
}

// Corrupt reports whether an error comes from damage to the database, rather than from failing to reach it.
func Corrupt(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()&0xff == sqlite3.SQLITE_CORRUPT || failure.Code()&0xff == sqlite3.SQLITE_NOTADB
	}
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == "XX001" || failure.Code == "XX002")
}
