package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/probe/x402"
)

const shop = "https://shop.example"

func hostListing(source Source, status Status, origin string) ListingUpdate {
	return ListingUpdate{Listing: Listing{Ref: string(source) + "/" + origin, Kind: X402, Source: source, Status: status}, URLs: []string{origin}}
}

func tracked(t *testing.T, s *Store, origin string, paths ...string) (endpointID int64) {
	t.Helper()
	for _, path := range paths {
		noError(t, s.Resources.Track(t.Context(), epoch, hostListing(SourceOperator, Active, origin), x402.Resource{URL: origin + path, Method: "GET"}))
	}
	return must(s.Directory.MatchAddress(t.Context(), origin, 1))(t)[0].EndpointID
}

func commitCycle(t *testing.T, s *Store, endpointID int64, at time.Time, resources []Resource, payees ...string) {
	t.Helper()
	commit := sampleCommit(at, "[]")
	commit.Cycle = &Cycle{}
	for _, r := range resources {
		result := x402.Result{URL: r.Request.URL, Method: r.Request.Method, ChallengeValid: new(true)}
		for _, payee := range payees {
			result.Accepts = append(result.Accepts, x402.Terms{Network: x402.Base, PayTo: payee}, x402.Terms{Network: "eip155:1", PayTo: "elsewhere"})
		}
		commit.Cycle.Observations = append(commit.Cycle.Observations, ResourceObservation{At: at, Result: result})
	}
	commitAt(t, s, endpointID, commit)
}

func TestAResourceStaysUnreadUntilAnAnswerSettlesIt(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		id := tracked(t, s, shop, "/own")
		for i, step := range []struct {
			status *int
			valid  *bool
			unread int
		}{{nil, nil, 0}, {new(402), nil, 1}, {nil, nil, 1}, {new(404), new(false), 0}} {
			at := epoch.Add(time.Duration(i) * time.Hour)
			commit := sampleCommit(at, "[]")
			commit.Cycle = &Cycle{Observations: []ResourceObservation{{At: at, Result: x402.Result{URL: shop + "/own", Method: "GET", StatusCode: step.status, ChallengeValid: step.valid}}}}
			commitAt(t, s, id, commit)
			if got := must(s.Resources.Count(t.Context(), id))(t); got.Unread != step.unread {
				t.Errorf("after answer %d the counts are %+v", i, got)
			}
		}
	})
}

func TestResourcesRotateAndTheOperatorsAreInEveryCycle(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		listing := &ResourceListing{Description: "Tide tables\x00"}
		listed := []Resource{
			{Request: x402.Resource{URL: shop + "/wipe", Method: "DELETE"}, Listing: listing},
			{Request: x402.Resource{URL: shop + "/old", Method: "GET"}, Listing: &ResourceListing{Missed: 2}},
		}
		for i := range 45 {
			listed = append(listed, Resource{Request: x402.Resource{URL: fmt.Sprint(shop, "/", i), Method: "GET"}, Listing: listing})
		}
		noError(t, s.Resources.PutListed(t.Context(), epoch, hostListing(SourceBazaar, Active, shop), listed))
		id := tracked(t, s, shop, "/own")

		probed := map[string]int{}
		for cycle := range 3 {
			due := must(s.Resources.Due(t.Context(), id, 20))(t)
			if len(due) != 20 {
				t.Fatalf("%d resources are due", len(due))
			}
			for _, r := range due {
				probed[r.Request.URL]++
			}
			commitCycle(t, s, id, epoch.Add(time.Duration(cycle)*time.Hour), due)
		}
		if len(probed) != 46 || probed[shop+"/own"] != 3 || probed[shop+"/wipe"]+probed[shop+"/old"] > 0 {
			t.Errorf("the probes were %v", probed)
		}
		if got := must(s.Resources.Count(t.Context(), id))(t); got != (ResourceCounts{47, 46, 46, 46, 0}) {
			t.Errorf("the counts are %+v", got)
		}
		if all := must(s.Resources.Page(t.Context(), id, 40, 100))(t); len(all) != 8 || all[7].Current() {
			t.Errorf("the last page is %+v", all)
		}
		if hits := must(s.Directory.Search(t.Context(), Query{Text: "x402 tide", Limit: 5}))(t); len(hits) != 2 || hits[0].Partial {
			t.Errorf("the search found %+v", hits)
		}
	})
}

