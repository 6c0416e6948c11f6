package bazaar

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

// No test here starts a probe, so no listed URL is contacted.

func openArchive(t *testing.T) *store.Store {
	archive, err := store.Open(t.Context(), store.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { archive.Close() })
	return archive
}

func syncFrom(t *testing.T, archive *store.Store, address string) (Summary, error) {
	u, _ := Address(address)
	return Catalogue{URL: u, Client: fetch.Client{HTTP: http.DefaultClient, Attempts: 1}}.Sync(t.Context(), archive, time.Now(), nil)
}

func TestRealListingsSyncOnceAndThenChangeNothing(t *testing.T) {
	for _, file := range []string{"cdp-items-trimmed", "aggregator-payai-page", "bazaar-search-sweep", "x402-index"} {
		data, err := os.ReadFile(testbed.Data(t, "x402/listings/"+file+".json"))
		if err != nil {
			t.Fatal(err)
		}
		archive, address := openArchive(t), serve(t, data)
		first, err := syncFrom(t, archive, address)
		if err != nil || first.Added != first.Hosts || first.Hosts == 0 {
			t.Errorf("%s: %+v, %v", file, first, err)
		}
		again, err := syncFrom(t, archive, address)
		if err != nil || again.Added+again.Changed+again.Gone != 0 {
			t.Errorf("%s again: %+v, %v", file, again, err)
		}
	}
}

func TestAHostIsGoneOnlyAfterTwoSweepsThatCanBeTrusted(t *testing.T) {
	archive, standIn, other := openArchive(t), testbed.StartBazaar(10), testbed.StartBazaar(10)
	defer standIn.Close()
	defer other.Close()
	var rest []string
	for i := range 30 {
		rest = append(rest, testbed.BazaarItem("GET", fmt.Sprint("https://big.example/", i), ""))
	}
	withShop := func(description, more string) []string {
		item := testbed.BazaarItem("GET", "https://shop.example/x", description)
		return append([]string{strings.Replace(item, "{", "{"+more, 1)}, rest...)
	}
	step := func(what string, from *testbed.Bazaar, items []string, status store.Status, events int) {
		t.Helper()
		from.SetItems(items...)
		_, _ = syncFrom(t, archive, from.URL)
		listing, err := archive.Listings.ByRef(t.Context(), "x402/shop.example")
		history, _ := archive.Events.Page(t.Context(), store.EventPage{ListingID: listing.ID, Limit: 50})
		if err != nil || listing.Status != status || len(history) != events {
			t.Fatalf("%s: %s with the events %+v, %v", what, listing.Status, history, err)
		}
	}
	step("first seen", standIn, withShop("Tides", ""), store.Active, 0)
	step("a settlement", standIn, withShop("Tides", `"lastUpdated":"2026-09-10T13:11:10Z","quality":{"l30DaysTotalCalls":5},`), store.Active, 0)
	step("reworded", standIn, withShop("Waves", ""), store.Active, 1)
	step("missed once", standIn, rest, store.Active, 1)
	step("seen again", standIn, withShop("Waves", ""), store.Active, 1)
	step("missed once more", standIn, rest, store.Active, 1)
	step("another catalogue", other, rest, store.Active, 1)
	step("an empty catalogue", standIn, nil, store.Active, 1)
	step("a shrunken catalogue", standIn, rest[:5], store.Active, 1)
	standIn.BeforePage(func(w http.ResponseWriter, offset int) bool {
		if offset > 0 {
			w.WriteHeader(http.StatusBadGateway)
		}
		return offset > 0
	})
	step("a broken sweep", standIn, rest, store.Active, 1)
	standIn.BeforePage(nil)
	step("missed twice", standIn, rest, store.Gone, 2)
	step("still gone", standIn, rest, store.Gone, 2)
	step("back", standIn, withShop("Waves", ""), store.Active, 3)
}

