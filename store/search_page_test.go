package store

import (
	"fmt"
	"testing"
)

func TestMatchesAreCountedUpToTheirLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		var updates []ListingUpdate
		for i := range MostMatches {
			updates = append(updates, ListingUpdate{Listing: Listing{Ref: fmt.Sprint("org.example/s.", i), Kind: MCP, Source: SourceRegistry, Status: Active, Details: Details{Description: "Tides."}}})
		}
		for _, more := range []bool{false, true} {
			noError(t, s.Listings.Put(t.Context(), epoch, updates...))
			m := must(s.Directory.Matches(t.Context(), Query{Text: "tides"}))(t)
			first, ok := ParsePosition(m.Found[0].String())
			if len(m.Found) != MostMatches || m.More != more || !ok || first != m.Found[0].Position || more != (first.ref == "org.example/tides") {
				t.Errorf("%d matches from %v, and more: %v", len(m.Found), first, m.More)
			}
			updates = []ListingUpdate{{Listing: Listing{Ref: "org.example/tides", Kind: MCP, Source: SourceRegistry, Status: Active}}}
		}
	})
}
