package store

import (
	"context"
	"time"
)

// Tracking is what the operator has chosen for a listing.
type Tracking struct {
	// Public shows it to everyone, even if it is read with credentials or is at a non-public address.
	Public bool `json:"public,omitempty"`
	// Credentials, unless nil, give the listing an endpoint of its own.
	Credentials *Credentials `json:"credentials,omitempty"`
	// NoLogin keeps its runs from using a login.
	NoLogin bool `json:"no_login,omitempty"`
	// Interval is zero for the observatory's own.
	Interval time.Duration `json:"interval,omitempty"`
	// Declared says that it comes from a config file, and leaves with it.
	Declared bool `json:"declared,omitempty"`
}

// Credentials say where a run finds what it sends. They hold references, and no secret.
type Credentials struct {
	// URL is set if the endpoint's has references.
	URL string `json:"url,omitempty"`
	// Headers are of the form "Name: value".
	Headers []string `json:"headers,omitempty"`
	Login   bool     `json:"login,omitempty"`
}

// Network says where an endpoint that the operator tracks is. It is empty until that is known.
type Network string

// What has once been seen at a non-public address stays internal.
const (
	Internet Network = "internet"
	Internal Network = "internal"
)

// Tracked is one of the operator's listings, with its main endpoint.
type Tracked struct {
	Listing  Listing
	Tracking Tracking
	Endpoint Endpoint
	// Private is the listing's: its endpoint may be public under another name.
	Private bool
}

const selectTracked = `SELECT ` + endpointColumns + `, ` + listingColumns + `, k.choices, EXISTS (SELECT 1 FROM private_listings p WHERE p.id = l.id)
	FROM tracking k JOIN listings l ON l.id = k.listing_id JOIN listing_endpoints le ON le.listing_id = l.id AND le.position = 0
	JOIN endpoints e ON e.id = le.endpoint_id LEFT JOIN states s ON s.endpoint_id = e.id`

type scanFunc func(dest ...any) error

func (f scanFunc) Scan(dest ...any) error { return f(dest...) }

func scanTracked(row scanner) (t Tracked, err error) {
	var choices []byte
	t.Endpoint, err = scanEndpoint(scanFunc(func(endpoint ...any) (err error) {
		t.Listing, err = scanListing(scanFunc(func(listing ...any) error {
			return row.Scan(append(append(endpoint, listing...), &choices, &t.Private)...)
		}))
		return err
	}))
	if err == nil && choices != nil {
		err = unpackJSON(choices, &t.Tracking)
	}
	return t, err
}

// Tracked returns what the operator tracks or once did, in the order of the refs.
func (s Listings) Tracked(ctx context.Context) ([]Tracked, error) {
	return list(ctx, s.reader, scanTracked, selectTracked+` ORDER BY l.ref`)
}

// TrackedAs returns one of them, or ErrNotFound.
func (s Listings) TrackedAs(ctx context.Context, ref string) (Tracked, error) {
	return one(ctx, s.reader, scanTracked, selectTracked+` WHERE l.ref = $1`, storable(ref))
}