func TestDuplicatesChangeNothingInAnyOrder(t *testing.T) {
	for _, field := range []string{`"name":%q`, `"description":%q`, `"website":"https://%s.example"`, `"tags":[%q]`,
		`"extensions":{"bazaar":{"info":{"input":{"queryParams":{"city":%q}}}}}`} {
		t.Run(field, func(t *testing.T) {
			standIn := testbed.StartBazaar(10)
			defer standIn.Close()
			// Each letter is an entry for the same resource; the sweep breaks off at a dash.
			after := func(sweeps ...string) (kept []any, events int) {
				archive := openArchive(t)
				for _, letters := range sweeps {
					var items []string
					for letter := range strings.SplitSeq(letters, "") {
						if letter == "-" {
							items = append(items, make([]string, 10)...)
						} else {
							items = append(items, fmt.Sprintf(`{"resource":"https://shop.example/x",`+field+"}", letter))
						}
					}
					standIn.SetItems(items...)
					standIn.BeforePage(func(_ http.ResponseWriter, offset int) bool { return offset > 0 })
					_, _ = syncFrom(t, archive, standIn.URL)
				}
				listing, resources, err := (&syncer{archive: archive}).stored(t.Context(), "https://shop.example")
				if err != nil || len(resources) != 1 {
					t.Fatalf("%q: %+v, %v", sweeps, resources, err)
				}
				for _, r := range resources {
					kept = append(kept, r.Request, *r.Listing)
				}
				return kept, len(testbed.Must(archive.Events.Page(t.Context(), store.EventPage{ListingID: listing.ID, Limit: 50})))
			}
			want, _ := after("abc")
			for _, sweeps := range [][]string{{"bca"}, {"cab"}, {"abc", "cba", "babc"}, {"abc", "a-bc", "b-ac", "c-ab", "abc"}} {
				if got, events := after(sweeps...); events != 0 || !reflect.DeepEqual(got, want) {
					t.Errorf("%q: %d events and %+v, want %+v", sweeps, events, got, want)
				}
			}
			if _, events := after("b", "abc", "cba", "b"); events != 0 {
				t.Errorf("duplicates that came and went raised %d events", events)
			}
			if _, events := after("ab", "c-d", "cd", "dc"); events != 1 && !strings.Contains(field, "city") {
				t.Errorf("a real change raised %d events", events)
			}
		})
	}
}

func TestAnEntryBeyondOurLimitsDelistsNobody(t *testing.T) {
	shop, other := testbed.BazaarItem("GET", "https://shop.example/x", ""), testbed.BazaarItem("GET", "https://other.example/x", "")
	for name, field := range map[string]string{
		"deep":  strings.Repeat("[", 500) + strings.Repeat("]", 500),
		"large": `"` + strings.Repeat("a", maxItemBytes) + `"`,
	} {
		archive, standIn := openArchive(t), testbed.StartBazaar(10)
		defer standIn.Close()
		standIn.SetItems(shop, other)
		for i := range 4 {
			summary, err := syncFrom(t, archive, standIn.URL)
			if err != nil || summary.Gone != 0 || summary.Doubt != "" || summary.Skipped[unreadable] != min(i, 1) {
				t.Errorf("%s, sweep %d: %+v, %v", name, i, summary, err)
			}
			standIn.SetItems(strings.Replace(shop, "{", `{"extra":`+field+",", 1), other)
		}
	}
}

func TestOneHostCannotFillASweep(t *testing.T) {
	var items []string
	for i := range maxHostResources + 2 {
		items = append(items, fmt.Sprintf(`{"resource":"https://big.example/%d"}`, i))
	}
	u, _ := Address(serve(t, []byte(`{"items":[`+strings.Join(items, ",")+`,{"resource":"https://shop.example/x"}]}`)))
	swept, err := Catalogue{URL: u, Client: fetch.Client{HTTP: http.DefaultClient}}.sweep(t.Context(), nil)
	if err != nil || !swept.Complete || swept.Skipped[hostTooLarge] != 2 || !swept.Partial["https://big.example"] || len(swept.Hosts["https://shop.example"]) != 1 {
		t.Errorf("%v, skipped %v, partial %v", err, swept.Skipped, swept.Partial)
	}
}
