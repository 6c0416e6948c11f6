package store

import (
	"context"
	"errors"
	"time"

	"github.com/mcplookout/lookout/probe/x402"
)

// PutListed stores a catalogue's listing of one host, whose one URL is its origin, with those
// of its resources that are new or changed. Only their Request and Listing are read.
func (s Resources) PutListed(ctx context.Context, now time.Time, host ListingUpdate, changed []Resource) error {
	return s.putHost(ctx, now, host, func(t *tx, endpointID int64) {
		for _, r := range changed {
			id := t.putResource(ctx, endpointID, r.Request, true)
			t.exec(ctx, `UPDATE resources SET listed = $2, listing = $3 WHERE id = $1`, id, r.Listing.Current(), t.pack(r.Listing))
		}
	})
}

// Track stores the operator's listing of one host, whose one URL is its origin, and adds a resource to it.
// A resource whose method is guessed stands for the whole host.
func (s Resources) Track(ctx context.Context, now time.Time, host ListingUpdate, request x402.Resource) error {
	return s.putHost(ctx, now, host, func(t *tx, endpointID int64) {
		// What was tracked before an untrack does not come back.
		t.exec(ctx, `UPDATE resources SET tracked = FALSE, in_manifest = FALSE
			WHERE endpoint_id = $1 AND (tracked OR in_manifest) AND NOT (SELECT trusted FROM endpoints WHERE id = $1)`, endpointID)
		id := t.putResource(ctx, endpointID, request, false)
		t.exec(ctx, `UPDATE resources SET tracked = TRUE, whole_host = $2 WHERE id = $1`, id, request.MethodGuessed)
		t.hasten(ctx, endpointID, time.UnixMilli(0))
	})
}

// Untrack takes the operator's mark off the resources at a URL, and says how many it took and how many are left.
func (s Resources) Untrack(ctx context.Context, endpointID int64, address string) (removed, left int64, err error) {
	err = s.write(ctx, func(t *tx) {
		removed = t.change(ctx, `UPDATE resources SET tracked = FALSE WHERE endpoint_id = $1 AND address_key = $2 AND tracked`,
			endpointID, resourceAddressKey(address))
		left = txOne(ctx, t, column[int64], `SELECT count(*) FROM resources WHERE endpoint_id = $1 AND tracked`, endpointID)
		t.indexListingsOf(ctx, endpointID)
	})
	return removed, left, err
}

func (s Resources) putHost(ctx context.Context, now time.Time, host ListingUpdate, putResources func(*tx, int64)) error {
	if len(host.URLs) != 1 || host.Listing.Kind != X402 {
		return errors.New("a listing of an x402 host has exactly one URL")
	}
	return s.write(ctx, func(t *tx) {
		putResources(t, t.putEndpoint(ctx, X402, host.URLs[0], host.URLs[0], ""))
		t.putListing(ctx, now, host)
	})
}

// putResource leaves a catalogue's examples in place unless they come from the catalogue.
func (t *tx) putResource(ctx context.Context, endpointID int64, r x402.Resource, fromCatalogue bool) int64 {
	return t.id(ctx, `INSERT INTO resources (endpoint_id, address_key, request_key, request, probeable) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (endpoint_id, request_key) DO UPDATE SET
			request = CASE WHEN $6 OR NOT resources.listed THEN excluded.request ELSE resources.request END RETURNING id`,
		endpointID, resourceAddressKey(r.URL), requestKey(r), t.pack(r), r.Unprobed() == "", fromCatalogue)
}

// Cycle is what an x402 run adds to its host's resources.
type Cycle struct {
	// Manifest, unless nil, replaces the resources that the host's manifest names.
	Manifest     []x402.Resource
	Observations []ResourceObservation
}

func (t *tx) putCycle(ctx context.Context, endpointID int64, cycle *Cycle) {
	if cycle.Manifest != nil {
		t.putManifest(ctx, endpointID, cycle.Manifest)
	}
	for _, observed := range cycle.Observations {
		t.putObservation(ctx, endpointID, observed)
	}
}

func (t *tx) putManifest(ctx context.Context, endpointID int64, requests []x402.Resource) {
	t.exec(ctx, `UPDATE resources SET in_manifest = FALSE WHERE endpoint_id = $1 AND in_manifest`, endpointID)
	for _, request := range requests {
		t.exec(ctx, `UPDATE resources SET in_manifest = TRUE WHERE id = $1`, t.putResource(ctx, endpointID, request, false))
	}
	t.indexListingsOf(ctx, endpointID)
}

func (t *tx) putObservation(ctx context.Context, endpointID int64, observed ResourceObservation) {
	result := observed.Result
	ids := t.ids(ctx, `UPDATE resources SET probed_at = $3, seen = $4, terms_valid = coalesce($5, terms_valid),
		unread = $6 OR unread AND $5 IS NULL WHERE endpoint_id = $1 AND request_key = $2 RETURNING id`,
		endpointID, requestKey(x402.Resource{URL: result.URL, Method: result.Method}), millis(observed.At), t.pack(observed), result.ChallengeValid, result.Unread())
	if len(ids) == 0 || !result.Valid() {
		return
	}
	t.exec(ctx, `DELETE FROM payees WHERE resource_id = $1`, ids[0])
	for _, terms := range result.Accepts {
		if terms.Network == x402.Base {
			t.exec(ctx, `INSERT INTO payees (resource_id, address) VALUES ($1, $2) ON CONFLICT DO NOTHING`, ids[0], terms.PayTo)
		}
	}
}
