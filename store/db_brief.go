package store

import "context"

// Brief returns the context to use for a few indexed reads. On SQLite it cannot be cancelled, which
// spares two goroutines a statement; on PostgreSQL, where a read can hang, it is ctx.
func (s *database) Brief(ctx context.Context) context.Context {
	if s.postgres {
		return ctx
	}
	return context.WithoutCancel(ctx)
}
