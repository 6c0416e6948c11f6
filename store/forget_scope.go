package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// Erasure is all that forgetting a target takes.
type Erasure struct {
	// Listings are those that name one of the Endpoints, or are known by nothing else.
	Listings  []Listing
	Endpoints []Endpoint
	// Moved are listings that once named one and have another now. They lose only what tells of it.
	Moved []Listing
	Amount
	Events int64

	listingID   int64
	endpointIDs []int64
	// records are the answers of outside services that no other listing has a use for.
	records []ScoreRecord
}

// PlanForget finds what names some endpoints, or a listing if its id is given. It removes nothing.
func (s Retention) PlanForget(ctx context.Context, listingID int64, endpointIDs []int64) (*Erasure, error) {
	if err := s.findUses(ctx); err != nil {
		return nil, err
	}
	e, err := scopeOf(ctx, s.reader, listingID, endpointIDs)
	if err != nil {
		return nil, err
	}
	count := func(into *int64, text string, id int64) {
		n, failure := one(ctx, s.reader, column[int64], text, id)
		*into, err = *into+n, cmp.Or(err, failure)
	}
	for _, endpoint := range e.Endpoints {
		uses, failure := usesOf(ctx, s.reader, endpoint.ID)
		err = cmp.Or(err, failure)
		e.add(unshared(uses))
		count(&e.Runs, `SELECT count(*) FROM runs WHERE endpoint_id = $1`, endpoint.ID)
		count(&e.Events, `SELECT count(*) FROM events WHERE endpoint_id = $1`, endpoint.ID)
	}
	for _, l := range e.Listings {
		count(&e.Events, `SELECT count(*) FROM events WHERE listing_id = $1`, l.ID)
	}
	if err == nil {
		e.records, err = s.recordsOnlyOf(ctx, e)
	}
	return e, err
}

// AtAddress returns the ids of every endpoint with this one's URL: each set of credentials has its own.
func (s Endpoints) AtAddress(ctx context.Context, e Endpoint) ([]int64, error) {
	return list(ctx, s.reader, column[int64], `SELECT id FROM endpoints WHERE address_key = $1 AND url = $2 ORDER BY id`, addressKey(e.URL), e.URL)
}

// scopeOf follows endpoints to the listings that go with them, and those to the endpoints that would be left without any.
func scopeOf(ctx context.Context, q querier, listingID int64, endpointIDs []int64) (*Erasure, error) {
	e := &Erasure{listingID: listingID, endpointIDs: endpointIDs}
	var err error
	ids := func(text string, args ...any) []int64 {
		found, failure := list(ctx, q, column[int64], text, args...)
		err = cmp.Or(err, failure)
		return found
	}
	addEndpoint := func(id int64) {
		endpoint, failure := one(ctx, q, scanEndpoint, selectEndpoints+` WHERE e.id = $1`, id)
		e.Endpoints, err = append(e.Endpoints, endpoint), cmp.Or(err, failure)
	}
	const listingsOf = `SELECT listing_id FROM listing_endpoints WHERE endpoint_id = $1`
	var linked []int64
	if listingID != 0 {
		linked = append(linked, listingID)
	}
	for _, id := range endpointIDs {
		addEndpoint(id)
		linked = append(linked, ids(listingsOf, id)...)
	}
	slices.Sort(linked)
	var others []int64
	for _, id := range slices.Compact(linked) {
		l, failure := one(ctx, q, scanListing, `SELECT `+listingColumns+` FROM listings l WHERE l.id = $1`, id)
		err = cmp.Or(err, failure)
		named := ids(`SELECT endpoint_id FROM listing_endpoints WHERE listing_id = $1 AND position IS NOT NULL`, id)
		if id != listingID && len(named) > 0 && !slices.ContainsFunc(named, e.hasEndpoint) && !e.isNamedIn(l.Ref, l.Details) {
			e.Moved = append(e.Moved, l)
			continue
		}
		e.Listings = append(e.Listings, l)
		others = append(others, ids(`SELECT endpoint_id FROM listing_endpoints WHERE listing_id = $1 ORDER BY endpoint_id`, id)...)
	}
	for _, id := range others {
		if !e.hasEndpoint(id) && !slices.ContainsFunc(ids(listingsOf, id), func(l int64) bool { return !e.hasListing(l) }) {
			addEndpoint(id)
		}
	}
	return e, err
}

