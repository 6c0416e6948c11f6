package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A removal sets one of these in its own transaction, so that what a crash leaves undone is known.
const (
	// compactionSetting is there until a prune's space has been given back.
	compactionSetting = "compaction"
	// erasureSetting is there, with the id of a forget's record, until its bytes have left the files.
	erasureSetting = "erasure"
)

// readersTimeout bounds the wait for transactions that can still see what was forgotten.
const readersTimeout = 30 * time.Second

var errStillRead = errors.New("another process is still reading the archive as it was, as a backup does")

// Size returns the bytes that the database takes.
func (s Retention) Size(ctx context.Context) (int64, error) {
	return one(ctx, s.reader, column[int64], s.dialect(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`,
		`SELECT CAST(sum(pg_total_relation_size(oid)) AS BIGINT) `+ownPostgresTables))
}

const ownPostgresTables = `FROM pg_class WHERE relkind = 'r' AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'log_head'::regclass)`

// ErasurePending reports a forget whose bytes may still be in the database's files.
func (s Retention) ErasurePending(ctx context.Context) (bool, error) {
	pending, err := Settings(s).Get(ctx, erasureSetting)
	return pending != "", err
}

// Compact gives back the space that prunes have freed, and erases what was forgotten. It rewrites what it
// compacts, and so needs room for a copy; writers wait meanwhile. With nothing to do it only reads.
func (s Retention) Compact(ctx context.Context) error {
	erasure, err := Settings(s).Get(ctx, erasureSetting)
	if err != nil {
		return err
	}
	if compaction, err := Settings(s).Get(ctx, compactionSetting); err != nil || erasure+compaction == "" {
		return err
	}
	if s.postgres {
		err = s.compactPostgres(ctx, erasure != "")
	} else {
		err = s.compactSQLite(ctx, erasure != "")
	}
	if err != nil {
		return s.Explain(err)
	}
	return s.exec(ctx, `DELETE FROM settings WHERE name = $1 OR name = $2 AND value = $3`, compactionSetting, erasureSetting, erasure)
}

// Tidy is Compact for a process that must go on serving. What a prune frees is used again by new runs,
// so SQLite is rewritten only once a quarter of it is free, and PostgreSQL, which would stop answering, never.
func (s Retention) Tidy(ctx context.Context) error {
	if s.postgres {
		_, err := s.writer.db.ExecContext(ctx, `VACUUM runs, blobs, blob_uses`)
		return err
	}
	worthIt, err := one(ctx, s.reader, column[bool], `SELECT 4 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count`)
	if err != nil || !worthIt {
		return err
	}
	return s.Compact(ctx)
}

func (s Retention) compactSQLite(ctx context.Context, erase bool) error {
	if erase {
		// A full-text index keeps a deleted row's terms until its segments are merged. The planner's statistics, if there are any, quote values.
		statements, err := list(ctx, s.reader, column[string], `SELECT format('INSERT INTO %s (%s) VALUES (''optimize'')', name, name) FROM sqlite_schema
			WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5%' UNION ALL SELECT 'ANALYZE' FROM sqlite_schema WHERE name = 'sqlite_stat1'`)
		for _, statement := range statements {
			err = errors.Join(err, s.exec(ctx, statement))
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.writer.db.ExecContext(ctx, `VACUUM`); err != nil {
		return err
	}
	// Until then the file is as it was. Another process's checkpoint, or a reader, makes it fail.
	return untilRead(ctx, func() (busy bool, err error) {
		err = s.writer.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, new(int), new(int))
		return busy, err
	})
}

func (s Retention) compactPostgres(ctx context.Context, erase bool) error {
	if !erase {
		return s.rewrite(ctx, "runs", "blobs", "blob_uses")
	}
	tables, err := list(ctx, s.reader, column[string], `SELECT relname::text `+ownPostgresTables)
	if err != nil {
		return err
	}
	// The planner's statistics quote values. A role that does not own the database is only warned about that table.
	tables = slices.DeleteFunc(tables, func(name string) bool { return !s.owns(name) })
	if err := s.rewrite(ctx, tables...); err != nil {
		return err
	}
	for _, table := range tables {
		if err := s.write(ctx, func(t *tx) { t.refreshStatistics(ctx, table) }); err != nil {
			return err
		}
	}
	return s.rewrite(ctx, "pg_statistic")
}

// refreshStatistics gives each column of an empty table its own type again, which drops what ANALYZE would leave.
func (t *tx) refreshStatistics(ctx context.Context, table string) {
	for _, statement := range txList(ctx, t, column[string], `SELECT format('ALTER TABLE %s ALTER %I TYPE %s %s', attrelid::regclass, attname,
			format_type(atttypid, atttypmod), (SELECT 'COLLATE ' || quote_ident(collname) FROM pg_collation WHERE oid = attcollation))
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attlen < 0 AND NOT attisdropped AND NOT EXISTS (SELECT 1 FROM `+table+`)
		AND attname IN (SELECT attname FROM pg_stats WHERE tablename = $1::text)`, table) {
		t.change(ctx, statement)
	}
	t.change(ctx, `ANALYZE `+table)
}

// rewrite waits first, since VACUUM keeps the rows that an older transaction can see.
func (s Retention) rewrite(ctx context.Context, tables ...string) error {
	next, err := one(ctx, s.reader, column[string], `SELECT pg_snapshot_xmax(pg_current_snapshot())::text`)
	if err == nil {
		err = untilRead(ctx, func() (bool, error) {
			return one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM pg_stat_activity WHERE
				backend_type IS DISTINCT FROM 'autovacuum worker' AND (age(backend_xid) > age($1::text::xid8::xid)
					OR (datname = current_database() OR datname IS NULL) AND age(backend_xmin) > age($1::text::xid8::xid)))`, next)
		})
	}
	if err == nil {
		_, err = s.writer.db.ExecContext(ctx, `VACUUM FULL `+strings.Join(tables, ", "))
	}
	return err
}

// owns tells our tables from those of others, which a PostgreSQL database may hold beside them.
func (s *database) owns(table string) bool {
	scripts, _ := fs.Glob(migrationFiles, "migrations/"+s.dialect("sqlite", "postgres")+"/*.sql") // the pattern is sound
	return slices.ContainsFunc(scripts, func(name string) bool {
		script, _ := migrationFiles.ReadFile(name) // it is embedded
		return bytes.Contains(script, []byte("CREATE TABLE "+table+" (")) || bytes.Contains(script, []byte("RENAME TO "+table+";"))
	})
}

func untilRead(ctx context.Context, stillRead func() (bool, error)) error {
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		if busy, err := stillRead(); err != nil {
			return struct{}{}, backoff.Permanent(fmt.Errorf("compacting: %w", err))
		} else if busy {
			return struct{}{}, errStillRead
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(readersTimeout))
	return err
}
