package store

import (
	"testing"

	"golang.org/x/mod/sumdb/tlog"
)

func TestTheLogsQueueUsesItsPagesAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		if !s.postgres {
			return // SQLite has no dead rows
		}
		ctx := t.Context()
		noError(t, s.exec(ctx, `ALTER TABLE log_queue SET (autovacuum_enabled = false)`))
		var sizes []int64
		for batch := range 3 {
			noError(t, s.exec(ctx, `INSERT INTO log_queue (kind, entry_id, leaf) SELECT 1, $1 + n, sha256('') FROM generate_series(1, $2) n`, batch*sequenceBatch, sequenceBatch))
			noError(t, s.Log.Sequence(ctx, func(tlog.Tree) ([]byte, error) { return []byte("signed"), nil }))
			sizes = append(sizes, must(one(ctx, s.reader, column[int64], `SELECT pg_relation_size('log_queue')`))(t))
		}
		if sizes[2] > 2*sizes[0] {
			t.Errorf("it grew thus: %v", sizes)
		}
	})
}