func (e *Erasure) hasEndpoint(id int64) bool {
	return slices.ContainsFunc(e.Endpoints, func(own Endpoint) bool { return own.ID == id })
}

func (e *Erasure) hasListing(id int64) bool {
	return slices.ContainsFunc(e.Listings, func(own Listing) bool { return own.ID == id })
}

func (e *Erasure) sameScope(other *Erasure) bool {
	sameRef := func(a, b Listing) bool { return a.ID == b.ID && a.Ref == b.Ref }
	return slices.EqualFunc(e.Endpoints, other.Endpoints, func(a, b Endpoint) bool { return a.ID == b.ID && a.URL == b.URL }) &&
		slices.EqualFunc(e.Listings, other.Listings, sameRef) && slices.EqualFunc(e.Moved, other.Moved, sameRef)
}

// searchable is values as JSON in lower case, with nothing escaped that a URL can hold.
func searchable(values ...any) string {
	encoded, _ := json.Marshal(values) // each has been stored as JSON
	return strings.ReplaceAll(strings.ToLower(string(encoded)), `\u0026`, "&")
}

// isNamedIn reports whether values hold the whole address of one of the endpoints, and not just a longer one.
func (e *Erasure) isNamedIn(values ...any) bool {
	text := searchable(values...)
	return slices.ContainsFunc(e.Endpoints, func(endpoint Endpoint) bool {
		return slices.ContainsFunc(strings.Split(text, addressKey(endpoint.URL))[1:], func(rest string) bool {
			return strings.IndexAny(strings.TrimLeft(rest, "/"), `"\ ,`) == 0
		})
	})
}

// The kinds of score record that are named by a listing's ref, and by a thing that listings can share.
const (
	recordsByRef  = `('listing', 'host', 'link')`
	sharedRecords = `('repository', 'package', 'domain')`
)

// recordsOnlyOf returns the shared records whose names occur in what is erased, and in no other listing or endpoint.
func (s Retention) recordsOnlyOf(ctx context.Context, e *Erasure) ([]ScoreRecord, error) {
	textOf := func(l Listing) (string, error) {
		link, err := optional(Scores(s).Record(ctx, "link", l.Ref))
		labels := strings.Split(strings.SplitN(l.Ref, "/", 2)[0], ".")
		slices.Reverse(labels) // a registry's namespace is a domain
		return searchable(l.Ref, strings.Join(labels, "."), l.Details, string(link.Data)), err
	}
	mentions := func(text string) func(ScoreRecord) bool {
		return func(r ScoreRecord) bool {
			if r.Kind == "package" {
				_, r.Name, _ = strings.Cut(r.Name, "/")
			}
			return strings.Contains(text, strings.ToLower(r.Name))
		}
	}
	var erased string
	for _, endpoint := range e.Endpoints {
		erased += searchable(endpoint.URL)
	}
	for _, l := range e.Listings {
		text, err := textOf(l)
		if erased += text; err != nil {
			return nil, err
		}
	}
	records, err := list(ctx, s.reader, func(row scanner) (r ScoreRecord, err error) {
		err = row.Scan(&r.Kind, &r.Name)
		return r, err
	}, `SELECT kind, name FROM score_records WHERE kind IN `+sharedRecords)
	records = slices.DeleteFunc(records, func(r ScoreRecord) bool { return !mentions(erased)(r) })
	if err != nil || len(records) == 0 {
		return nil, err
	}
	for l, err := range Listings(s).Each(ctx, "") {
		if err != nil || len(records) == 0 {
			return nil, err
		}
		if e.hasListing(l.ID) {
			continue
		}
		text, err := textOf(l)
		if err != nil {
			return nil, err
		}
		urls, err := list(ctx, s.reader, column[string], `SELECT e.url FROM listing_endpoints le JOIN endpoints e ON e.id = le.endpoint_id
			WHERE le.listing_id = $1 AND le.position IS NOT NULL`, l.ID)
		if err != nil {
			return nil, err
		}
		records = slices.DeleteFunc(records, mentions(text+searchable(urls)))
	}
	return records, nil
}
