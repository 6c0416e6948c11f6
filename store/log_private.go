package store

import (
	"context"
	"fmt"
)

// Private returns the log of the statements about what is private. They are kept out of the public
// one, whose size and timing would tell of them.
func (s Log) Private() Log { return Log{s.database, true} }

// IsPrivate tells the two logs apart.
func (s Log) IsPrivate() bool { return s.private }

func (s Log) table(name string) string {
	if s.private {
		return "private_" + name
	}
	return name
}

// aboutPrivate is the condition that the statement of a leaf q is private now.
func aboutPrivate() string {
	return fmt.Sprintf(`CASE q.kind WHEN %d THEN EXISTS (SELECT 1 FROM private_endpoints p WHERE p.id = (SELECT r.endpoint_id FROM runs r WHERE r.id = q.entry_id))
		ELSE EXISTS (SELECT 1 FROM baselines b JOIN private_endpoints p ON p.id = b.endpoint_id WHERE b.action_id = q.entry_id)
		OR EXISTS (SELECT 1 FROM corrections c WHERE c.action_id = q.entry_id AND (c.listing_id IN (SELECT id FROM private_listings)
			OR EXISTS (SELECT 1 FROM private_endpoints p WHERE p.id IN (c.endpoint_id, c.former_endpoint_id))))
		OR EXISTS (SELECT 1 FROM settings WHERE name = '%s' || q.entry_id) END`, RunEntry, privateRecordSetting)
}

// takes is the condition that a queued leaf q is for this log.
func (s Log) takes() string {
	if s.private {
		return aboutPrivate()
	}
	return `NOT ` + aboutPrivate()
}

func hasEntry(table string) string {
	return `EXISTS (SELECT 1 FROM ` + table + ` x WHERE x.kind = q.kind AND x.entry_id = q.entry_id)`
}

// Waiting counts the statements that wait to enter this log.
func (s Log) Waiting(ctx context.Context) (int64, error) {
	return one(unfiltered(ctx), s.reader, column[int64], `SELECT count(*) FROM log_queue q WHERE `+s.takes())
}

// lockLogs makes the transaction the sequencer of both logs, and returns the public one's head.
func (t *tx) lockLogs(ctx context.Context) LogHead {
	return txOne(ctx, t, scanLogHead, `SELECT size, checkpoint FROM log_head`+t.forUpdate())
}

// beginPrivate returns the private log's head, and takes off the queue what was to be published and is private again.
func (t *tx) beginPrivate(ctx context.Context) LogHead {
	t.exec(ctx, `DELETE FROM log_queue WHERE id IN (SELECT id FROM log_queue q WHERE `+hasEntry("private_log_leaves")+` AND `+aboutPrivate()+`)`)
	return txOne(ctx, t, scanLogHead, `SELECT size, checkpoint FROM private_log_head`)
}

// publish queues for the public log what has ceased to be private: the runs of these endpoints, and any
// approval or correction. Their proofs then say nothing of the private log.
func (t *tx) publish(ctx context.Context, endpointIDs []int64) {
	t.lockLogs(ctx) // or a sequencer that still finds them private could add one behind our back
	queue := func(kind EntryKind, entries string, args ...any) {
		t.exec(ctx, fmt.Sprintf(`INSERT INTO log_queue (kind, entry_id, leaf) SELECT kind, entry_id, leaf FROM private_log_leaves q
			WHERE kind = %d AND entry_id IN (%s) AND NOT %s AND NOT %s AND NOT %s ORDER BY position`,
			kind, entries, aboutPrivate(), hasEntry("log_leaves"), hasEntry("log_queue")), args...)
	}
	for _, id := range endpointIDs {
		queue(RunEntry, `SELECT id FROM runs WHERE endpoint_id = $1`, id)
	}
	queue(ActionEntry, `SELECT action_id FROM baselines UNION ALL SELECT action_id FROM corrections`)
}
