//go:build linux

package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

func (o *observatory) withPostgres(work func(*pgx.Conn)) {
	conn, err := pgx.Connect(o.b.Context(), o.DB)
	check(o.b, err)
	defer conn.Close(o.b.Context())
	work(conn)
}

// counts reads rows of a name and a number. It is empty on SQLite.
func (o *observatory) counts(query string) map[string]int64 {
	found := map[string]int64{}
	if o.postgres == nil {
		return found
	}
	o.withPostgres(func(conn *pgx.Conn) {
		var name string
		var count int64
		rows, _ := conn.Query(o.b.Context(), query) // ForEachRow gives its error
		_, err := pgx.ForEachRow(rows, []any{&name, &count}, func() error { found[name] = count; return nil })
		check(o.b, err)
	})
	return found
}

func (o *observatory) relationSizes() map[string]int64 {
	return o.counts(`SELECT relname, pg_table_size(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')`)
}

// rowsRead counts the rows that ended connections have read, by the index or else the table.
func (o *observatory) rowsRead() map[string]int64 {
	return o.counts(`SELECT relname, seq_tup_read FROM pg_stat_user_tables UNION ALL SELECT indexrelname, idx_tup_read FROM pg_stat_user_indexes`)
}

// logGrowth names the tables and indexes that grew by one or more for each of n runs.
func (o *observatory) logGrowth(unit string, before, after map[string]int64, n int) {
	var grown []string
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if each := (after[name] - before[name]) / int64(n); each > 0 {
			grown = append(grown, fmt.Sprint(name, " ", each))
		}
	}
	if grown != nil {
		o.b.Logf("%s a run: %s", unit, strings.Join(grown, ", "))
	}
}
