package fsck

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

// Scores read a run's mark and its letter, so an edit of either must show, whichever release made the run.
func TestWhatScoresReadCannotBeEdited(t *testing.T) {
	older := func(change func(*attest.Run)) func(*observatory.Station, *record.Run) {
		return func(s *observatory.Station, made *record.Run) {
			var run attest.Run
			testbed.Check(json.Unmarshal(made.Run.Payload, &run))
			run.SuiteDigest = "sha512-older"
			change(&run)
			signed := testbed.Must(sign.Sign(testbed.Must(s.Ring.Signer(run.ObservedAt.Time)), run))
			made.Run.Payload, made.Run.Signature, made.Leaf = signed.Payload, signed.Signature, sign.NewLeaf(signed.Type, signed.Payload)
		}
	}
	disowned := func(_ *observatory.Station, made *record.Run) { made.Disown(store.State{}) }
	own := func(*observatory.Station, *record.Run) {}
	agreeing, differing := older(func(*attest.Run) {}), older(func(r *attest.Run) { r.ProtocolRevision = nil })
	for name, test := range map[string]struct {
		made       func(*observatory.Station, *record.Run)
		edit, want string
	}{
		"a mark is removed":                  {disowned, `vantage_fault = FALSE`, "vantage_fault mark"},
		"this suite's letter":                {own, `outcome = 'R'`, "stored outcome"},
		"this suite's latency":               {own, `latency_ms = 99999`, "stored outcome, latency or availability"},
		"only the letter is derived anew":    {agreeing, `outcome = 'R'`, ""},
		"only the latency is derived anew":   {agreeing, `latency_ms = 99999`, ""},
		"an answer is called silence":        {differing, `outcome = 'S'`, "stored outcome"},
		"another suite gives another letter": {differing, `outcome = 'R'`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s, ctx := observatory.NewStation(t, store.Options{}), t.Context()
			lease := testbed.Must(s.Archive.Schedule.TakeLease(ctx, 1, s.Now(), s.Now()))
			made := testbed.Must(record.New(record.Options{Ledger: s.Log, Now: s.Now}).Run(ctx, lease.Endpoint))
			test.made(s, made)
			testbed.Check(s.Archive.Runs.Commit(ctx, lease, &made.Commit, store.Cooldown{}, s.Now()))
			s.Grow(1)
			if report, problems := audited(t, s); !report.Sound {
				t.Fatalf("before the edit: %s", problems)
			}
			db := testbed.Must(sql.Open("sqlite", filepath.Join(s.Dir, store.SQLiteFile)))
			defer db.Close()
			testbed.Must(db.Exec(`UPDATE runs SET ` + test.edit + ` WHERE id = 1`))
			if report, problems := audited(t, s); report.Sound != (test.want == "") || !strings.Contains(problems, test.want) ||
				report.Sound && !strings.Contains(fmt.Sprint(report.Notes), "judge otherwise") {
				t.Errorf("got %q and %v, want %q", problems, report.Notes, test.want)
			}
		})
	}
}
