package fsck

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
)

var postgres testbed.SharedPostgres

func TestMain(m *testing.M) {
	defer postgres.Stop()
	m.Run()
}

// onBoth gives a test a station on each database, and a connection that goes behind its back.
func onBoth(t *testing.T, test func(t *testing.T, s *observatory.Station, db *sql.DB)) {
	run := func(t *testing.T, options store.Options, driver, address string) {
		s := observatory.NewStation(t, options)
		db := testbed.Must(sql.Open(driver, address))
		defer db.Close()
		test(t, s, db)
	}
	t.Run("sqlite", func(t *testing.T) {
		dir := t.TempDir()
		run(t, store.Options{Dir: dir}, "sqlite", filepath.Join(dir, store.SQLiteFile))
	})
	t.Run("postgres", func(t *testing.T) {
		address := postgres.Database(t)
		run(t, store.Options{PostgresURL: address}, "pgx", address)
	})
}

// fill makes five runs and two actions. The leaves are runs 1 and 2, the approval, and runs 3 and 4.
// Run 5 and the correction are queued.
func fill(t *testing.T, s *observatory.Station) (runs []store.Run) {
	runs = append(runs, s.Run(), s.Run())
	s.Approve()
	s.Server.SetTools(strings.Replace(testbed.TwoTools, "Gives", "Mails", 1))
	runs = append(runs, s.Run(), s.Run())
	s.Grow(0)
	runs = append(runs, s.Run())
	listing := testbed.Must(s.Archive.Listings.ByID(t.Context(), 1))
	signed := testbed.Must(s.SignAction(t.Context(), s.Now(), attest.Correction{Target: listing.Ref, ObservedAt: sign.At(s.Now()), ExcludedRunID: &runs[0].ID}))
	testbed.Must(s.Archive.Corrections.Add(t.Context(), store.Correction{ListingID: listing.ID, EndpointID: 1, RunID: runs[0].ID, Signed: signed}))
	return runs
}

