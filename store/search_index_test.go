package store

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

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

func TestASearchThatWasMadeBeforeSeesWhatAnotherProcessChanged(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		other := mustOpen(t, s.options)
		finds := func(ctx context.Context, want ...string) {
			t.Helper()
			var got []string
			for _, hit := range must(other.Directory.Search(ctx, Query{Text: "tide", Limit: 2}))(t) {
				got = append(got, hit.Listing.Ref)
			}
			if !slices.Equal(got, want) {
				t.Errorf("found %q, want %q", got, want)
			}
		}
		ctx, tools := t.Context(), `{"tools":[{"name":"tide"}]}`
		a, b := listed(t, s, "acme/a", "https://a.example/mcp")[0], listed(t, s, "acme/b", "https://b.example/mcp")[0]
		finds(ctx)
		commitAt(t, s, a.ID, sampleCommit(epoch, tools))
		commitAt(t, s, b.ID, sampleCommit(epoch.Add(time.Hour), tools))
		finds(ctx, "acme/b", "acme/a")
		commitAt(t, s, a.ID, sampleCommit(epoch.Add(2*time.Hour), tools))
		finds(ctx, "acme/a", "acme/b")

		own := ListingUpdate{Listing: Listing{Ref: "own/tide", Kind: MCP, Source: SourceOperator, Status: Active}, URLs: []string{"https://own.example/mcp"}, Tracking: new(Tracking)}
		noError(t, s.Listings.Put(ctx, epoch, own))
		finds(ctx, "own/tide", "acme/a")
		finds(AsPublic(ctx), "acme/a", "acme/b")
		noError(t, s.Endpoints.SetNetwork(ctx, b.ID+1, Internet))
		finds(AsPublic(ctx), "own/tide", "acme/a")
		own.Listing.Status, own.URLs = Untracked, nil
		noError(t, s.Listings.Put(ctx, epoch, own))
		finds(ctx, "acme/a", "acme/b")
	})
}
