package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
)

// archiveCommands gives a valid call of every command that takes --data, but for restore, and
// monitor and keys, which read other files there.
func archiveCommands(t *testing.T, dir, emptyDatabase string) (calls [][]string) {
	ring := testbed.Must(ring.Create(keysDir(dir), time.Now()))
	const unasked = "http://127.0.0.1:1/"
	arguments := map[string]string{
		"serve": "--listen 127.0.0.1:0", "sync": "--registry " + unasked, "track": unasked,
		"backup": filepath.Join(t.TempDir(), "backup.tar.gz"), "copy": "--to " + emptyDatabase,
		"correct": "a/b --by us --statement Wrong. --evidence None.", "keys revoke": testbed.Must(ring.Document()).Keys[0].ID,
		"prune": "--before 2020-01-01", "backtest": "", "list": "", "fsck": "", "keys rotate": "", "token list": "",
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		name := strings.TrimPrefix(cmd.CommandPath(), "lookout ")
		if rest, listed := arguments[name]; cmd.Flags().Lookup("data") != nil && name != "restore" && name != "monitor" && name != "keys" {
			if !listed {
				rest = "a/b"
			}
			calls = append(calls, strings.Fields(name+" "+rest))
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	if visit(newRootCommand(&app{})); len(calls) < 15 {
		t.Fatalf("only these commands were found: %q", calls)
	}
	return calls
}

func TestEveryCommandRefusesAnArchiveThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	postgres := testbed.StartPostgres(t)
	for name, c := range map[string]struct{ edit, want string }{
		"newer":       {`INSERT INTO archive_versions (version_id, is_applied) VALUES (999, TRUE)`, "the archive is from a newer version"},
		"newer queue": {`INSERT INTO river_migration (line, version) VALUES ('main', 999)`, "job queue is from a newer version"},
		"unreleased":  {`ALTER TABLE archive_versions RENAME TO schema_versions`, "not an archive of any released Lookout"},
	} {
		refuses := func(t *testing.T, env []string, args ...string) {
			cmd := exec.CommandContext(t.Context(), "lookout", args...)
			cmd.Env = env
			if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitTrouble || !strings.Contains(string(out), c.want) {
				t.Errorf("lookout %s: status %d: %s", args, cmd.ProcessState.ExitCode(), out)
			}
		}
		prepare := func(options store.Options, driver, address string) *sql.DB {
			testbed.Check(testbed.Must(store.Open(t.Context(), options)).Close())
			db := testbed.Must(sql.Open(driver, address))
			testbed.Must(db.Exec(c.edit))
			return db
		}
		t.Run(name+" on SQLite", func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			path, env := filepath.Join(dir, store.SQLiteFile), []string{"LOOKOUT_DATA=" + dir}
			db := prepare(store.Options{Dir: dir}, "sqlite", path)
			testbed.Must(db.Exec(`PRAGMA journal_mode = DELETE`)) // as after a restore: a writer would change the header
			testbed.Check(db.Close())
			before := testbed.Must(os.ReadFile(path))
			for _, call := range archiveCommands(t, dir, "postgres://127.0.0.1:1/unasked") {
				refuses(t, env, call...)
			}
			if !bytes.Equal(before, testbed.Must(os.ReadFile(path))) || len(testbed.Must(os.ReadDir(dir))) != 3 {
				t.Errorf("the archive was changed, or more than its lock and keys are beside it: %v", testbed.Must(os.ReadDir(dir)))
			}

			restored := t.TempDir()
			refuses(t, nil, "restore", backupOf(t, before), "--data", restored)
			if left := testbed.Must(os.ReadDir(restored)); len(left) > 0 {
				t.Errorf("restore left %v", left)
			}
		})
		t.Run(name+" on PostgreSQL", func(t *testing.T) {
			t.Parallel()
			address, dir := postgres.Database(t), t.TempDir()
			db := prepare(store.Options{PostgresURL: address}, "pgx", address)
			defer db.Close()
			contents := func() (text string) {
				testbed.Check(db.QueryRow(`SELECT schema_to_xml_and_xmlschema('public', TRUE, FALSE, '')::text`).Scan(&text))
				return text
			}
			before := contents()
			for _, call := range archiveCommands(t, dir, address) {
				if call[0] != "copy" { // which only writes to PostgreSQL, as below
					refuses(t, []string{"LOOKOUT_DATA=" + dir, "LOOKOUT_DB=" + address}, call...)
				}
			}
			testbed.Check(testbed.Must(store.Open(t.Context(), store.Options{Dir: dir})).Close())
			refuses(t, nil, "copy", "--data", dir, "--to", address)
			if contents() != before {
				t.Error("the database was changed")
			}
		})
	}
}

func backupOf(t *testing.T, archive []byte) string {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	out := tar.NewWriter(zipped)
	testbed.Check(out.WriteHeader(&tar.Header{Name: store.SQLiteFile, Size: int64(len(archive))}))
	testbed.Must(out.Write(archive))
	path := filepath.Join(t.TempDir(), "backup.tar.gz")
	testbed.Check(errors.Join(out.Close(), zipped.Close(), os.WriteFile(path, data.Bytes(), 0o600)))
	return path
}
