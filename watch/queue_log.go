package watch

import (
	"context"
	"log/slog"
)

// queueLog passes River's warnings and errors on to our log.
type queueLog struct{ slog.Handler }

// Enabled is false during a shutdown, when every service would report its own cancellation.
func (queueLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && ctx.Err() == nil
}
