package watch

import (
	"context"
	"log/slog"

	"github.com/rs/zerolog"
)

// queueLog passes River's warnings and errors on to our log.
type queueLog struct{ log zerolog.Logger }

// Enabled is false during a shutdown, when every service would report its own cancellation.
func (queueLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && ctx.Err() == nil
}

func (l queueLog) Handle(_ context.Context, record slog.Record) error {
	event := l.log.Warn()
	record.Attrs(func(attr slog.Attr) bool {
		event.Str(attr.Key, attr.Value.String())
		return true
	})
	event.Msg("job queue: " + record.Message)
	return nil
}

func (l queueLog) WithAttrs([]slog.Attr) slog.Handler { return l }
func (l queueLog) WithGroup(string) slog.Handler      { return l }