func TestResourcesAreFoundAndUntrackedByURL(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		id := tracked(t, s, shop, "/a", "/a?x=1", "/users/:id", "/:org/files/:name")
		for typed, want := range map[string]string{
			"SHOP.example/a/": "/a", shop + "/a?x=1": "/a?x=1", shop + "/a?y=2": "/a", shop + "/users/7?z=1": "/users/:id", shop + "/users/7/8": "",
			shop + "/acme/files/b": "/:org/files/:name", shop + "/acme/other/b": "",
		} {
			found := must(s.Resources.At(t.Context(), id, typed))(t)
			if want == "" && len(found) > 0 || want != "" && (len(found) != 1 || found[0].Request.URL != shop+want) {
				t.Errorf("%s gave %+v", typed, found)
			}
		}
		if removed, left, err := s.Resources.Untrack(t.Context(), id, shop+"/a"); removed != 1 || left != 3 || err != nil {
			t.Errorf("%d removed, %d left, %v", removed, left, err)
		}
		noError(t, s.Listings.Put(t.Context(), epoch, hostListing(SourceOperator, Untracked, shop)))
		tracked(t, s, shop, "/b")
		if due := must(s.Resources.Due(t.Context(), id, 20))(t); len(due) != 1 {
			t.Errorf("untracked resources came back: %+v", due)
		}
	})
}

func TestInflowCountsOnlyWhatWasScanned(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		blocks := func(from, to int64) BlockRange {
			return BlockRange{Block{from, epoch.Add(time.Duration(from) * time.Second)}, Block{to, epoch.Add(time.Duration(to) * time.Second)}}
		}
		declare := func(origin string, payees ...string) int64 {
			id := tracked(t, s, origin, "/x")
			commitCycle(t, s, id, epoch, must(s.Resources.Due(ctx, id, 20))(t), payees...)
			return id
		}
		id := declare(shop, "a", "b")
		declare("http://shop.example", "a")
		declare("https://other.example", "b")
		save := func(from, to int64) {
			noError(t, s.Inflows.SaveScan(ctx, []string{"a"}, blocks(from, to), []Transfer{{Transaction: "t", Block: from, Payer: fmt.Sprint(from), Payee: "a", Units: from}}, nil))
		}
		expect := func(from, to int64, want Inflow) {
			t.Helper()
			want.Scanned, want.SharedWith = new(blocks(from, to)), 1
			want.Payees = []Payee{{"a", want.Scanned}, {"b", nil}}
			if diff := cmp.Diff(want, must(s.Inflows.Of(ctx, id))(t)); diff != "" {
				t.Error(diff)
			}
		}

		if payees := must(s.Inflows.BeginScan(ctx, blocks(0, 100)))(t); len(payees) != 2 || must(s.Inflows.Of(ctx, id))(t).Scanned != nil {
			t.Fatalf("before any scan the payees are %v", payees)
		}
		save(20, 29)
		save(20, 29)
		save(10, 19)
		save(30, 39)
		save(1, 5)
		expect(10, 39, Inflow{Units: 60, TopPayerUnits: 30, Transfers: 3, Payers: 3})
		must(s.Inflows.BeginScan(ctx, blocks(15, 115)))(t)
		expect(15, 39, Inflow{Units: 50, TopPayerUnits: 30, Transfers: 2, Payers: 2})
		save(41, 50)
		expect(41, 50, Inflow{Units: 41, TopPayerUnits: 41, Transfers: 1, Payers: 1})
	})
}
