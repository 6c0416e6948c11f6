package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
)

// A released migration is what archives were made by. Add a line for a new one; never change a line.
func TestMigrationsNeverChange(t *testing.T) {
	released := map[string]string{
		"migrations/postgres/00001_archive.sql":      "70b49a6f6b70e9c3",
		"migrations/sqlite/00001_archive.sql":        "eb3b7847b4cb4014",
		"migrations/postgres/00002_availability.sql": "5f407f930232c7e6",
		"migrations/sqlite/00002_availability.sql":   "56c168cecef0c562",
		"migrations/postgres/00003_packages.sql":     "0494dc674831b8a7",
		"migrations/sqlite/00003_packages.sql":       "8e7fc3cc0f6715b5",
		"migrations/postgres/00004_outcomes.sql":     "1d21ea00e98473d3",
		"migrations/sqlite/00004_outcomes.sql":       "5f7520217e41991d",
		"migrations/postgres/00005_private.sql":      "5431cea540c28b95",
		"migrations/sqlite/00005_private.sql":        "c1b2ce339c1226d9",
		"migrations/postgres/00006_retention.sql":    "4ae224fcd944def1",
		"migrations/sqlite/00006_retention.sql":      "87f6684465ead0f8",
		"migrations/postgres/00007_private_log.sql":  "2d39efb9529d8a05",
		"migrations/sqlite/00007_private_log.sql":    "4eed20fed5c99aa1",
		"migrations/postgres/00008_judgements.sql":   "3dadf684fc9cedff",
		"migrations/sqlite/00008_judgements.sql":     "3d4b0d96c97cdf68",
		"migrations/postgres/00009_state_pages.sql":  "886c51d10a16dc58",
		"migrations/sqlite/00009_state_pages.sql":    "237138708945c040",
		"migrations/postgres/00010_search.sql":       "b8b79a731e13f590",
		"migrations/sqlite/00010_search.sql":         "d2224e5ae8693566",
	}
	found := map[string]string{}
	for _, database := range []string{"sqlite", "postgres"} {
		files := must(fs.Glob(migrationFiles, "migrations/"+database+"/*"))(t)
		if len(files) != format {
			t.Errorf("%s has %d migrations, and the format is %d", database, len(files), format)
		}
		for i, name := range files {
			if !strings.HasPrefix(path.Base(name), fmt.Sprintf("%05d_", i+1)) {
				t.Errorf("%s is run as migration %d", name, i+1)
			}
			text := strings.ReplaceAll(string(must(migrationFiles.ReadFile(name))(t)), "\r\n", "\n")
			found[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:16]
		}
	}
	if !maps.Equal(found, released) {
		t.Errorf("the migrations are %v", found)
	}
}

// Each query gives a line for every column, index and foreign key, in words that both databases share.
const (
	sqliteSchema = `WITH t AS (SELECT name FROM sqlite_schema WHERE type = 'table')
		SELECT t.name || ' column ' || c.cid || ' ' || c.name || ' ' || c.type || iif(c."notnull" OR c.pk, ' required', '')
			|| coalesce(' default ' || lower(c.dflt_value), '') FROM t, pragma_table_info(t.name) c
		UNION ALL SELECT t.name || ' unique ' || group_concat(c.name, ',' ORDER BY c.pk) FROM t, pragma_table_info(t.name) c WHERE c.pk GROUP BY t.name
		UNION ALL SELECT t.name || iif(i."unique", ' unique ', ' index ') || (SELECT group_concat(name, ',' ORDER BY seqno) FROM pragma_index_info(i.name))
			|| iif(i.partial, ' partial', '') FROM t, pragma_index_list(t.name) i WHERE i.origin <> 'pk'
		UNION ALL SELECT t.name || ' key ' || k."from" || ' ' || k."table" FROM t, pragma_foreign_key_list(t.name) k`
	postgresSchema = `SELECT table_name || ' column ' || ordinal_position - 1 || ' ' || column_name || ' '
			|| replace(replace(upper(data_type), 'BIGINT', 'INTEGER'), 'BYTEA', 'BLOB') || CASE is_nullable WHEN 'NO' THEN ' required' ELSE '' END
			|| coalesce(' default ' || replace(column_default, '::text', ''), '') FROM information_schema.columns WHERE table_schema = 'public'
		UNION ALL SELECT t.relname || CASE WHEN i.indisunique THEN ' unique ' ELSE ' index ' END
			|| (SELECT string_agg(a.attname, ',' ORDER BY k.n) FROM unnest(i.indkey) WITH ORDINALITY k (attnum, n)
				JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.attnum)
			|| CASE WHEN i.indpred IS NULL THEN '' ELSE ' partial' END
			FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid WHERE t.relnamespace = 'public'::regnamespace
		UNION ALL SELECT c.conrelid::regclass || ' key ' || a.attname || ' ' || c.confrelid::regclass FROM pg_constraint c
			JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = c.conkey[1] WHERE c.contype = 'f'`
)

