package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
)

func numbered(n int) string { return fmt.Sprintf("org.example/s%06d", n) }

// fill lists servers that are never contacted.
func (i instance) fill(t testing.TB, from, to int) {
	var updates []store.ListingUpdate
	for n := from; n < to; n++ {
		updates = append(updates, store.ListingUpdate{URLs: []string{fmt.Sprintf("https://s%d.invalid/mcp", n)}, Listing: store.Listing{
			Ref: numbered(n), Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active, Details: store.Details{Description: "Gives the weather."}}})
	}
	for batch := range slices.Chunk(updates, 1000) {
		if err := i.Store.Listings.Put(t.Context(), i.Now(), batch...); err != nil {
			t.Fatal(err)
		}
	}
}

// walk follows the links of one rel to their end. It returns each page's refs, and the last page.
func walk(t *testing.T, h http.Handler, path, rel string) (pages [][]string, last string) {
	for path != "" {
		page, refs := open(t, h, path), []string{}
		last, path = path, ""
		for n := range page.Descendants() {
			if ref, ok := strings.CutPrefix(attribute(n, "href"), "/servers/"); ok {
				refs = append(refs, ref)
			}
			if attribute(n, "rel") == rel {
				path = attribute(n, "href")
			}
		}
		pages = append(pages, refs)
	}
	return pages, last
}

func TestDirectoryPagesHoldEveryListingOnce(t *testing.T) {
	i, listed := newInstance(t, server.Options{}), 0
	for _, total := range []int{1, 50, 51, 100, 123} {
		i.fill(t, listed, total)
		listed = total
		for _, start := range []string{"/servers", "/servers?kind=mcp", "/servers?q=weather"} {
			forward, last := walk(t, i, start, "next")
			refs := slices.Concat(forward...)
			if len(refs) != total || len(slices.Compact(slices.Sorted(slices.Values(refs)))) != total || len(forward) != (total+49)/50 {
				t.Errorf("%s has %d rows on %d pages, of %d listings", start, len(refs), len(forward), total)
			}
			back, _ := walk(t, i, last, "prev")
			if slices.Reverse(back); !slices.EqualFunc(forward, back, slices.Equal) {
				t.Errorf("%s, with %d listings, has other pages on the way back", start, total)
			}
		}
	}
}

func TestOverviewCountsWhatTheDirectoryLists(t *testing.T) {
	_, h := sampled(t, 4)
	overview := open(t, h, "/")
	shows(t, "the overview", overview.text("observed"), "7 watched serving 4 57% needs_login 1 14% list_unreadable 0 0% not_serving 1 14% blocked 0 0% silent 1 14%", "2025-11-25 4 100%")
	bars := 0
	for n := range overview.Descendants() {
		if link := attribute(n, "href"); strings.HasPrefix(link, "/servers?") {
			bars++
			pages, _ := walk(t, h, link, "next")
			if count := n.Parent.Parent.LastChild.PrevSibling.PrevSibling.FirstChild.Data; count != fmt.Sprint(len(pages[0])) {
				t.Errorf("the bar says %s, and %s lists %v", count, link, pages[0])
			}
		}
	}
	if bars < 7 {
		t.Errorf("only %d bars lead to the directory", bars)
	}
}

func TestOnlyALargeOverviewIsKept(t *testing.T) {
	i := newInstance(t, server.Options{})
	for _, step := range []struct {
		from, to int
		wait     time.Duration
		want     string
	}{{0, 2, 0, "all 2 listings"}, {2, 500, 0, "all 500 listings"}, {500, 501, 0, "all 500 listings"}, {0, 0, time.Minute, "all 501 listings"}} {
		i.fill(t, step.from, step.to)
		i.Pass(step.wait)
		shows(t, "the overview", get(t, i, "/"), step.want)
	}
}
