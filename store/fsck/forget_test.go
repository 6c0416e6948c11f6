package fsck

import (
	"bytes"
	"compress/flate"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

// secret is in all that the forgotten servers are called and say. It survives the stemming of search terms.
const secret = "zq7hush9kx"

// cell is one value of any table.
type cell struct {
	table, column string
	value         []byte
}

// everyCell reads the tables from the schema, so a new one is searched without a word here.
func everyCell(t *testing.T, db *sql.DB) (cells []cell) {
	query := `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if isPostgres(t) {
		query = `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	}
	each := func(query string, do func(column string, value []byte)) {
		rows := testbed.Must(db.Query(query))
		defer rows.Close()
		columns := testbed.Must(rows.Columns())
		for rows.Next() {
			values, into := make([][]byte, len(columns)), make([]any, len(columns))
			for i := range into {
				into[i] = &values[i]
			}
			testbed.Check(rows.Scan(into...))
			for i, value := range values {
				do(columns[i], value)
			}
		}
		testbed.Check(rows.Err())
	}
	each(query, func(_ string, table []byte) {
		each(`SELECT * FROM `+string(table), func(column string, value []byte) { cells = append(cells, cell{string(table), column, value}) })
	})
	return cells
}

func isPostgres(t *testing.T) bool { return strings.HasSuffix(t.Name(), "/postgres") }

func (c cell) tellsSecret() bool {
	inflated, _ := io.ReadAll(flate.NewReader(bytes.NewReader(c.value)))
	return bytes.Contains(c.value, []byte(secret)) || bytes.Contains(inflated, []byte(secret))
}

// filesOf returns the bytes of the data folder, or of PostgreSQL's folder for the database, which its write-ahead log is not in.
func filesOf(t *testing.T, o *observatory.Observatory, db *sql.DB) (all []byte) {
	dir := o.Dir
	if isPostgres(t) {
		testbed.Must(db.Exec(`CHECKPOINT`))
		testbed.Check(db.QueryRow(`SELECT current_setting('data_directory') || '/base/' || oid FROM pg_database WHERE datname = current_database()`).Scan(&dir))
	}
	testbed.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path) // PostgreSQL may have just deleted it
			all = append(all, content...)
		}
		return err
	}))
	return all
}

