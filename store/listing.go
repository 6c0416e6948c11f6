package store

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"
)

// Kind says what a listing or an endpoint is.
type Kind string

// The kinds of subject.
const (
	MCP  Kind = "mcp"
	X402 Kind = "x402"
)

// Source says who named a listing.
type Source string

// The sources of listings.
const (
	SourceOperator Source = "operator"
	SourceSelf     Source = "self"
	SourceRegistry Source = "registry"
	SourceBazaar   Source = "bazaar"
)

// Status is a listing's standing in its source.
type Status string

// Only the endpoints of active and deprecated listings are probed.
const (
	Active     Status = "active"
	Deprecated Status = "deprecated"
	Deleted    Status = "deleted"   // its catalogue says so
	Gone       Status = "gone"      // absent from two complete sweeps
	Untracked  Status = "untracked" // by the operator
)

// Listed reports whether the source still names the listing.
func (s Status) Listed() bool { return s == Active || s == Deprecated }

// Listing is a catalogue entry, or a name that the operator gave to an endpoint.
type Listing struct {
	ID          int64
	Ref         string
	Kind        Kind
	Source      Source
	Status      Status
	FirstSeenAt time.Time
	Details     Details
}

// Details is what a catalogue says of a listing. All of it is untrusted text.
type Details struct {
	Title         string      `json:"title,omitempty"`
	Description   string      `json:"description,omitempty"`
	Version       string      `json:"version,omitempty"`
	WebsiteURL    string      `json:"website_url,omitempty"`
	Repository    *Repository `json:"repository,omitempty"`
	Remotes       []Remote    `json:"remotes,omitempty"`
	Packages      []Package   `json:"packages,omitempty"`
	StatusMessage string      `json:"status_message,omitempty"`
	// PublishedAt is when the listing's first version was published.
	PublishedAt time.Time `json:"published_at,omitzero"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
}

// Repository is the source repository that a listing declares.
type Repository struct {
	URL       string `json:"url"`
	Subfolder string `json:"subfolder,omitempty"`
}

// Remote is an address that a listing declares.
type Remote struct {
	Type string `json:"type,omitempty"`
	URL  string `json:"url"`
	// NotProbed says why the address is no endpoint, such as that it is a template.
	NotProbed string `json:"not_probed,omitempty"`
}

// Package is a package that a listing declares.
type Package struct {
	Registry   string `json:"registry"`
	Identifier string `json:"identifier"`
	Version    string `json:"version,omitempty"`
	// Host is an image's registry, where the listing names it apart.
	Host      string     `json:"host,omitempty"`
	Arguments []string   `json:"arguments,omitempty"`
	Variables []Variable `json:"variables,omitempty"`
	// NotStarted says why the package is no endpoint.
	NotStarted string `json:"not_started,omitempty"`
}

// Variable is one that a package is started with. Without a value it gets a placeholder.
type Variable struct {
	Name     string `json:"name"`
	Value    string `json:"value,omitempty"`
	Optional bool   `json:"optional,omitempty"`
}

const listingColumns = `l.id, l.ref, l.kind, l.source, l.status, l.first_seen_at, l.details`

func scanListing(row scanner) (l Listing, err error) {
	err = row.Scan(&l.ID, &l.Ref, &l.Kind, &l.Source, &l.Status, timeColumn{&l.FirstSeenAt}, jsonColumn{&l.Details})
	return l, err
}

// ByRef returns the listing with exactly this ref.
func (s Listings) ByRef(ctx context.Context, ref string) (Listing, error) {
	return one(ctx, s.reader, scanListing, `SELECT `+listingColumns+` FROM listings l WHERE l.ref = $1`, storable(ref))
}

// ByID returns one listing.
func (s Listings) ByID(ctx context.Context, id int64) (Listing, error) {
	return one(ctx, s.reader, scanListing, `SELECT `+listingColumns+` FROM listings l WHERE l.id = $1`, id)
}

// ByIDs returns listings in the order of their ids here, less any that are gone.
func (s Listings) ByIDs(ctx context.Context, ids []int64) ([]Listing, error) {
	listings, err := list(ctx, s.reader, scanListing, `SELECT `+listingColumns+` FROM `+s.idTable()+` i
		JOIN listings l ON l.id = CAST(i.value AS BIGINT)`, idList(ids))
	slices.SortFunc(listings, func(a, b Listing) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return listings, err
}

// ListingPage selects listings in the order of their refs.
type ListingPage struct {
	// Source, if set, keeps only that source's listings.
	Source Source
	// After is the last ref of the page before.
	After string
	Limit int
}

// Page returns one page of listings, whatever their status.
func (s Listings) Page(ctx context.Context, page ListingPage) ([]Listing, error) {
	return list(ctx, s.reader, scanListing, `SELECT `+listingColumns+` FROM listings l
		WHERE l.ref > $1 AND ($2 = '' OR l.source = $2) ORDER BY l.ref LIMIT $3`, storable(page.After), string(page.Source), page.Limit)
}

// Each gives the listings of a source, or for "" of all, in the order of their refs. It reads
// a page at a time, and holds no connection in between.
func (s Listings) Each(ctx context.Context, source Source) iter.Seq2[Listing, error] {
	return func(yield func(Listing, error) bool) {
		for page := (ListingPage{Source: source, Limit: 200}); ; {
			listings, err := s.Page(ctx, page)
			if err != nil {
				yield(Listing{}, err)
			}
			for _, l := range listings {
				if page.After = l.Ref; !yield(l, nil) {
					return
				}
			}
			if len(listings) < page.Limit {
				return
			}
		}
	}
}

// storable makes typed text fit to compare with a text column on either database.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
