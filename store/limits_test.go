package store

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// PostgreSQL has limits that SQLite lacks, and one listing that broke them would stop a whole sync.
func TestTheLargestListingFitsBothDatabases(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		words := make([]string, maxIndexedTerms)
		for i := range words {
			words[i] = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))[:maxTermBytes-1] + "0"
		}
		longestURL := ("https://tides.example/" + strings.Join(words, "/"))[:2048]
		listing := Listing{Ref: "acme/tides", Kind: MCP, Source: SourceRegistry, Status: Active, Details: Details{Description: strings.Join(words, " ")}}
		noError(t, s.Listings.Put(t.Context(), epoch, ListingUpdate{Listing: listing, URLs: []string{longestURL}}))
		for _, word := range []string{words[0], words[4000]} {
			if hits := must(s.Directory.Search(t.Context(), Query{Text: word, Limit: 1}))(t); len(hits) != 1 {
				t.Errorf("%s is not found", word)
			}
		}
		// Beyond a megabyte PostgreSQL reports nothing, and loses terms.
		d := document{levels: map[string]level{}, mentions: map[string]int{}}
		d.add(listing.Details.Description, levelName)
		if size := len(strings.ReplaceAll(d.String(), " ", "")); size >= 1<<20 {
			t.Errorf("the terms take %d bytes", size)
		}
	})
}