func TestForgetLeavesNoTraceButHashes(t *testing.T) {
	eachObservatory(t, func(t *testing.T, o *observatory.Observatory, db *sql.DB) {
		const ref, shop, other, moved = secret + "/tides", secret + "/shop", "acme/other", "acme/moved"
		ctx, scores := t.Context(), score.New(o.Store, o.Now)
		testbed.Check(o.Store.Alerts.Subscribe(ctx, true, o.Now()))
		server, seller, common := testbed.NewServer(t), testbed.NewSeller(t), testbed.MadeUpTools(1, 30, 20)
		url := testbed.OnHost(t, 7, server) + "/" + secret
		telling := func(n int) string {
			return testbed.ToolList(append([]string{fmt.Sprintf(`{"name":"%s_%d","description":"Key %[1]s.","inputSchema":{"type":"object"}}`, secret, n)}, common...))
		}
		server.SetTools(telling(0))
		o.Put(store.Listing{Ref: ref, Details: store.Details{WebsiteURL: "https://" + secret + ".example", Repository: &store.Repository{URL: "https://github.com/acme/common"}}}, url)
		o.Put(store.Listing{Ref: "org.example/" + secret, Source: store.SourceRegistry, Details: store.Details{Remotes: []store.Remote{{URL: url}}}}, url)
		o.Put(store.Listing{Ref: moved}, url)
		testbed.Must(track.Track(ctx, o.Store, track.Request{URL: seller.Sell("/"+secret, testbed.Offer{}), Name: shop, X402: true, NotSecret: true}, o.Now()))
		for i := range 8 {
			o.Pass(24 * time.Hour)
			server.SetTools(telling(i / 2))
			o.Run(ref)
			o.Run(shop)
			testbed.Must(scores.Refresh(ctx))
		}
		o.Approve(ref)
		o.Choose(ref, false, time.Hour)
		listing := testbed.Must(o.Store.Listings.ByRef(ctx, ref))
		testbed.Must(scores.Correct(ctx, o.Ledger, listing, score.Appeal{Statement: "About " + secret, Evidence: "A log.", By: "operator", ExcludeRun: o.Run(ref)}))
		window := store.BlockRange{From: store.Block{Number: 1, Time: o.Now()}, To: store.Block{Number: 9, Time: o.Now()}}
		payee := testbed.Must(o.Store.Inflows.BeginScan(ctx, window))[0].Address
		testbed.Check(o.Store.Inflows.SaveScan(ctx, []string{payee}, window, []store.Transfer{{Transaction: secret, Block: 2, Payer: "p", Payee: payee, Units: 1}},
			[]store.Transfer{{Block: 2, Payer: payee, Payee: secret}}))
		records := []store.ScoreRecord{{Kind: "domain", Name: secret + ".example", Data: []byte("{}")}, {Kind: "repository", Name: "acme/common", Data: []byte("{}")},
			{Kind: "link", Name: ref, Data: []byte("{}")}}
		lookups := store.ScoreBatch{Records: records, History: []store.DatedRecord{{ScoreRecord: records[0], At: o.Now()}, {ScoreRecord: records[2], At: o.Now()}}}
		testbed.Check(o.Store.Scores.Put(ctx, lookups))
		prune(t, o, o.Now().Add(-72*time.Hour))

		// Another server has the list that the forgotten one ends with, which is stored against those that tell the secret.
		server.SetTools(testbed.ToolList(common))
		o.Run(ref)
		elsewhere := o.Watch(other, testbed.ToolList(common)).URL
		o.Put(store.Listing{Ref: other, Details: store.Details{Repository: listing.Details.Repository}}, elsewhere)
		testbed.Check(o.Store.Listings.Put(ctx, o.Now(), store.ListingUpdate{Listing: testbed.Must(o.Store.Listings.ByRef(ctx, moved)), URLs: []string{elsewhere},
			Events: []store.Event{{Kind: store.EventListingChanged, At: o.Now(), Detail: store.EventDetail{Before: []byte(`"` + url + `"`)}}}}))
		testbed.Must(db.Exec(`ANALYZE`))
		testbed.Check(o.Ledger.Advance(ctx))
		before, leaves := everyCell(t, db), testbed.Must(o.Store.Log.Leaves(ctx, 0, 1000))
		if !bytes.Contains(filesOf(t, o, db), []byte(secret)) {
			t.Fatal("the search does not find the secret while it is there")
		}
		underWay := testbed.Must(o.Store.Schedule.TakeLease(ctx, o.Endpoint(ref).ID, o.Now(), o.Now().Add(time.Minute)))

		gone := map[string]bool{}
		for _, target := range []string{ref, shop} {
			plan := testbed.Must(o.Store.Retention.PlanForget(ctx, 0, []int64{o.Endpoint(target).ID}))
			gone[fmt.Sprint("endpoint_id ", plan.Endpoints[0].ID)] = true
			for _, l := range plan.Listings {
				gone[fmt.Sprint("listing_id ", l.ID)] = true
			}
			record := testbed.Must(o.Ledger.Forget(ctx, plan))
			testbed.Must(attest.Verify(record.Envelope, testbed.Must(o.Ledger.Ring.Document())))
		}
		// What was under way must not bring it back.
		late := &store.Commit{Run: store.Run{RunHead: store.RunHead{ID: store.NewRunID(o.Now()), ObservedAt: o.Now()}, Observation: []byte(secret)}}
		if o.Store.Runs.Commit(ctx, underWay, late, store.Cooldown{}, o.Now()) == nil {
			t.Error("a run that was under way was stored")
		}
		testbed.Check(o.Store.Scores.Put(ctx, store.ScoreBatch{Records: records[2:], History: lookups.History[1:]}))
		if !testbed.Must(o.Store.Retention.ErasurePending(ctx)) {
			t.Error("a crash now would leave the bytes for good")
		}
		testbed.Check(o.Store.Retention.Compact(ctx))

		var kept []byte
		for _, c := range everyCell(t, db) {
			if kept = append(kept, c.value...); c.tellsSecret() || gone[strings.TrimPrefix(c.column, "former_")+" "+string(c.value)] {
				t.Errorf("%s.%s still has %.60q", c.table, c.column, c.value)
			}
		}
		for row, err := range o.Store.Audit.Blobs(ctx) {
			if testbed.Check(err); bytes.Contains(testbed.Must(o.Store.Blobs.Get(ctx, row.Value)), []byte(secret)) {
				t.Errorf("%s still has it", row.Value)
			}
		}
		for row, err := range o.Store.Audit.Events(ctx) {
			if testbed.Check(err); strings.Contains(fmt.Sprintf("%s %s %s %s", row.Value.Detail.Tool, row.Value.Detail.Path, row.Value.Detail.Before, row.Value.Detail.After), secret) {
				t.Errorf("event %d still has it", row.ID)
			}
		}
		files := filesOf(t, o, db)
		if bytes.Contains(files, []byte(secret)) {
			t.Error("the files still have it")
		}
		for _, c := range before { // which covers what is compressed
			part := c.value[len(c.value)/2:][:min(len(c.value)/2, 24)]
			if len(part) == 24 && bytes.Count(part, []byte{0}) < 8 && !bytes.Contains(kept, part) && bytes.Contains(files, part) {
				t.Errorf("the files still have a deleted value of %s.%s: %.60q", c.table, c.column, c.value)
			}
		}

		if now := testbed.Must(o.Store.Log.Leaves(ctx, 0, 1000)); len(now) != len(leaves)+1 || !bytes.Equal(bytes.Join(now[:len(leaves)], nil), bytes.Join(leaves, nil)) {
			t.Errorf("the public log, which must not tell of the private host, had %d leaves, and has %d", len(leaves), len(now))
		}
		testbed.Must(o.Store.Scores.Record(ctx, "repository", "acme/common"))
		o.Run(moved)
		o.Watch("acme/new", testbed.TwoTools) // on SQLite it takes ids that were freed
		testbed.Check(o.Ledger.Advance(ctx))
		testbed.Must(scores.Refresh(ctx))
		if audit := requireSound(t, o); strings.Contains(strings.Join(audit.Notes, " "), "cut short") {
			t.Errorf("the notes are %q", audit.Notes)
		}
	})
}
