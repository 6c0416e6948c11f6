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

// highestIDSetting, followed by a table's name, is the highest id that it had when rows were last forgotten.
const highestIDSetting = "highest_id "

// unusedID is the id for a new endpoint or listing. SQLite would give that of one that was forgotten,
// and what was still being worked out about that one would be stored about this.
func (t *tx) unusedID(table string) string {
	return t.dialect(`1 + max((SELECT coalesce(max(id), 0) FROM `+table+`),
		coalesce((SELECT CAST(value AS BIGINT) FROM settings WHERE name = '`+highestIDSetting+table+`'), 0))`, `DEFAULT`)
}

// retireIDs keeps the ids that a table has now from being given again.
func (t *tx) retireIDs(ctx context.Context, table string) {
	if !t.postgres {
		t.setSetting(ctx, highestIDSetting+table, strconv.FormatInt(t.id(ctx, `SELECT `+t.unusedID(table)+` - 1`), 10))
	}
}
