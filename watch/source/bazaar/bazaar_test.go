package bazaar

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/x402"
)

type outcome struct {
	Listings int
	Skipped  map[SkipReason]int
	Complete bool
}

func sweep(t *testing.T, address string) (listings []listing, summary outcome, err error) {
	t.Helper()
	u, err := Address(address)
	if err != nil {
		t.Fatal(err)
	}
	catalogue := Catalogue{URL: u, Client: fetch.Client{HTTP: http.DefaultClient, Backoff: time.Millisecond}}
	swept, err := catalogue.sweep(t.Context(), nil)
	for _, ofHost := range swept.Hosts {
		listings = append(listings, ofHost...)
	}
	return listings, outcome{swept.Listings, swept.Skipped, swept.Complete}, err
}

func serve(t *testing.T, body []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEveryRealListingIsReadOrSkippedWithAReason(t *testing.T) {
	for file, want := range map[string]outcome{
		"cdp-items-trimmed":     {3, map[SkipReason]int{}, true},
		"aggregator-payai-page": {25, map[SkipReason]int{notHTTP: 12, localhost: 3}, true},
		"bazaar-search-sweep":   {58, map[SkipReason]int{repeated: 2}, true},
		"x402-index":            {109, map[SkipReason]int{}, true},
	} {
		data, err := os.ReadFile(testbed.Data(t, "x402/listings/"+file+".json"))
		if err != nil {
			t.Fatal(err)
		}
		_, got, err := sweep(t, serve(t, data))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v %s", file, err, diff)
		}
	}
}

func TestEveryCensusURLIsUsable(t *testing.T) {
	data, err := os.ReadFile(testbed.Data(t, "x402/census/targets.json"))
	var census struct{ Targets []json.RawMessage }
	if err != nil || json.Unmarshal(data, &census) != nil || len(census.Targets) != 1521 {
		t.Fatalf("%d targets, %v", len(census.Targets), err)
	}
	for _, target := range census.Targets {
		item, _ := canon.Parse(target)
		if _, skip := readListing(item); skip != "" {
			t.Errorf("%s: %s", target, skip)
		}
	}
}

func TestDeclaredInput(t *testing.T) {
	const link = "https://a.example/x"
	v2 := func(input string) string { return `"extensions":{"bazaar":{"info":{"input":` + input + `}}}` }
	for fields, want := range map[string]x402.Resource{
		`"type":"http"`: {Method: "GET", MethodGuessed: true},
		v2(`{"method":"get","queryParams":{"n":5,"deep":[1]},"pathParams":{"id":"7"}}`): {
			Method: "GET", Query: url.Values{"n": {"5"}}, Path: map[string]string{"id": "7"}, DeclaresInput: true},
		v2(`{"method":"POST","body":{"q":"x"}}`): {Method: "POST", DeclaresInput: true},
		v2(`{"method":"POST","body":{}}`):        {Method: "POST"},
		v2(`{"method":"DELETE"}`):                {Method: "DELETE"},
		v2(`{"method":"GET /other"}`):            {Method: "OTHER"},
		v2(`{"type":"mcp","toolName":"a"}`):      {Method: "GET", MethodGuessed: true, Tool: "a"},
		v2(`{"type":"mcp","tool":"b"}`):          {Method: "GET", MethodGuessed: true, Tool: "b"},
		`"accepts":[{"outputSchema":{"input":{"method":"POST","queryParams":{"a":{"type":"string"},"b":{"default":"c"}}}}}]`: {
			Method: "POST", Query: url.Values{"b": {"c"}}, DeclaresInput: true},
	} {
		item, err := canon.Parse([]byte(`{"resource":"` + link + `",` + fields + `}`))
		got, skip := readListing(item)
		want.URL = link
		if diff := cmp.Diff(want, got.Resource); diff != "" || skip != "" || err != nil {
			t.Errorf("%s: %v %s %s", fields, err, skip, diff)
		}
	}
}

func TestPaging(t *testing.T) {
	items := make([]string, 95)
	for i := range items {
		items[i] = testbed.BazaarItem("GET", fmt.Sprint("https://a.example/", i), "")
	}
	items[3], items[41] = "", ""
	start := func(before func(*testbed.Bazaar, http.ResponseWriter) bool) string {
		standIn := testbed.StartBazaar(35) // pages of 30
		t.Cleanup(standIn.Close)
		standIn.SetItems(items...)
		standIn.BeforePage(func(w http.ResponseWriter, offset int) bool { return offset == 60 && before(standIn, w) })
		return standIn.URL
	}
	var throttled atomic.Bool
	for name, c := range map[string]struct {
		atThirdPage func(*testbed.Bazaar, http.ResponseWriter) bool
		listings    int
		complete    bool
		fails       bool
	}{
		"short pages": {func(*testbed.Bazaar, http.ResponseWriter) bool { return false }, 93, true, false},
		"rows shift": {func(b *testbed.Bazaar, _ http.ResponseWriter) bool {
			b.SetItems(append([]string{"", ""}, items...)...)
			return false
		}, 93, true, false},
		"throttled once": {func(_ *testbed.Bazaar, w http.ResponseWriter) bool {
			if throttled.Swap(true) {
				return false
			}
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}, 93, true, false},
		"down": {func(_ *testbed.Bazaar, w http.ResponseWriter) bool {
			w.WriteHeader(http.StatusBadGateway)
			return true
		}, 58, false, true},
		"an error as 200": {func(_ *testbed.Bazaar, w http.ResponseWriter) bool {
			fmt.Fprint(w, `{"error":"busy"}`)
			return true
		}, 58, false, true},
		"empty too early": {func(_ *testbed.Bazaar, w http.ResponseWriter) bool {
			fmt.Fprint(w, `{"items":[],"pagination":{"limit":30,"offset":60,"total":95}}`)
			return true
		}, 58, false, false},
		"stuck": {func(_ *testbed.Bazaar, w http.ResponseWriter) bool {
			fmt.Fprintf(w, `{"items":[%s],"pagination":{"limit":30,"offset":30,"total":95}}`, items[30])
			return true
		}, 58, false, true},
	} {
		listings, summary, err := sweep(t, start(c.atThirdPage))
		if len(listings) != c.listings || summary.Listings != c.listings || summary.Complete != c.complete || (err != nil) != c.fails {
			t.Errorf("%s: %d listings, %+v, %v", name, len(listings), summary, err)
		}
	}
}
