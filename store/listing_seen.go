package store

import (
	"context"
	"time"
)

// LastListed is a listing, and when its catalogue last named it, which is zero if it never did.
type LastListed struct {
	Listing Listing
	At      time.Time
}

const selectLastListed = `SELECT ` + listingColumns + `, s.seen_at FROM listings l LEFT JOIN last_listed s ON s.listing_id = l.id`

func scanLastListed(row scanner) (s LastListed, err error) {
	s.Listing, err = scanListing(followedBy(row, timeColumn{&s.At}))
	return s, err
}

// LastListed returns the listing with exactly this ref.
func (s Listings) LastListed(ctx context.Context, ref string) (LastListed, error) {
	return one(ctx, s.reader, scanLastListed, selectLastListed+` WHERE l.ref = $1`, storable(ref))
}

// SeenListings is a few listings that a catalogue has just named.
type SeenListings struct {
	// Sweep numbers the catalogue's complete sweeps: the one under way, or else the latest.
	Sweep int64
	// Unchanged are the ids of those that need no update.
	Unchanged []int64
	Updates   []ListingUpdate
}

// PutSeen stores the updates and notes all as seen, in one transaction.
func (s Listings) PutSeen(ctx context.Context, now time.Time, named SeenListings) error {
	return s.write(ctx, func(t *tx) {
		for _, id := range append(t.putListings(ctx, now, named.Updates), named.Unchanged...) {
			t.exec(ctx, `INSERT INTO last_listed (listing_id, sweep, seen_at) VALUES ($1, $2, $3) ON CONFLICT (listing_id) DO UPDATE
				SET sweep = CASE WHEN excluded.sweep > last_listed.sweep THEN excluded.sweep ELSE last_listed.sweep END, seen_at = excluded.seen_at`,
				id, named.Sweep, millis(now))
		}
	})
}

// NotSeenSince returns listings of a source that are still listed and that no sweep after
// this one has named, in the order of their ids and starting after one.
func (s Listings) NotSeenSince(ctx context.Context, source Source, sweep, after int64, limit int) ([]LastListed, error) {
	return list(ctx, s.reader, scanLastListed, selectLastListed+`
		WHERE s.listing_id > $1 AND s.sweep <= $2 AND l.source = $3 AND l.status IN ('active', 'deprecated') ORDER BY s.listing_id LIMIT $4`,
		after, sweep, string(source), limit)
}

// CountListed counts the active and deprecated listings of a source.
func (s Listings) CountListed(ctx context.Context, source Source) (int, error) {
	return one(ctx, s.reader, column[int], `SELECT count(*) FROM listings WHERE source = $1 AND status IN ('active', 'deprecated')`, string(source))
}
