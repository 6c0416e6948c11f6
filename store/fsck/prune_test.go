package fsck

import (
	"bytes"
	"database/sql"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/toolset"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

// eachObservatory is onBoth for a test that needs more than one endpoint.
func eachObservatory(t *testing.T, test func(t *testing.T, o *observatory.Observatory, db *sql.DB)) {
	t.Run("sqlite", func(t *testing.T) {
		o := observatory.New(t)
		db := testbed.Must(sql.Open("sqlite", o.Dir+"/"+store.SQLiteFile))
		defer db.Close()
		test(t, o, db)
	})
	t.Run("postgres", func(t *testing.T) {
		address := postgres.Database(t)
		db := testbed.Must(sql.Open("pgx", address))
		defer db.Close()
		test(t, observatory.NewOn(t, address), db)
	})
}

func requireSound(t *testing.T, o *observatory.Observatory) *Report {
	t.Helper()
	audit := testbed.Must(Run(t.Context(), o.Store, o.Ledger.Ring, func(_, _ int64) {}))
	if !audit.Sound {
		t.Fatalf("%+v", audit.Problems)
	}
	return audit
}

func prune(t *testing.T, o *observatory.Observatory, before time.Time) (store.Amount, *ledger.Record) {
	t.Helper()
	dropped, record, err := o.Ledger.Prune(t.Context(), before)
	testbed.Check(errors.Join(err, o.Store.Retention.Compact(t.Context())))
	return dropped, record
}

// asReleased makes the archive look like one whose blobs' uses have yet to be found.
func asReleased(db *sql.DB) {
	testbed.Must(db.Exec(`DELETE FROM blob_uses`))
	testbed.Must(db.Exec(`INSERT INTO settings (name, value) VALUES ('blob_uses_after', '0') ON CONFLICT DO NOTHING`))
}

func TestPruneDropsWhatIsOldAndNothingElse(t *testing.T) {
	eachObservatory(t, func(t *testing.T, o *observatory.Observatory, _ *sql.DB) {
		const ref = "acme/tides"
		ctx, tools := t.Context(), testbed.MadeUpTools(1, 30, 20)
		server, seller := o.Watch(ref, testbed.ToolList(tools)), testbed.NewSeller(t)
		testbed.Must(track.Track(ctx, o.Store, track.Request{URL: seller.URL, Name: "acme/shop", X402: true}, o.Now()))
		reordered := func() string {
			tools = append(tools[1:], tools[0])
			server.SetTools(testbed.ToolList(tools))
			return o.Run(ref)
		}
		idle, approved := reordered(), reordered()
		o.Approve(ref)
		tools[0] = strings.Replace(tools[0], `"description":"`, `"description":"now `, 1)
		changed, alsoIdle, lastList := reordered(), reordered(), reordered()
		server.SetMode(testbed.Down)
		o.Run(ref)
		latest, fault := o.Run(ref), o.RunAsVantageFault(ref)
		oldTerms, terms := o.Run("acme/shop"), o.Run("acme/shop")
		seller.SetMode(testbed.Down)
		o.Run("acme/shop")
		o.Run("acme/shop")
		o.Pass(time.Hour)
		views := report.New(o.Ledger, report.People)
		attested := func(ref, runID string) *report.Attestation {
			return testbed.Must(views.Attestation(ctx, report.AttestationQuery{Target: ref, RunID: runID}))
		}
		signed := attested(ref, idle).Envelope.Payload

		preview := testbed.Must(o.Store.Retention.PreviewPrune(ctx, o.Now()))
		if attested(ref, idle).Dropped != "" {
			t.Fatal("the preview pruned")
		}
		dropped, record := prune(t, o, o.Now())
		if dropped != preview.Amount || dropped.Runs != 4 {
			t.Errorf("it dropped %+v after a preview of %+v", dropped, preview)
		}
		statement := testbed.Must(attest.Verify(record.Envelope, testbed.Must(o.Ledger.Ring.Document())))
		if err := testbed.ValidateClosed(sign.Schema(attest.TypeRemoval), statement.Payload); err != nil || record.Proof == nil {
			t.Errorf("the record is %s: %v", statement.Payload, err)
		}
		for runID, want := range map[string]bool{idle: true, alsoIdle: true, approved: false, changed: false, lastList: false, latest: false, fault: false} {
			a := attested(ref, runID)
			_, err := o.Ledger.Bundle(ctx, store.MCP, a.Run)
			if (a.Dropped == store.Pruned) != want || strings.Contains(a.Message, "pruned") != want || a.Proof == nil || want && !errors.Is(err, ledger.ErrDropped) || !want && err != nil {
				t.Errorf("run %s: %q, %v", runID, a.Message, err)
			}
		}
		if a := attested(ref, idle); a.Envelope.Payload != signed || bytes.Contains(a.Run.Observation, []byte(server.URL)) {
			t.Errorf("a pruned run has the observation %s", a.Run.Observation)
		}
		if attested("acme/shop", oldTerms).Dropped == "" || attested("acme/shop", terms).Dropped != "" {
			t.Error("the run that saw the terms must be the one to stay")
		}
		requireSound(t, o)
		if again, record := prune(t, o, o.Now()); again != (store.Amount{}) || record != nil {
			t.Errorf("a second prune dropped %+v", again)
		}

		// What was kept only for the report goes once that has moved on.
		server.SetMode(testbed.Open)
		for range 18 { // which is more than a chain of bodies holds
			reordered()
		}
		if dropped, _ := prune(t, o, o.Now()); dropped.Bodies < 5 || attested(ref, lastList).Dropped == "" || attested(ref, fault).Dropped == "" {
			t.Error("runs that are no longer needed stay")
		}
		requireSound(t, o)
	})
}

// Servers move among a few lists, so that they share blobs, return to old ones, and are each other's parents.
func TestAnyMixOfRunsPrunesAndForgetsLeavesTheArchiveSound(t *testing.T) {
	eachObservatory(t, func(t *testing.T, o *observatory.Observatory, db *sql.DB) {
		random, tools := rand.New(rand.NewPCG(1, 2)), testbed.MadeUpTools(1, 12, 20)
		refs, servers := []string{"a/one", "b/two", "c/three"}, map[string]*testbed.Server{}
		for _, ref := range refs {
			servers[ref] = o.Watch(ref, testbed.ToolList(tools))
		}
		var dropped int64
		for step := range 100 {
			ref := refs[random.IntN(len(refs))]
			switch n := random.IntN(20); {
			case step == 20:
				asReleased(db)
			case n < 8:
				at := random.IntN(5)
				servers[ref].SetTools(testbed.ToolList(slices.Concat(tools[at:11+n/7], tools[:at])))
				fallthrough
			case n < 13:
				o.Run(ref)
			case n == 13:
				o.RunAsVantageFault(ref)
			case n == 14:
				o.Approve(ref)
			case n == 15 && step > 20:
				o.Pass(-5 * time.Second)
				testbed.Must(db.Exec(`UPDATE hosts SET free_at = 0`))
				o.Run(ref)
				o.Pass(5 * time.Second)
			case n == 16 && step > 20:
				e := o.Endpoint(ref)
				testbed.Must(o.Ledger.Forget(t.Context(), testbed.Must(o.Store.Retention.PlanForget(t.Context(), 0, []int64{e.ID}))))
				o.Put(store.Listing{Ref: ref}, e.URL)
				o.Run(ref)
			case step > 20:
				amount, _, err := o.Ledger.Prune(t.Context(), o.Now().Add(-time.Duration(random.IntN(8))*time.Second))
				testbed.Check(err)
				dropped += amount.Bodies
				requireSound(t, o)
			}
		}
		requireSound(t, o)
		var unowned int
		testbed.Check(db.QueryRow(`SELECT count(*) FROM blobs WHERE id NOT IN (SELECT blob_id FROM blob_uses)`).Scan(&unowned))
		if dropped == 0 || unowned > 0 {
			t.Errorf("%d bodies were dropped, and %d have no owner", dropped, unowned)
		}
	})
}

func TestARemovalThatNoRecordCoversIsDamage(t *testing.T) {
	for statement, want := range map[string]string{
		`UPDATE runs SET dropped = 'pruned' WHERE id = 2`: "no signed record of a prune",
		`UPDATE log_leaves SET kind = 3, entry_id = position WHERE position = 0; UPDATE private_log_leaves SET kind = 3, entry_id = position WHERE position = 0`: "marked as forgotten",
	} {
		onBoth(t, func(t *testing.T, s *observatory.Station, db *sql.DB) {
			fill(t, s)
			testbed.Must(db.Exec(statement))
			if audit, problems := audited(t, s); audit.Sound || !strings.Contains(problems, want) {
				t.Errorf("after %s: %s", statement, problems)
			}
		})
	}
}

func TestAWholeChangeOutlastsAPrune(t *testing.T) {
	eachObservatory(t, func(t *testing.T, o *observatory.Observatory, _ *sql.DB) {
		const ref, count = "acme/tides", 510 // more than a run has events for, and with more text
		ctx, before, after := t.Context(), testbed.MadeUpTools(1, count, 40), testbed.MadeUpTools(2, count, 40)
		server := o.Watch(ref, testbed.ToolList(before))
		unchanged := o.Run(ref)
		server.SetMode(testbed.Down)
		o.Run(ref)
		server.SetMode(testbed.Open)
		server.SetTools(testbed.ToolList(after))
		changed := o.Run(ref)
		server.SetTools(testbed.TwoTools)
		o.Run(ref)
		o.Pass(time.Hour)
		if dropped, _ := prune(t, o, o.Now()); dropped.Runs != 1 {
			t.Errorf("it dropped %+v", dropped)
		}

		wholeChange := func(id string) (toolset.Comparison, error) {
			return record.WholeChange(ctx, o.Ledger, testbed.Must(o.Store.Runs.ByID(ctx, o.Endpoint(ref).ID, id)))
		}
		list := func(tools []string) *toolset.List {
			return testbed.Must(toolset.Parse([]byte(testbed.ToolList(tools))))
		}
		if got, want := testbed.Must(wholeChange(changed)).Changes, testbed.Must(toolset.Compare(list(before), list(after))).Changes; len(got) < count || !reflect.DeepEqual(got, want) {
			t.Errorf("%d changes are shown, of %d", len(got), len(want))
		}
		if _, err := wholeChange(unchanged); err == nil {
			t.Error("a run that saw no change has one")
		}
	})
}
