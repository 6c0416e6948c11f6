package report

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

// DirectoryPage is how many listings a page of the directory has.
const DirectoryPage = 50

// DirectoryQuery asks for a page of listings. With no words they are in the order of their refs.
type DirectoryQuery struct {
	SearchQuery
	Kind         store.Kind
	Outcome      store.Outcome
	Availability availability.State
	// After is a Directory's Next, and Before its Previous.
	After, Before string
}

// Directory is one page of listings. Previous and Next are empty at the ends.
type Directory struct {
	Entries        []Entry
	Previous, Next string
	Message        string
	// For a search, Matches counts them all unless there are MoreMatches, and Skipped those before this page.
	Matches, Skipped int
	MoreMatches      bool
}

// Directory searches as Search does, with more filters and with pages.
func (v *Views) Directory(ctx context.Context, q DirectoryQuery) (*Directory, error) {
	query, err := q.read()
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]store.Kind{"", store.MCP, store.X402}, q.Kind) {
		return nil, badArgument(`kind must be "mcp" or "x402"`)
	}
	query.Kind, query.Outcome, query.Availability = q.Kind, q.Outcome, q.Availability
	d, find := new(Directory), v.browse
	if query.Text != "" {
		find = v.searchPage
	}
	listings, err := find(ctx, d, query, q)
	if err != nil {
		return nil, err
	}
	if d.Entries, err = v.entries(ctx, listings, query); err != nil {
		return nil, err
	}
	return d, nil
}

// browse pages by ref, so that the last page costs what the first does.
func (v *Views) browse(ctx context.Context, d *Directory, query store.Query, q DirectoryQuery) ([]store.Listing, error) {
	query.Limit = DirectoryPage + 1
	if q.Before != "" {
		listings, err := v.store.Directory.Page(ctx, query, q.Before, true)
		if err != nil {
			return nil, err
		}
		if len(listings) > DirectoryPage {
			d.Previous, d.Next = listings[1].Ref, listings[DirectoryPage].Ref
			return listings[1:], nil
		}
		q.After = "" // no more than a page is left, so it is the first
	}
	listings, err := v.store.Directory.Page(ctx, query, q.After, false)
	if len(listings) > DirectoryPage {
		d.Next = listings[DirectoryPage-1].Ref
	}
	if q.After != "" && len(listings) > 0 {
		d.Previous = listings[0].Ref
	}
	return first(listings, DirectoryPage), err
}

// searchPage pages by position in an order that no run changes.
func (v *Views) searchPage(ctx context.Context, d *Directory, query store.Query, q DirectoryQuery) (listings []store.Listing, err error) {
	matches, err := v.store.Directory.Matches(ctx, query)
	if err != nil {
		return nil, err
	}
	found, start := matches.Found, 0
	if cursor := cmp.Or(q.Before, q.After); cursor != "" {
		position, ok := store.ParsePosition(cursor)
		if !ok {
			return nil, badArgument("there is no such page of this search; search again")
		}
		at, there := slices.BinarySearchFunc(found, position, store.Found.Compare)
		if start = at; q.Before != "" {
			start = max(at-DirectoryPage, 0)
		} else if there {
			start++
		}
	}
	page := first(found[start:], DirectoryPage)
	if start > 0 && len(page) > 0 {
		d.Previous = page[0].String()
	}
	if start+len(page) < len(found) {
		d.Next = page[len(page)-1].String()
	}
	d.Matches, d.MoreMatches, d.Skipped, d.Message = len(found), matches.More, start, searchMessage(len(found), matches.Partial)
	ids := make([]int64, len(page))
	for i, match := range page {
		ids[i] = match.ListingID
	}
	return v.store.Listings.ByIDs(ctx, ids)
}

// ShowTitle gives a listing's title as its report does.
func (v *Views) ShowTitle(l store.Listing) string {
	return v.screen().line("", l.Details.Title, maxName)
}
