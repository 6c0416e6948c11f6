package track

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

// No URL here is ever contacted.

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func newArchive(t *testing.T) *store.Store {
	t.Helper()
	archive, err := store.Open(t.Context(), store.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = archive.Close() })
	return archive
}

func TestValidate(t *testing.T) {
	const tides = "https://tides.example/mcp"
	for request, refusal := range map[*Request]string{
		{URL: tides + "?region=eu&toolsets=repositories,pull_requests", NotSecret: true}:  "",
		{URL: "https://a1b2c3d4e5f6g7h8.tides.example/v2/weather-forecasting"}:            "",
		{URL: "http://10.0.0.1/mcp", Name: "Acme.io/tide_tables-2"}:                       "",
		{URL: tides + "/Zq8xW2kLm9Rt4Vb7Nc1Y", NotSecret: true}:                           "",
		{URL: tides + "/0x7a3b9c1d5e2f8a4b6c0d9e1f3a5b7c2d", X402: true, NotSecret: true}: "",

		{URL: tides + "/Zq8xW2kLm9Rt4Vb7Nc1Y"}:             "looks like a key",
		{URL: tides + "?Zq8xW2kLm9Rt4Vb7Nc1Y"}:             "looks like a key",
		{URL: tides + "?k=sk-live-abcdefghijklmnop"}:       "looks like a key",
		{URL: tides + "?api_key=1", NotSecret: true}:       "carries a credential",
		{URL: "https://me:Zq8x@tides.example", X402: true}: "password",
		{URL: tides, Name: "tides"}:                        "provider/name",
		{URL: tides, Name: "acme/tides/2"}:                 "provider/name",
		{URL: tides, Name: "acme/.."}:                      "provider/name",
		{URL: tides, Name: "acme/\x1b[2J"}:                 "provider/name",
		{URL: tides, Name: "Lookout/Self"}:                 "observatory's own",
		{URL: tides, Name: "lookout/tides"}:                "observatory's own",
		{URL: tides, Profile: "rich"}:                      "bare or full",
		{URL: tides, Profile: "full", X402: true}:          "cannot go with --x402",
		{URL: tides, Method: "POST"}:                       "add --x402",
	} {
		address, err := Validate(*request)
		if err == nil && !request.Plain(address) {
			err = ErrNotPlain
		}
		if said := fmt.Sprint(err); (err == nil) != (refusal == "") || !strings.Contains(said, refusal) || strings.Contains(said, "Zq8x") || strings.Contains(said, "\x1b") {
			t.Errorf("%+v: got %v, want %q", request, err, refusal)
		}
	}
}

func TestNoSecretIsTracked(t *testing.T) {
	archive := newArchive(t)
	for path, plain := range map[string]bool{
		"/mcp?pw=Winter2026": false, "/mcp;token=Winter2026": false, "/token/Winter2026/mcp": false, "/s/k7Qp2mXz9Lw4Rt/mcp": false,
		"/mcp": true, "/api/v1/mcp": true, "/@acme/tide-tables/sse": true, "/s12": true,
	} {
		for _, paid := range []bool{false, true} {
			request := Request{URL: "https://tides.example" + path, X402: paid}
			_, err := Track(t.Context(), archive, request, time.Now())
			if plain != (err == nil) || !plain && (!strings.Contains(err.Error(), "--not-secret") || strings.Contains(err.Error(), "Winter")) {
				t.Errorf("%+v: %v", request, err)
			}
			for _, request.NotSecret = range []bool{true, false} {
				if _, err := Track(t.Context(), archive, request, time.Now()); err != nil {
					t.Errorf("once it is said to be no secret, %+v: %v", request, err)
				}
			}
		}
	}
}

func TestANameStandsForOneEndpoint(t *testing.T) {
	archive := newArchive(t)
	theirs := store.Listing{Ref: "org.example/theirs", Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active}
	if err := archive.Listings.Put(t.Context(), now, store.ListingUpdate{Listing: theirs}); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ url, name, want string }{
		{"https://Tides.example:443/v1/mcp/?region=eu", "", "tides.example/v1/mcp/region-eu false"},
		{"https://tides.example/mcp", "acme/tides", "acme/tides false"},
		{"https://tides.example/mcp", "", "acme/tides true"},
		{"https://tides.example/other", "acme/tides", "untrack it first"},
		{"https://tides.example/other", theirs.Ref, "a listing of the registry"},
	} {
		tracked, err := Track(t.Context(), archive, Request{NotSecret: true, URL: step.url, Name: step.name}, now)
		if got := fmt.Sprint(tracked.Ref, " ", tracked.Already, " ", err); !strings.Contains(got, step.want) {
			t.Errorf("%+v: got %s", step, got)
		}
	}
	if err := Untrack(t.Context(), archive, theirs, now); err == nil {
		t.Error("a catalogue's listing was untracked")
	}

	listing, err := archive.Listings.ByRef(t.Context(), "acme/tides")
	if err == nil {
		err = Untrack(t.Context(), archive, listing, now)
	}
	if err == nil {
		_, err = Track(t.Context(), archive, Request{URL: "https://tides.example/other", Name: listing.Ref}, now)
	}
	if err != nil {
		t.Errorf("a name that was given up cannot be used again: %v", err)
	}
}

func TestABatchKeepsWhatItCanAndSeesItsOwnNames(t *testing.T) {
	archive := newArchive(t)
	batch := NewBatch(archive, now)
	const urls = 450 // several transactions
	for i := range urls {
		if _, err := batch.Add(t.Context(), Request{URL: fmt.Sprintf("https://tides.example/%d", i)}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := batch.Add(t.Context(), Request{URL: "http://tides.example/0"}); err == nil {
		t.Error("a second endpoint took the name of the first")
	}
	if err := batch.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	if watched, err := archive.Schedule.Watched(t.Context()); len(watched) != urls {
		t.Errorf("%d are watched, %v", len(watched), err)
	}
}

func TestSelfFollowsTheObservatorysAddress(t *testing.T) {
	archive := newArchive(t)
	for _, address := range []string{"http://127.0.0.1:1/mcp", "http://127.0.0.1:2/mcp"} {
		if err := Self(t.Context(), archive, address, now); err != nil {
			t.Fatal(err)
		}
	}
	endpoints, err := archive.Endpoints.Page(t.Context(), 0, 3)
	if len(endpoints) != 2 || endpoints[0].Watched || endpoints[0].Trusted || !endpoints[1].Watched || !endpoints[1].Trusted {
		t.Errorf("%+v, %v", endpoints, err)
	}
}

func TestAListReadsAlikeHoweverItWasSaved(t *testing.T) {
	want := []Line{{Number: 2, URL: "https://a.example/#b"}, {Number: 4, URL: "https://b.example/?x=1,2"}}
	for _, text := range []string{
		"# ours\nhttps://a.example/#b\n\nhttps://b.example/?x=1,2",
		"\r\n\thttps://a.example/#b\t# main\r\n\r\nhttps://b.example/?x=1,2\u00a0\r\n\x1a",
		"\r'https://a.example/#b';;\r,,\r\"https://b.example/?x=1,2\",\r",
	} {
		if diff := cmp.Diff(want, testbed.Must(ReadLines("urls.txt", text))); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}
