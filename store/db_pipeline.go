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
func (t *tx) exec(ctx context.Context, text string, args ...any) { t.execOr(ctx, nil, text, args...) }

// execOr fails the transaction with unchanged, if that is set and the statement changes no row.
func (t *tx) execOr(ctx context.Context, unchanged error, text string, args ...any) {
	if !t.postgres {
		if t.change(ctx, text, args...) == 0 {
			t.fail(unchanged)
		}
		return
	}
	t.heldBack.Queue(text, args...).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 {
			return unchanged
		}
		return nil
	})
	if t.heldBack.Len() >= maxHeldBack {
		t.flush(ctx)
	}
}

// insert adds a row, whose id is there once the transaction has committed.
func (t *tx) insert(ctx context.Context, id *int64, text string, args ...any) {
	if t.postgres {
		t.heldBack.Queue(text+` RETURNING id`, args...).QueryRow(func(row pgx.Row) error { return row.Scan(id) })
	} else if result := t.result(ctx, text, args...); t.err == nil {
		*id, t.err = result.LastInsertId()
	}
}

func (t *tx) flush(ctx context.Context) {
	if t.err == nil && t.heldBack.Len() > 0 {
		t.err = t.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(ctx, &t.heldBack).Close() })
	}
	t.heldBack = pgx.Batch{}
}
