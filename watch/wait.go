package watch

import (
	"context"
	"time"

	"github.com/mcplookout/lookout/internal/contain"
)

// briefly takes one short step on the archive.
func briefly(ctx context.Context, step func(context.Context) error) (err error) {
	defer contain.Panic(&err)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return step(ctx)
}

// pause waits for a duration, and reports false if the context ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
