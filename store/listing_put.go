package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrRefTaken is returned for a ref that belongs to another source or kind.
var ErrRefTaken = errors.New("the name belongs to another listing")

// ListingUpdate is a listing as its source now has it.
type ListingUpdate struct {
	// Listing's ID and FirstSeenAt are ignored.
	Listing Listing
	// URLs are the endpoints to watch for it, normalised, the main one first.
	URLs []string
	// Profile, if set, becomes the client profile of those endpoints.
	Profile string
	// Events say what changed; they are given the listing's id.
	Events []Event
	// Tracking, if set, replaces the operator's choices. Network, if set, is where the endpoints are.
	Tracking *Tracking
	Network  Network
}

// Put stores listings in one transaction. A new endpoint is due at once.
func (s Listings) Put(ctx context.Context, now time.Time, updates ...ListingUpdate) error {
	return s.write(ctx, func(t *tx) { t.putListings(ctx, now, updates) })
}

func (t *tx) putListings(ctx context.Context, now time.Time, updates []ListingUpdate) (ids []int64) {
	for _, update := range updates {
		if ids = append(ids, t.putListing(ctx, now, update)); t.err != nil {
			t.err = fmt.Errorf("storing %s: %w", update.Listing.Ref, t.err)
			break
		}
	}
	return ids
}

func (t *tx) putListing(ctx context.Context, now time.Time, update ListingUpdate) int64 {
	l := update.Listing
	ids := t.ids(ctx, `INSERT INTO listings (id, ref, ref_key, name_key, kind, source, status, first_seen_at, details)
		VALUES (`+t.unusedID("listings")+`, $1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (ref) DO UPDATE SET source = excluded.source, status = excluded.status, details = excluded.details
		WHERE listings.kind = excluded.kind AND (listings.source = excluded.source OR listings.status = 'untracked') RETURNING id`,
		l.Ref, refKey(l.Ref), nameKey(l.Ref), string(l.Kind), string(l.Source), string(l.Status), millis(now), t.pack(l.Details))
	if len(ids) == 0 {
		t.fail(ErrRefTaken)
		return 0
	}
	l.ID = ids[0]
	touched := t.linkEndpoints(ctx, now, l, update)
	t.refreshPrivacy(ctx, l.ID, l.Source == SourceOperator)
	for _, event := range update.Events {
		event.ListingID = l.ID
		t.putEvent(ctx, event)
	}
	if l.Kind != X402 || len(update.URLs) == 0 {
		if t.index(ctx, l); l.Kind != X402 && l.Source != SourceOperator {
			return l.ID
		}
	}
	// All the names of a host are found by its resources, and which of those count can just have changed.
	// So can who may see an endpoint that the operator names.
	for _, id := range touched {
		t.indexListingsOf(ctx, id)
	}
	return l.ID
}

// linkEndpoints returns the endpoints that the listing names or has just ceased to.
func (t *tx) linkEndpoints(ctx context.Context, now time.Time, l Listing, update ListingUpdate) []int64 {
	touched := t.ids(ctx, `UPDATE listing_endpoints SET position = NULL
		WHERE listing_id = $1 AND position IS NOT NULL RETURNING endpoint_id`, l.ID)
	before, credentials := len(touched), t.putTracking(ctx, l, update.Tracking)
	for position, url := range update.URLs {
		key := identity(url, l.Ref, credentials)
		if l.Source == SourceOperator && l.Status.Listed() {
			t.hastenIfProbedOtherwise(ctx, l.Kind, key, update.Profile)
		}
		id := t.putEndpoint(ctx, l.Kind, url, key, update.Profile)
		t.exec(ctx, `INSERT INTO listing_endpoints (listing_id, endpoint_id, position) VALUES ($1, $2, $3)
			ON CONFLICT (listing_id, endpoint_id) DO UPDATE SET position = coalesce(listing_endpoints.position, excluded.position)`, l.ID, id, position)
		if credentials != nil {
			t.putCredentials(ctx, id, credentials)
		}
		if update.Network != "" {
			t.setNetwork(ctx, id, update.Network)
		}
		touched = append(touched, id)
	}
	if before > 0 && !slices.Contains(touched[before:], touched[0]) { // the operator's listings have one endpoint
		t.leaveEndpoint(ctx, l, touched[0])
	}
	// What the operator has just asked for goes ahead of any backlog.
	due := now
	if l.Source == SourceOperator || l.Source == SourceSelf {
		due = time.UnixMilli(0)
	}
	slices.Sort(touched)
	touched = slices.Compact(touched)
	for _, id := range touched {
		t.refreshEndpoint(ctx, id, due)
		if l.Source == SourceOperator {
			t.refreshInterval(ctx, id)
		}
	}
	return touched
}

// hastenIfProbedOtherwise puts an endpoint that is watched already first in line, if the operator's
// tracking it gives it trust or another profile.
func (t *tx) hastenIfProbedOtherwise(ctx context.Context, kind Kind, identity, profile string) {
	ids := t.ids(ctx, `SELECT id FROM endpoints WHERE identity = $1 AND kind = $2 AND (NOT trusted OR profile <> coalesce($3, profile))`,
		identity, string(kind), nullable(profile))
	if len(ids) > 0 {
		t.hasten(ctx, ids[0], time.UnixMilli(0))
	}
}
