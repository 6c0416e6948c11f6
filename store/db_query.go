package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// querier is the pool or a transaction.
type querier interface {
	query(ctx context.Context, text string, args ...any) (*sql.Rows, error)
}

// scanner is one row.
type scanner interface{ Scan(dest ...any) error }

// list reads every row before it returns, so that its connection is free for the next query.
func list[T any](ctx context.Context, q querier, scan func(scanner) (T, error), text string, args ...any) ([]T, error) {
	rows, err := q.query(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// one reads the first row, or gives ErrNotFound.
func one[T any](ctx context.Context, q querier, scan func(scanner) (T, error), text string, args ...any) (item T, err error) {
	items, err := list(ctx, q, scan, text, args...)
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, ErrNotFound
	}
	return items[0], nil
}

// optional makes a missing row the zero value.
func optional[T any](item T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return item, err
}

// column scans a row of one column.
func column[T any](row scanner) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// pool is a database with a cache of prepared statements: SQLite takes longer to parse most of
// our statements than to run them. No statement's text holds a value, so they are few.
type pool struct {
	db *sql.DB
	// cache is false when the driver has its own.
	cache    bool
	prepared sync.Map // text to *sql.Stmt
	public   *publicReads
}

// lookup returns the statement if it is cached.
func (p *pool) lookup(text string) *sql.Stmt {
	cached, _ := p.prepared.Load(text)
	statement, _ := cached.(*sql.Stmt)
	return statement
}

// prepare caches a statement. A failure only costs speed: running the text reports it.
func (p *pool) prepare(ctx context.Context, text string) {
	if !p.cache || p.lookup(text) != nil {
		return
	}
	if statement, err := p.db.PrepareContext(ctx, text); err == nil {
		if _, raced := p.prepared.LoadOrStore(text, statement); raced {
			_ = statement.Close()
		}
	}
}

func (p *pool) query(ctx context.Context, text string, args ...any) (_ *sql.Rows, err error) {
	if IsPublic(ctx) {
		if text, err = p.public.rewrite(ctx, text); err != nil {
			return nil, err
		}
	}
	p.prepare(ctx, text)
	if statement := p.lookup(text); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return p.db.QueryContext(ctx, text, args...)
}

// followedBy lets a scan function read a row that has more columns after its own.
func followedBy(row scanner, more ...any) scanner { return longerRow{row, more} }

type longerRow struct {
	row  scanner
	more []any
}

func (r longerRow) Scan(dest ...any) error { return r.row.Scan(append(dest, r.more...)...) }
