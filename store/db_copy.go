package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// CopyProgress is told after each row how many of all the rows are copied.
type CopyProgress func(done, total int64)

// CopyTo copies a SQLite archive, as it is at one moment, into an empty PostgreSQL one. It is one
// transaction, so a copy that fails leaves the target empty. It returns the number of rows.
func (s *Store) CopyTo(ctx context.Context, target *Store, progress CopyProgress) (int64, error) {
	if s.postgres || !target.postgres {
		return 0, errors.New("a copy goes from SQLite to PostgreSQL; use pg_dump to move a PostgreSQL archive")
	}
	if err := s.refuseIfServed(ctx); err != nil {
		return 0, err
	}
	begun, err := s.reader.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer begun.Rollback() //nolint:errcheck // it only read
	conn, err := pgx.Connect(ctx, target.options.PostgresURL)
	if err != nil {
		return 0, err
	}
	defer conn.Close(context.WithoutCancel(ctx))

	c := &copier{progress: progress, source: &tx{database: &database{writer: new(pool)}, sql: begun, statements: map[string]*sql.Stmt{}}}
	err = pgx.BeginFunc(ctx, conn, func(to pgx.Tx) error {
		c.target = to
		if err := c.copyAll(ctx); err != nil {
			return err
		}
		return s.refuseIfServed(ctx)
	})
	if err != nil {
		return 0, err
	}
	_, err = conn.Exec(ctx, `ANALYZE`)
	return c.done, err
}

// refuseIfServed fails while a process leads the job queue, and so may store runs that a copy would
// lack. A lead that a crash left behind ends within seconds.
func (s *Store) refuseIfServed(ctx context.Context) error {
	leaders, err := one(ctx, s.reader, column[int64], `SELECT count(*) FROM river_leader WHERE expires_at > datetime('now', 'subsec')`)
	if err == nil && leaders > 0 {
		return errors.New("nothing was copied: 'lookout serve' is running on this archive, and what it stores from now on would be missing; stop it first")
	}
	return err
}

type copier struct {
	source      *tx
	target      pgx.Tx
	progress    CopyProgress
	done, total int64
}

func (c *copier) copyAll(ctx context.Context) error {
	// In the order of their creation, which puts a table after those that it refers to. Jobs are
	// left behind: the schedule makes them again.
	tables, err := list(ctx, c.source, column[string], `SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> '`+versionTable+`'
		AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'river_*' AND name NOT GLOB 'search*' ORDER BY rowid`)
	if err != nil {
		return err
	}
	if err := c.clearTarget(ctx, tables); err != nil {
		return err
	}
	for _, table := range append(slices.Clone(tables), "listings") { // each listing is indexed too
		rows, err := one(ctx, c.source, column[int64], `SELECT count(*) FROM `+table)
		if err != nil {
			return err
		}
		c.total += rows
	}
	for _, table := range tables {
		if err := c.copyTable(ctx, table); err != nil {
			return fmt.Errorf("copying %s: %w", table, err)
		}
	}
	return c.copyIndex(ctx)
}

// clearTarget refuses a target that holds anything but what opening an archive puts there.
func (c *copier) clearTarget(ctx context.Context, tables []string) error {
	if _, err := c.target.Exec(ctx, `LOCK TABLE `+strings.Join(tables, ", ")); err != nil {
		return err
	}
	var used bool
	if err := c.target.QueryRow(ctx, `SELECT EXISTS (SELECT FROM listings) OR EXISTS (SELECT FROM actions)`).Scan(&used); err != nil {
		return err
	}
	if used {
		return errors.New("the target database already holds an archive; copy into an empty one")
	}
	_, err := c.target.Exec(ctx, `TRUNCATE `+strings.Join(tables, ", ")+` CASCADE`)
	return err
}

func (c *copier) copyTable(ctx context.Context, table string) error {
	rows, err := c.source.query(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names := make([]string, len(types))
	cells := make([]any, len(types))
	for i, kind := range types {
		names[i] = kind.Name()
		cells[i] = cellFor(kind.DatabaseTypeName())
	}
	_, err = c.target.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		c.step()
		return cells, rows.Scan(cells...)
	}))
	if err != nil || !slices.Contains(names, "id") {
		return err
	}
	_, err = c.target.Exec(ctx, `SELECT setval(pg_get_serial_sequence($1, 'id'), max(id)) FROM `+table, table)
	return err
}

func cellFor(columnType string) any {
	switch columnType {
	case "BOOLEAN":
		return new(sql.NullBool)
	case "INTEGER":
		return new(sql.NullInt64)
	case "TEXT":
		return new(sql.NullString)
	case "BLOB":
		return new(sql.Null[[]byte])
	}
	return new(sql.NullFloat64)
}

// copyIndex makes the search index afresh, since SQLite's cannot be read back.
func (c *copier) copyIndex(ctx context.Context) error {
	for after := int64(0); ; {
		listings, err := list(ctx, c.source, scanListing, `SELECT `+listingColumns+` FROM listings l WHERE l.id > $1 ORDER BY l.id LIMIT 500`, after)
		if err != nil || len(listings) == 0 {
			return err
		}
		var batch pgx.Batch
		for _, l := range listings {
			after = l.ID
			c.step()
			if l.Status.Listed() {
				batch.Queue(indexOnPostgres, l.ID, c.source.document(ctx, l).String())
			}
		}
		if err := cmp.Or(c.source.err, c.target.SendBatch(ctx, &batch).Close()); err != nil {
			return fmt.Errorf("indexing listings: %w", err)
		}
	}
}

func (c *copier) step() {
	c.done++
	c.progress(c.done, c.total)
}
