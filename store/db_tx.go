package store

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"
)

// tx is a write transaction. It keeps its first error, as a bufio.Writer does: from then on its
// statements do nothing and give zero values, and write rolls back and returns that error.
//
// Its statements are short and are not cancelled one by one; a cancelled context rolls it all back.
type tx struct {
	*database
	conn       *sql.Conn
	sql        *sql.Tx
	heldBack   pgx.Batch
	statements map[string]*sql.Stmt // nil for a text that the pool has not prepared
	err        error
	// searchChanged must be set by whatever changes which listings a search can find.
	searchChanged bool
}

// fail keeps an error, which may be nil, unless there is an earlier one.
func (t *tx) fail(err error) { t.err = cmp.Or(t.err, err) }

// txList is list within a transaction.
func txList[T any](ctx context.Context, t *tx, scan func(scanner) (T, error), text string, args ...any) []T {
	items, err := list(ctx, t, scan, text, args...)
	t.fail(err)
	return items
}

// txOne is one within a transaction, which fails if there is no row.
func txOne[T any](ctx context.Context, t *tx, scan func(scanner) (T, error), text string, args ...any) T {
	item, err := one(ctx, t, scan, text, args...)
	t.fail(err)
	return item
}

func (t *tx) id(ctx context.Context, text string, args ...any) int64 {
	return txOne(ctx, t, column[int64], text, args...)
}

func (t *tx) ids(ctx context.Context, text string, args ...any) []int64 {
	return txList(ctx, t, column[int64], text, args...)
}

// pack encodes a value for a column of compressed JSON.
func (t *tx) pack(value any) []byte {
	packed, err := packJSON(value)
	t.fail(err)
	return packed
}

func (t *tx) statement(text string) *sql.Stmt {
	statement, seen := t.statements[text]
	if !seen {
		if statement = t.writer.lookup(text); statement != nil {
			statement = t.sql.Stmt(statement)
		}
		t.statements[text] = statement
	}
	return statement
}

func (t *tx) uninterrupted(ctx context.Context) context.Context {
	if t.postgres {
		return ctx // a statement can hang on the network
	}
	return context.Background() // the SQLite driver starts a goroutine for each statement that can be cancelled
}

func (t *tx) query(ctx context.Context, text string, args ...any) (*sql.Rows, error) {
	if t.flush(ctx); t.err != nil {
		return nil, t.err
	}
	if statement := t.statement(text); statement != nil {
		return statement.QueryContext(t.uninterrupted(ctx), args...)
	}
	return t.sql.QueryContext(t.uninterrupted(ctx), text, args...)
}

func (t *tx) result(ctx context.Context, text string, args ...any) (result sql.Result) {
	if t.flush(ctx); t.err != nil {
		return nil
	}
	if statement := t.statement(text); statement != nil {
		result, t.err = statement.ExecContext(t.uninterrupted(ctx), args...)
	} else {
		result, t.err = t.sql.ExecContext(t.uninterrupted(ctx), text, args...)
	}
	return result
}

// change runs a statement and returns how many rows it changed.
func (t *tx) change(ctx context.Context, text string, args ...any) (changed int64) {
	if result := t.result(ctx, text, args...); t.err == nil {
		changed, t.err = result.RowsAffected()
	}
	return changed
}

// write runs work in one transaction. It runs it again after a deadlock, so work must start
// afresh each time, and must read through its tx alone.
func (s *database) write(ctx context.Context, work func(*tx)) error {
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		if err = s.writeOnce(ctx, work); !deadlocked(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(&backoff.ZeroBackOff{}), backoff.WithMaxTries(4))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return s.Explain(err)
}

func (s *database) writeOnce(ctx context.Context, work func(*tx)) error {
	if err := s.CheckFiles(); err != nil {
		return err
	}
	conn, err := s.writer.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	begun, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // it does nothing after a commit
	t := &tx{database: s, conn: conn, sql: begun, statements: map[string]*sql.Stmt{}}
	if t.fence(ctx); t.err == nil {
		work(t)
		t.newSearchVersion(ctx)
	}
	t.flush(ctx)
	if t.fail(s.CheckFiles()); t.err != nil {
		return t.err
	}
	if err := begun.Commit(); err != nil {
		return err
	}
	_ = conn.Close()
	// Preparing needs the writer's only connection, so it waits until now.
	for text, statement := range t.statements {
		if statement == nil {
			s.writer.prepare(ctx, text)
		}
	}
	return nil
}

// exec runs one statement as its own transaction.
func (s *database) exec(ctx context.Context, text string, args ...any) error {
	return s.write(ctx, func(t *tx) { t.exec(ctx, text, args...) })
}
