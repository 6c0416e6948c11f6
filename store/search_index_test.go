package store

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mcplookout/lookout/probe/x402"
)

func TestTheIndexIsTheSameInAnyOrderOfEvents(t *testing.T) {
	const origin = "https://pay.example"
	host := func(ref string, source Source, status Status) ListingUpdate {
		return ListingUpdate{Listing: Listing{Ref: ref, Kind: X402, Source: source, Status: status}, URLs: []string{origin}}
	}
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		list := func(description string, missed int) error {
			return s.Resources.PutListed(ctx, epoch, host("x402/pay.example", SourceBazaar, Active), []Resource{{
				Request: x402.Resource{URL: origin + "/weather", Method: "GET"}, Listing: &ResourceListing{Description: description, Missed: missed},
			}})
		}
		events := []func() error{
			func() error { return list("rain", 0) },
			func() error { return list("snow", 0) },
			func() error { return list("snow", 2) },
			func() error {
				return s.Resources.Track(ctx, epoch, host("acme/pay", SourceOperator, Active), x402.Resource{URL: origin + "/tide", Method: "GET"})
			},
			func() error { return s.Listings.Put(ctx, epoch, host("acme/pay", SourceOperator, Untracked)) },
		}
		found := func() (all []string) {
			for _, word := range []string{"rain", "snow", "weather", "tide"} {
				for _, hit := range must(s.Directory.Search(ctx, Query{Text: word, Limit: 5}))(t) {
					all = append(all, word+" finds "+hit.Listing.Ref)
				}
			}
			slices.Sort(all)
			return all
		}
		random, most := rand.New(rand.NewPCG(1, 2)), 0
		for range 25 {
			noError(t, events[random.IntN(len(events))]())
			kept, endpoint := found(), must(s.Endpoints.X402Host(ctx, origin))(t)
			noError(t, s.write(ctx, func(t *tx) { t.indexListingsOf(ctx, endpoint.ID) }))
			if rebuilt := found(); !slices.Equal(kept, rebuilt) {
				t.Fatalf("%q, and once rebuilt %q", kept, rebuilt)
			}
			most = max(most, len(kept))
		}
		if most != 6 {
			t.Errorf("at most %d hits; both names should at some time be found by three words", most)
		}
	})
}

func TestAnIndexThatChangedSinceASearchIsSound(t *testing.T) {
	s := mustOpen(t, Options{Dir: t.TempDir()})
	s.reader.db.SetMaxOpenConns(1)
	listed(t, s, "acme/first", "https://first.example/mcp")
	must(s.Directory.Search(t.Context(), Query{Text: "first", Limit: 5}))(t)
	listed(t, s, "acme/second", "https://second.example/mcp")
	noError(t, s.exec(t.Context(), `INSERT INTO search (search) VALUES ('optimize')`))
	if faults := must(s.Audit.File(t.Context()))(t); faults != nil {
		t.Errorf("a sound file has the faults %q", faults)
	}
}
