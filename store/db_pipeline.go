package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// On PostgreSQL a round trip costs more than most statements, so those whose result is not needed
// yet are held back and sent together: before the next read, and before the commit. Their errors
// surface then. On SQLite they run at once.

const maxHeldBack = 2000

// exec runs a statement whose result does not matter.
func (t *tx) exec(ctx context.Context, text string, args ...any) error {
	return t.execOr(ctx, nil, text, args...)
}

// execOr fails the transaction with unchanged, if that is set and the statement changes no row.
func (t *tx) execOr(ctx context.Context, unchanged error, text string, args ...any) error {
	if !t.postgres {
		changed, err := t.change(ctx, text, args...)
		if err == nil && changed == 0 {
			return unchanged
		}
		return err
	}
	t.heldBack.Queue(text, args...).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 {
			return unchanged
		}
		return nil
	})
	if t.heldBack.Len() >= maxHeldBack {
		return t.flush(ctx)
	}
	return nil
}

// insert runs a statement that returns an id, which is there once the transaction has committed.
func (t *tx) insert(ctx context.Context, id *int64, text string, args ...any) (err error) {
	if !t.postgres {
		*id, err = one(ctx, t, column[int64], text, args...)
		return err
	}
	t.heldBack.Queue(text, args...).QueryRow(func(row pgx.Row) error { return row.Scan(id) })
	return nil
}

func (t *tx) flush(ctx context.Context) error {
	if t.heldBack.Len() == 0 {
		return nil
	}
	batch := t.heldBack
	t.heldBack = pgx.Batch{}
	return t.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close() })
}
