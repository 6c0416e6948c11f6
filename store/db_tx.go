package store

import (
	"context"
	"database/sql"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// tx is a write transaction. Its statements are short and are not cancelled one by one; a
// cancelled context rolls the whole transaction back.
type tx struct {
	*database
	conn       *sql.Conn
	sql        *sql.Tx
	heldBack   pgx.Batch
	statements map[string]*sql.Stmt // nil for a text that the pool has not prepared
}

func (t *tx) statement(text string) *sql.Stmt {
	statement, seen := t.statements[text]
	if !seen {
		if statement, _ = t.writer.lookup(text); statement != nil {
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
	if err := t.flush(ctx); err != nil {
		return nil, err
	}
	if statement := t.statement(text); statement != nil {
		return statement.QueryContext(t.uninterrupted(ctx), args...)
	}
	return t.sql.QueryContext(t.uninterrupted(ctx), text, args...)
}

// change runs a statement and returns how many rows it changed.
func (t *tx) change(ctx context.Context, text string, args ...any) (int64, error) {
	err := t.flush(ctx)
	if err != nil {
		return 0, err
	}
	var result sql.Result
	if statement := t.statement(text); statement != nil {
		result, err = statement.ExecContext(t.uninterrupted(ctx), args...)
	} else {
		result, err = t.sql.ExecContext(t.uninterrupted(ctx), text, args...)
	}
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// write runs work in one transaction. It runs it again after a deadlock, so work must start
// afresh each time, and must read through its tx alone.
func (s *database) write(ctx context.Context, work func(*tx) error) (err error) {
	for range 4 {
		if err = s.writeOnce(ctx, work); !deadlocked(err) {
			break
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return explainSQLite(filepath.Join(s.options.Dir, SQLiteFile), err)
}

func (s *database) writeOnce(ctx context.Context, work func(*tx) error) error {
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
	if err := t.fence(ctx); err != nil {
		return err
	}
	if err := work(t); err != nil {
		return err
	}
	if err := t.flush(ctx); err != nil {
		return err
	}
	if err := s.CheckFiles(); err != nil {
		return err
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
	return s.write(ctx, func(t *tx) error { return t.exec(ctx, text, args...) })
}
