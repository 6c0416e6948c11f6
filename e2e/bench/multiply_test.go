//go:build linux

package bench

import (
	"fmt"
	"path"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcplookout/lookout/store"
)

// copies numbers the endpoints from $1 up to $2 as e2e/fleet does. A sync numbers its rows from 1
// in that order, so each copy has a model that serves the same list.
var copies = fmt.Sprintf(`WITH copies AS (SELECT n, n %% %d + 1 AS model, n - n %% 3 + 1 AS host,
	format('127.%%s.%%s.%%s', 2 + n / 3 / 62500, n / 3 / 250 %% 250, 1 + n / 3 %% 250) AS address,
	'fleet' || lpad((n %% %[1]d)::text, 7, '0') AS was, 'fleet' || lpad(n::text, 7, '0') AS now
	FROM generate_series($1::int, $2::int - 1) n) `, realLists)

// copied gives, for each table that a sync writes, how a copy finds its model's row m, and what it changes there.
var copied = []struct{ table, model, changes string }{
	{"hosts", `m.id = 1 AND n % 3 = 0`, `'id', host, 'name', '[' || address || ']'`},
	{"listings", `m.id = model`, `'id', n + 1, 'ref', replace(ref, was, now), 'ref_key', replace(ref_key, was, now)`},
	{"last_listed", `listing_id = model`, `'listing_id', n + 1`},
	{"endpoints", `m.id = model`, `'id', n + 1, 'host_id', host, 'url', ` + moved("url") + `, 'identity', ` + moved("identity") + `, 'address_key', ` + moved("address_key")},
	{"listing_endpoints", `listing_id = model`, `'listing_id', n + 1, 'endpoint_id', n + 1`},
	{"search", `listing_id = model`, `'listing_id', n + 1, 'terms', replace(terms::text, was, now)`},
}

func moved(column string) string {
	return `regexp_replace(` + column + `, '127[.0-9]+(:\d+/mcp/)\d+', address || '\1' || n)`
}

// multiply copies the synced listings until there are n, each with its own ref and endpoint, in a
// small part of the time that syncing them would take. A copy's details name its model's address.
func (o *observatory) multiply(n int) {
	const batch = 50_000
	began := time.Now()
	o.withPostgres(func(conn *pgx.Conn) {
		exec := func(text string, args ...any) {
			_, err := conn.Exec(o.b.Context(), text, args...)
			check(o.b, err)
		}
		// Foreign keys are not checked, and the indexes of words are built once.
		var names, indexes string
		check(o.b, conn.QueryRow(o.b.Context(), `SELECT string_agg(indexname, ', '), string_agg(indexdef, '; ') FROM pg_indexes
			WHERE indexname LIKE 'search_by_terms%'`).Scan(&names, &indexes))
		exec(`SET session_replication_role = replica; SET synchronous_commit = off; SET jit = off; SET maintenance_work_mem = '512MB'; DROP INDEX ` + names)
		for from := realLists; from < n; from += batch {
			to := min(from+batch, n)
			for _, c := range copied {
				exec(copies+`INSERT INTO `+c.table+` SELECT changed.* FROM copies JOIN `+c.table+` m ON `+c.model+
					`, jsonb_populate_record(m, jsonb_build_object(`+c.changes+`)) changed`, from, to)
			}
			progress("seeding: %d of %d endpoints", to, n)
		}
		for _, table := range []string{"hosts", "listings", "endpoints"} {
			exec(`SELECT setval(pg_get_serial_sequence('` + table + `', 'id'), max(id)) FROM ` + table)
		}
		progress("seeding: indexing")
		exec(indexes)
		for _, c := range copied { // and not the empty tables, whose plans would then be scans until they are analysed again
			exec(`VACUUM ANALYZE ` + c.table)
		}
	})
	progress("seeding took %s", time.Since(began).Round(time.Second))
}

// modelQuestions returns the last segment of each synced listing's ref, and queries.
func (o *observatory) modelQuestions() (names, queries []string) {
	o.withStore(func(archive *store.Store) {
		for l, err := range archive.Listings.Each(o.b.Context(), store.SourceRegistry) {
			check(o.b, err)
			names = append(names, path.Base(l.Ref))
		}
	})
	_, queries = o.questions()
	return names, queries
}

// makeSweptDue leaves due the fleet's endpoints that have had a run and no other, and counts them.
func (o *observatory) makeSweptDue() (due int) {
	o.withPostgres(func(conn *pgx.Conn) {
		_, err := conn.Exec(o.b.Context(), fmt.Sprintf(`
			UPDATE endpoints e SET due_at = CASE WHEN NOT trusted AND EXISTS (SELECT 1 FROM states WHERE endpoint_id = e.id) THEN %d ELSE %d END;
			UPDATE hosts h SET free_at = 0, ready_at = (SELECT min(due_at) FROM endpoints WHERE host_id = h.id)`,
			time.Now().UnixMilli(), time.Now().Add(store.DefaultInterval).UnixMilli()))
		check(o.b, err)
		_, err = conn.Exec(o.b.Context(), `VACUUM`)
		check(o.b, err)
		check(o.b, conn.QueryRow(o.b.Context(), `SELECT count(*) FROM endpoints WHERE due_at <= $1`, time.Now().UnixMilli()).Scan(&due))
	})
	return due
}
