package score

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func (r *rig) execute(statement string, args ...any) {
	db := must(sql.Open("sqlite", filepath.Join(r.Dir, "archive.db")))
	defer db.Close()
	must(db.Exec(statement, args...))
}

// BenchmarkCard compares a card in a small archive with one in a large one, where the listing's own
// endpoint has one run in a hundred. Two runs have come since the last pass.
func BenchmarkCard(b *testing.B) {
	for _, runs := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(runs, " runs"), func(b *testing.B) {
			r := newRig(b)
			r.Watch(tides, testbed.TwoTools)
			r.execute(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1 - 1)
				INSERT INTO runs (endpoint_id, observed_at, base_id, uuid, outcome, vantage_fault, key_id, record)
				SELECT 1 + i % 100, observed_at - ($1 - i) * 864000000 / $1, base_id, uuid, outcome, vantage_fault, key_id, record FROM n, runs`, runs)
			r.refresh()
			r.days(2, tides)
			for b.Loop() {
				if card := r.card(tides); card.Grade.Score == nil || card.Grade.Evidence.Successful != runs/100+2 {
					b.Fatalf("%+v", card.Grade.Evidence)
				}
			}
		})
	}
}

// BenchmarkRefresh times a day's pass over registry listings that each have an endpoint with a grade and two new runs.
func BenchmarkRefresh(b *testing.B) {
	for _, listings := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(listings, " listings"), func(b *testing.B) {
			r := newRig(b)
			r.Watch(tides, testbed.TwoTools)
			r.days(7, tides)
			r.refresh()
			r.days(2, tides)
			updates := make([]store.ListingUpdate, listings-1)
			for i := range updates {
				updates[i].Listing = store.Listing{Ref: fmt.Sprint("io.github.acme/n", i), Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active}
				updates[i].URLs = []string{fmt.Sprintf("https://n%d.example/", i)}
			}
			for page := range slices.Chunk(updates, 1000) {
				if err := r.Store.Listings.Put(b.Context(), r.Now(), page...); err != nil {
					b.Fatal(err)
				}
			}
			r.execute(`INSERT INTO runs (endpoint_id, observed_at, base_id, uuid, outcome, vantage_fault, key_id, record)
				SELECT e.id, observed_at, base_id, uuid, outcome, vantage_fault, key_id, record FROM endpoints e, (SELECT * FROM runs ORDER BY id DESC LIMIT 2) WHERE e.id > 1`)
			yesterday := must(r.Store.Scores.Tally(b.Context(), 1))
			for b.Loop() {
				b.StopTimer()
				r.execute(`INSERT OR REPLACE INTO score_tallies SELECT id, $1 FROM endpoints`, yesterday)
				b.StartTimer()
				if pass := r.covered(); pass.Grade[0].Scored != listings {
					b.Fatalf("%+v", pass)
				}
			}
		})
	}
}