// Audience returns the context under which to work out something that is kept with a listing:
// the public's, unless the listing is private.
func (s Listings) Audience(ctx context.Context, l Listing) (context.Context, error) {
	if l.Source != SourceOperator {
		return AsPublic(ctx), nil
	}
	private, err := one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM private_listings WHERE id = $1)`, l.ID)
	if private {
		return ctx, err
	}
	return AsPublic(ctx), err
}

// putTracking stores the operator's choices if there are new ones, and returns the credentials that apply.
func (t *tx) putTracking(ctx context.Context, l Listing, chosen *Tracking) *Credentials {
	switch {
	case l.Source != SourceOperator:
		return nil
	case chosen != nil:
		t.exec(ctx, `INSERT INTO tracking (listing_id, public, interval_ms, choices) VALUES ($1, $2, $3, $4)
			ON CONFLICT (listing_id) DO UPDATE SET public = excluded.public, interval_ms = excluded.interval_ms, choices = excluded.choices`,
			l.ID, chosen.Public, nullable(chosen.Interval.Milliseconds()), t.pack(chosen))
		return chosen.Credentials
	}
	var kept Tracking
	txList(ctx, t, func(row scanner) (struct{}, error) { return struct{}{}, row.Scan(jsonColumn{&kept}) }, `SELECT choices FROM tracking WHERE listing_id = $1`, l.ID)
	return kept.Credentials
}

// identity keeps what one listing's credentials are shown apart from what anyone else is. No URL has a space.
func identity(url, ref string, credentials *Credentials) string {
	if credentials == nil {
		return url
	}
	return url + " " + ref
}

// putCredentials has an endpoint run at once if its credentials are other ones.
func (t *tx) putCredentials(ctx context.Context, endpointID int64, credentials *Credentials) {
	if t.change(ctx, `UPDATE endpoints SET credentials = $2 WHERE id = $1 AND (credentials IS NULL OR credentials <> $2)`, endpointID, t.pack(credentials)) > 0 {
		t.hasten(ctx, endpointID, time.UnixMilli(0))
	}
}

// refreshInterval gives an endpoint the shortest interval that the operator chose for it.
func (t *tx) refreshInterval(ctx context.Context, endpointID int64) {
	const shortest = `(SELECT min(k.interval_ms) FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id JOIN tracking k ON k.listing_id = l.id
		WHERE le.endpoint_id = $1 AND le.position IS NOT NULL AND l.status = 'active')`
	if t.change(ctx, `UPDATE endpoints SET tracked_interval_ms = `+shortest+` WHERE id = $1 AND tracked_interval_ms IS DISTINCT FROM `+shortest, endpointID) > 0 {
		t.hasten(ctx, endpointID, time.UnixMilli(0))
	}
}

const (
	linkedEndpoints = `e.id IN (SELECT endpoint_id FROM listing_endpoints WHERE listing_id = $1)`
	linksToEndpoint = `SELECT 1 FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id LEFT JOIN tracking k ON k.listing_id = l.id WHERE le.endpoint_id = e.id`
	// What is read with credentials or is internal takes the operator's word: a catalogue cannot publish it by
	// naming its URL. Anything else takes a public listing, and if it has been private, one that names it now.
	isShownToAll = `CASE WHEN e.credentials IS NOT NULL OR e.network = 'internal'
		THEN EXISTS (` + linksToEndpoint + ` AND le.position IS NOT NULL AND coalesce(k.public, l.source IN ('operator', 'self')))
		ELSE EXISTS (` + linksToEndpoint + ` AND l.id NOT IN (SELECT id FROM private_listings)
			AND (le.position IS NOT NULL OR e.network = 'internet' OR e.id NOT IN (SELECT id FROM private_endpoints))) END`
)

// refreshPrivacy derives whether a listing is private, and then whether its endpoints are.
func (t *tx) refreshPrivacy(ctx context.Context, listingID int64, operators bool) {
	var hidden int64
	if !operators { // it may have taken over an untracked name
		t.exec(ctx, `DELETE FROM tracking WHERE listing_id = $1`, listingID)
	}
	wasHidden := t.change(ctx, `DELETE FROM private_listings WHERE id = $1`, listingID)
	t.searchChanged = true
	if operators {
		hidden = t.change(ctx, `INSERT INTO private_listings (id) SELECT k.listing_id FROM tracking k WHERE k.listing_id = $1 AND NOT k.public AND EXISTS
			(SELECT 1 FROM listing_endpoints le JOIN endpoints e ON e.id = le.endpoint_id WHERE le.listing_id = $1 AND le.position IS NOT NULL
			AND (e.credentials IS NOT NULL OR e.network IS DISTINCT FROM 'internet')) ON CONFLICT DO NOTHING`, listingID)
		t.exec(ctx, `INSERT INTO private_endpoints (id) SELECT e.id FROM endpoints e WHERE `+linkedEndpoints+` AND NOT `+isShownToAll+` ON CONFLICT DO NOTHING`, listingID)
	}
	shown := t.ids(ctx, `DELETE FROM private_endpoints WHERE id IN (SELECT e.id FROM endpoints e JOIN private_endpoints p ON p.id = e.id
		WHERE `+linkedEndpoints+` AND `+isShownToAll+`) RETURNING id`, listingID)
	if shown != nil || wasHidden > hidden {
		t.publish(ctx, shown)
	}
}

// leaveEndpoint ties what was kept under the operator's listing so far to the endpoint that it no
// longer names. That stays as private as the endpoint is, whatever becomes of the name.
func (t *tx) leaveEndpoint(ctx context.Context, l Listing, endpointID int64) {
	if t.ids(ctx, `SELECT listing_id FROM tracking WHERE listing_id = $1`, l.ID) == nil {
		return
	}
	const tie = ` SET former_endpoint_id = $1 WHERE former_endpoint_id IS NULL AND `
	t.exec(ctx, `UPDATE score_days`+tie+`listing_id = $2`, endpointID, l.ID)
	t.exec(ctx, `UPDATE corrections`+tie+`listing_id = $2`, endpointID, l.ID)
	t.exec(ctx, `UPDATE score_history`+tie+`kind IN ('listing', 'host') AND name = $2`, endpointID, l.Ref)
	t.exec(ctx, `DELETE FROM score_ranks WHERE listing_id = $1`, l.ID)
}

const setNetwork = `UPDATE endpoints SET network = $2 WHERE id = $1 AND network IS DISTINCT FROM 'internal'`

// SetNetwork records where an endpoint is, and so who may see it.
func (s Endpoints) SetNetwork(ctx context.Context, id int64, network Network) error {
	return s.write(ctx, func(t *tx) { t.setNetwork(ctx, id, network) })
}

func (t *tx) setNetwork(ctx context.Context, id int64, network Network) {
	if t.change(ctx, setNetwork+` AND network IS DISTINCT FROM $2`, id, string(network)) == 0 {
		return
	}
	for _, listingID := range t.ids(ctx, `SELECT le.listing_id FROM listing_endpoints le JOIN tracking k ON k.listing_id = le.listing_id WHERE le.endpoint_id = $1`, id) {
		t.refreshPrivacy(ctx, listingID, true)
	}
	t.indexListingsOf(ctx, id)
}

// hidesFrom reports whether an endpoint's words must stay out of a listing's search entry, since more people can find that.
func (t *tx) hidesFrom(ctx context.Context, l Listing, e Endpoint) bool {
	return e.Private && t.ids(ctx, `SELECT id FROM private_listings WHERE id = $1`, l.ID) == nil
}