func audited(t *testing.T, s *observatory.Station) (*Report, string) {
	var done, total int64
	report := testbed.Must(Run(t.Context(), s.Archive, s.Ring, func(d, t int64) { done, total = d, t }))
	if done > total || done == 0 {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	var lines []string
	for _, p := range report.Problems {
		lines = append(lines, fmt.Sprintf("%s %s: %s", p.Kind, p.Name, p.Message))
	}
	return report, strings.Join(lines, "\n")
}

func TestDamageIsNamed(t *testing.T) {
	const bodies = `id NOT IN (SELECT base_id FROM runs)`
	onBoth(t, func(t *testing.T, s *observatory.Station, db *sql.DB) {
		runs := fill(t, s)
		if report, problems := audited(t, s); !report.Sound || report.Checked.Runs != 5 || report.Checked.Leaves != 5 || report.Checked.Baselines != 1 {
			t.Fatalf("a sound archive: %+v\n%s", report.Checked, problems)
		}
		for _, test := range []struct{ damage, want string }{
			{`DELETE FROM runs WHERE id = 2`, `leaf 1: run number 2 is in the log and missing`},
			{`DELETE FROM runs WHERE id = 3`, `event \d+: the run that saw it is missing: run RUN3`},
			{`DELETE FROM runs WHERE id = 5`, `(?s)leaf queued: run number 5 .*state .*: its latest run is missing: run RUN5`},
			{`UPDATE runs SET record = $1 WHERE id = 1`, `run RUN1: its record cannot be read`},
			{`UPDATE runs SET (record, base_id, signature) = (SELECT record, base_id, signature FROM runs WHERE id = 1) WHERE id = 4`, `run RUN4: its payload is not the one that leaf 4 holds`},
			{`UPDATE runs SET signature = $1 WHERE id = 4`, `run RUN4: signature`},
			{`UPDATE runs SET key_id = NULL, signature = NULL WHERE id = 4`, `run RUN4: it was signed`},
			{`UPDATE runs SET key_id = 'other' WHERE id = 4`, `keys other: the key document does not list`},
			{`UPDATE runs SET observed_at = observed_at + 1 WHERE id = 4`, `run RUN4: it is filed under another`},
			{`UPDATE runs SET endpoint_id = 9 WHERE id = 4`, `run RUN4: its endpoint, number 9, is missing`},
			{`UPDATE runs SET outcome = 'S' WHERE id = 4`, `run RUN4: its stored outcome, latency or availability`},
			{`UPDATE runs SET vantage_fault = TRUE WHERE id = 4`, `run RUN4: its vantage_fault mark`},
			{`UPDATE runs SET latency_ms = 99999 WHERE id = 4`, `run RUN4: its stored outcome, latency or availability`},
			{`UPDATE runs SET uuid = $1 WHERE id = 4`, `run .*: its record cannot be read`},
			{`UPDATE blobs SET data = $1 WHERE ` + bodies, `(?s)body sha256:\w+: its content .*run RUN1: a body was changed`},
			{`DELETE FROM blobs WHERE ` + bodies, `(?s)baseline .*: the approved tool list is missing.*run RUN1: a body is missing.*state .*: its tool list is missing`},
			{`UPDATE actions SET payload = $1`, `action \d+: its payload is not the one that leaf 2 holds`},
			{`UPDATE baselines SET digest = (SELECT tools_digest FROM states)`, `baseline .*: it is not what its approval signed`},
			{`DELETE FROM baselines`, `state .*: its baseline, number 1, is missing`},
			{`DELETE FROM corrections`, `action \d+: it is signed, and its baseline, correction or backtest is missing`},
			{`UPDATE corrections SET run_uuid = (SELECT uuid FROM runs WHERE id = 3)`, `action \d+: it is filed under another`},
			{`UPDATE states SET summary = $1`, `state .*: its summary cannot be read`},
			{`UPDATE states SET (run_uuid, observed_at) = (SELECT uuid, observed_at FROM runs WHERE id = 1)`, `state .*: it shows other states or fingerprints than run RUN1`},
			{`UPDATE events SET detail = $1`, `event \d+: it cannot be read`},
			{`DELETE FROM log_leaves WHERE position = 1`, `(?s)leaf 1: it is missing.*run RUN2: it is signed and not in the log`},
			{`DELETE FROM log_leaves WHERE position > 2`, `leaf 3: it is missing, and so are those up to leaf 4`},
			{`UPDATE log_leaves SET leaf = $1 WHERE position = 3`, `(?s)checkpoint 5: the leaves give the root.*leaf 3: `},
			{`UPDATE log_leaves SET hashes = $1 WHERE position = 3`, `^leaf 3: the leaf or its stored tree hashes were changed[^\n]*$`},
			{`DELETE FROM log_queue`, `run RUN5: it is signed and not in the log`},
			{`UPDATE log_queue SET entry_id = 1`, `leaf queued: run number 1 waits for the log and is in it already`},
			{`UPDATE log_head SET size = 4`, `checkpoint 5: the log's size is 4`},
			{`UPDATE log_head SET checkpoint = $1`, `checkpoint 5: .*not a signed note`},
		} {
			table := regexp.MustCompile(`^(?:UPDATE|DELETE FROM) (\w+)`).FindStringSubmatch(test.damage)[1]
			var args []any
			if strings.Contains(test.damage, "$1") {
				args = append(args, []byte("junk"))
			}
			testbed.Must(db.Exec(`CREATE TABLE intact AS SELECT * FROM ` + table))
			testbed.Must(db.Exec(test.damage, args...))
			report, problems := audited(t, s)
			for i, run := range runs {
				problems = strings.ReplaceAll(problems, run.ID, fmt.Sprint("RUN", i+1))
			}
			if report.Sound || !regexp.MustCompile(test.want).MatchString(problems) {
				t.Errorf("after %s:\n%s", test.damage, problems)
			}
			mend := `DELETE FROM ` + table + `; INSERT INTO ` + table + ` SELECT * FROM intact`
			if table == "actions" { // baselines refer to it
				mend = `UPDATE actions SET payload = (SELECT payload FROM intact WHERE intact.id = actions.id)`
			}
			testbed.Must(db.Exec(mend + `; DROP TABLE intact`))
		}
		if report, problems := audited(t, s); !report.Sound {
			t.Errorf("after mending:\n%s", problems)
		}
	})
}

func TestAnArchiveInUseIsSound(t *testing.T) {
	onBoth(t, func(t *testing.T, s *observatory.Station, _ *sql.DB) {
		s.Run()
		done := make(chan struct{})
		var writer sync.WaitGroup
		writer.Go(func() {
			defer close(done)
			for i := range 12 {
				s.Server.SetInstructions(fmt.Sprint("version ", i))
				s.Grow(2)
				s.Approve()
				if i%4 == 0 {
					s.Rotate()
				}
			}
		})
		defer writer.Wait()
		for writing := true; writing; {
			select {
			case <-done:
				writing = false
			default:
			}
			if report, problems := audited(t, s); !report.Sound {
				t.Fatal(problems)
			}
		}
	})
}

func TestTroubleWithKeys(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	s.Grow(2)
	change := testbed.Must(s.Ring.Revoke(s.Keys().Keys[0].ID, s.Now()))
	testbed.Check(os.Remove(filepath.Join(s.Dir, "keys", change.Added.ID+".pem")))
	s.Run()
	report, problems := audited(t, s)
	notes := strings.Join(report.Notes, "\n")
	if !report.Sound || !regexp.MustCompile(`is revoked: 2\nnew runs cannot be signed.*\nthe checkpoint's key is revoked.*\nunsigned runs.*: 1`).MatchString(notes) {
		t.Errorf("a revoked key and a lost one are no damage:\n%s\n%s", problems, notes)
	}
	testbed.Check(os.RemoveAll(filepath.Join(s.Dir, "keys")))
	if _, problems := audited(t, s); !strings.HasPrefix(problems, "keys keys.json: no signature could be checked") {
		t.Errorf("without the key document: %s", problems)
	}
}

func TestADamagedPageIsNamed(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	fill(t, s)
	dir := t.TempDir()
	path := filepath.Join(dir, store.SQLiteFile)
	testbed.Check(s.Archive.Snapshot(t.Context(), path))
	db := testbed.Must(sql.Open("sqlite", path))
	var offset int64
	testbed.Check(db.QueryRow(`SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'runs'`).Scan(&offset))
	testbed.Check(db.Close())
	file := testbed.Must(os.OpenFile(path, os.O_WRONLY, 0))
	testbed.Must(file.WriteAt([]byte("not a page"), offset))
	testbed.Check(file.Close())

	s.Archive = testbed.Must(store.Open(t.Context(), store.Options{Dir: dir}))
	defer s.Archive.Close()
	if _, problems := audited(t, s); !strings.Contains(problems, "database runs: cannot be read to the end") {
		t.Error(problems)
	}
}

// BenchmarkAudit reports the time for one signed run with its leaf, beside that of its signature alone.
func BenchmarkAudit(b *testing.B) {
	const runs = 500
	s := observatory.NewStation(b, store.Options{})
	s.Grow(runs - 1)
	envelope, document := s.BundleOf(s.Run()).Envelope, s.Keys()
	b.Run("archive", func(b *testing.B) {
		for b.Loop() {
			if report := testbed.Must(Run(b.Context(), s.Archive, s.Ring, func(_, _ int64) {})); !report.Sound {
				b.Fatal(report.Problems)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*runs), "ns/run")
	})
	b.Run("signature", func(b *testing.B) {
		for b.Loop() {
			testbed.Must(attest.Verify(envelope, document))
		}
	})
}
