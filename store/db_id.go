package store

import (
	"context"
	"strconv"
	"time"
)

// insertTimed inserts a row whose id the public sees, and returns that id. It is the time in microseconds,
// or else the next one up: the gaps in a count would tell how many private rows there are.
func (t *tx) insertTimed(ctx context.Context, table, columns, values string, args ...any) int64 {
	text := `INSERT INTO ` + table + ` (id, ` + columns + `) VALUES (` + t.dialect("max", "greatest") + `($` + strconv.Itoa(len(args)+1) +
		`, (SELECT coalesce(max(id), 0) + 1 FROM ` + table + `)), ` + values + `) ON CONFLICT (id) DO NOTHING RETURNING id`
	for t.err == nil { // on PostgreSQL another transaction can take the same id
		if ids := t.ids(ctx, text, append(args, time.Now().UnixMicro())...); ids != nil {
			return ids[0]
		}
	}
	return 0
}
