package enrich

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/mcplookout/lookout/store"
)

// BenchmarkRound reports the most live heap of a round that asks nobody, for each of its listings.
func BenchmarkRound(b *testing.B) {
	const listings = 20_000
	archive, err := store.Open(b.Context(), store.Options{Dir: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer archive.Close()
	var updates []store.ListingUpdate
	for i := range listings {
		updates = append(updates, store.ListingUpdate{Listing: store.Listing{
			Ref: fmt.Sprintf("io.github.owner%d/server", i), Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active,
			Details: store.Details{Repository: &store.Repository{URL: fmt.Sprintf("https://github.com/owner%d/server", i)}},
		}})
	}
	if err := archive.Listings.Put(b.Context(), time.Now(), updates...); err != nil {
		b.Fatal(err)
	}
	const nowhere = "http://127.0.0.1:1" // never asked: the budget has run out at once
	enricher, err := New(Options{GitHubAPI: nowhere, DepsDevAPI: nowhere, RDAPBootstrap: nowhere, Budget: -1})
	if err != nil {
		b.Fatal(err)
	}
	live := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := live()
	peak := before
	for b.Loop() {
		done := make(chan error)
		go func() {
			_, err := enricher.Round(b.Context(), Work{Store: archive})
			done <- err
		}()
		for running := true; running; {
			select {
			case err := <-done:
				if running = false; err != nil {
					b.Fatal(err)
				}
			case <-time.After(20 * time.Millisecond):
				peak = max(peak, live())
			}
		}
	}
	b.ReportMetric(float64(peak-before)/listings, "heap-B/listing")
}