func TestBothDatabasesHaveTheSameSchema(t *testing.T) {
	describe := func(options Options, query string) []string {
		lines := must(list(t.Context(), mustOpen(t, options).reader, column[string], query))(t)
		return slices.DeleteFunc(lines, func(line string) bool {
			return slices.ContainsFunc([]string{"search", "river_", "sqlite_", versionTable}, func(own string) bool { return strings.HasPrefix(line, own) })
		})
	}
	sqlite, postgres := describe(Options{Dir: t.TempDir()}, sqliteSchema), describe(Options{PostgresURL: sharedPostgres.Database(t)}, postgresSchema)
	for _, want := range []string{"runs index endpoint_id,observed_at", "claims key endpoint_id endpoints", "endpoints column 5 profile TEXT required default 'bare'"} {
		if !slices.Contains(sqlite, want) {
			t.Errorf("the description lacks %q", want)
		}
	}
	// On PostgreSQL an index on a column that every run changes would have each run write all the table's indexes.
	const onlySQLite = "states index endpoint_id,observed_at"
	for _, line := range slices.Concat(sqlite, postgres) {
		if a, b := slices.Contains(sqlite, line), slices.Contains(postgres, line); !a || b == (line == onlySQLite) {
			t.Errorf("%s: in SQLite %v, in PostgreSQL %v", line, a, b)
		}
	}
}

func TestAProcessStopsWritingOnceANewerOneHasMigrated(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		endpoint := listed(t, s, "acme/tides", "https://tides.example/mcp")[0]
		lease := must(s.Schedule.TakeLease(t.Context(), endpoint.ID, epoch, epoch.Add(time.Minute)))(t)
		noError(t, s.Ping(t.Context()))
		noError(t, s.exec(t.Context(), `INSERT INTO `+versionTable+` (version_id, is_applied) VALUES ($1, TRUE)`, format+1))

		_, taking := s.Schedule.TakeLeases(t.Context(), epoch, epoch, 1)
		for what, err := range map[string]error{
			"a run":     s.Runs.Commit(t.Context(), lease, sampleCommit(epoch, "[]"), Cooldown{}, epoch),
			"a lease":   taking,
			"a setting": s.Settings.Set(t.Context(), "late", "yes"),
			"a ping":    s.Ping(t.Context()),
		} {
			if !errors.Is(err, errMigrated) {
				t.Errorf("%s: got %v", what, err)
			}
		}
		if rowCount(t, s, "runs")+rowCount(t, s, "blobs")+rowCount(t, s, "settings") != 0 {
			t.Error("something was written")
		}
	})
}

func TestTheDictionaryOfEventsNeverChanges(t *testing.T) {
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(eventDictionary)))[:16]; got != "33d918a8aa6be90b" {
		t.Errorf("stored events cannot be read with the dictionary %s", got)
	}
}
