package store

import (
	"cmp"
	"context"
	"math"
)

// Correction is an accepted appeal. There is no way to change or remove one.
type Correction struct {
	// ID is that of its action, and is given by Corrections.Add.
	ID        int64
	ListingID int64
	// EndpointID and RunID name the run that it excludes from scores, if any.
	EndpointID int64
	RunID      string
	// Signed is read back without its Leaf.
	Signed Action
}

// Add stores a correction and queues it for the log, in one transaction.
func (s Corrections) Add(ctx context.Context, c Correction) (id int64, err error) {
	err = s.write(ctx, func(t *tx) {
		id = t.putAction(ctx, c.Signed)
		t.exec(ctx, `INSERT INTO corrections (action_id, listing_id, endpoint_id, run_uuid) VALUES ($1, $2, $3, $4)`,
			id, c.ListingID, nullable(c.EndpointID), runIDBytes(c.RunID))
	})
	return id, err
}

const selectCorrections = `SELECT c.action_id, c.listing_id, c.endpoint_id, c.run_uuid, a.at, a.payload_type, a.payload, a.key_id, a.signature
	FROM corrections c JOIN actions a ON a.id = c.action_id`

func scanCorrection(row scanner) (c Correction, err error) {
	a := &c.Signed
	err = row.Scan(&c.ID, &c.ListingID, orZero(&c.EndpointID), runIDColumn{&c.RunID}, timeColumn{&a.At}, &a.PayloadType, &a.Payload, &a.KeyID, &a.Signature)
	return c, err
}

// Page returns the corrections before an id, or the latest for 0, newest first.
func (s Corrections) Page(ctx context.Context, before int64, limit int) ([]Correction, error) {
	return list(ctx, s.reader, scanCorrection, selectCorrections+` WHERE c.action_id < $1 ORDER BY c.action_id DESC LIMIT $2`, cmp.Or(before, math.MaxInt64), limit)
}

// Of returns those of a listing, those that exclude a run of the endpoint, and for an x402
// host those made under its other names, newest first.
func (s Corrections) Of(ctx context.Context, listingID, endpointID int64) ([]Correction, error) {
	return list(ctx, s.reader, scanCorrection, selectCorrections+` WHERE c.listing_id = $1 OR c.endpoint_id = $2
		OR c.listing_id IN (SELECT l.id FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id WHERE le.endpoint_id = $2 AND l.kind = 'x402')
		ORDER BY c.action_id DESC`, listingID, endpointID)
}
