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
}

// Put stores listings in one transaction. A new endpoint is due at once.
func (s Listings) Put(ctx context.Context, now time.Time, updates ...ListingUpdate) error {
	return s.write(ctx, func(t *tx) error {
		for _, update := range updates {
			if _, err := t.putListing(ctx, now, update); err != nil {
				return fmt.Errorf("storing %s: %w", update.Listing.Ref, err)
			}
		}
		return nil
	})
}

func (t *tx) putListing(ctx context.Context, now time.Time, update ListingUpdate) (int64, error) {
	l := update.Listing
	details, err := packJSON(l.Details)
	if err != nil {
		return 0, err
	}
	l.ID, err = one(ctx, t, column[int64], `INSERT INTO listings (ref, ref_key, name_key, kind, source, status, first_seen_at, details)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (ref) DO UPDATE SET source = excluded.source, status = excluded.status, details = excluded.details
		WHERE listings.kind = excluded.kind AND (listings.source = excluded.source OR listings.status = 'untracked') RETURNING id`,
		l.Ref, refKey(l.Ref), nameKey(l.Ref), string(l.Kind), string(l.Source), string(l.Status), millis(now), details)
	if errors.Is(err, ErrNotFound) {
		return 0, ErrRefTaken
	}
	if err != nil {
		return 0, err
	}
	touched, err := t.linkEndpoints(ctx, now, l, update)
	if err != nil {
		return 0, err
	}
	for _, event := range update.Events {
		event.ListingID = l.ID
		if _, err := t.putEvent(ctx, event); err != nil {
			return 0, err
		}
	}
	if l.Kind != X402 || len(update.URLs) == 0 {
		if err := t.index(ctx, l); err != nil || l.Kind != X402 {
			return l.ID, err
		}
	}
	// All the names of a host are found by its resources, and which of those count can just have changed.
	for _, id := range touched {
		if err := t.indexListingsOf(ctx, id); err != nil {
			return 0, err
		}
	}
	return l.ID, nil
}

// linkEndpoints returns the endpoints that the listing names or has just ceased to.
func (t *tx) linkEndpoints(ctx context.Context, now time.Time, l Listing, update ListingUpdate) ([]int64, error) {
	touched, err := list(ctx, t, column[int64], `UPDATE listing_endpoints SET position = NULL
		WHERE listing_id = $1 AND position IS NOT NULL RETURNING endpoint_id`, l.ID)
	if err != nil {
		return nil, err
	}
	for position, url := range update.URLs {
		if l.Source == SourceOperator && l.Status.Listed() {
			if err := t.hastenIfProbedOtherwise(ctx, l.Kind, url, update.Profile); err != nil {
				return nil, err
			}
		}
		id, err := t.putEndpoint(ctx, l.Kind, url, update.Profile)
		if err != nil {
			return nil, err
		}
		err = t.exec(ctx, `INSERT INTO listing_endpoints (listing_id, endpoint_id, position) VALUES ($1, $2, $3)
			ON CONFLICT (listing_id, endpoint_id) DO UPDATE SET position = coalesce(listing_endpoints.position, excluded.position)`, l.ID, id, position)
		if err != nil {
			return nil, err
		}
		touched = append(touched, id)
	}
	// What the operator has just asked for goes ahead of any backlog.
	due := now
	if l.Source == SourceOperator || l.Source == SourceSelf {
		due = time.UnixMilli(0)
	}
	slices.Sort(touched)
	touched = slices.Compact(touched)
	for _, id := range touched {
		if err := t.refreshEndpoint(ctx, id, due); err != nil {
			return nil, err
		}
	}
	return touched, nil
}

// hastenIfProbedOtherwise puts an endpoint that is watched already first in line, if the operator's
// tracking it gives it trust or another profile.
func (t *tx) hastenIfProbedOtherwise(ctx context.Context, kind Kind, url, profile string) error {
	id, err := one(ctx, t, column[int64], `SELECT id FROM endpoints WHERE url = $1 AND kind = $2 AND (NOT trusted OR profile <> coalesce($3, profile))`,
		url, string(kind), nullable(profile))
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return t.hasten(ctx, id, time.UnixMilli(0))
}
