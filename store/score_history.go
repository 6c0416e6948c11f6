package store

import (
	"context"
	"time"
)

// DatedRecord is an input of scores as it stood from a time on.
type DatedRecord struct {
	ScoreRecord
	At time.Time
	// Lookup keeps the time even when the data is unchanged: how old an answer is bears on a score.
	Lookup bool
}

const latestKept = `SELECT data FROM score_history WHERE kind = $1 AND name = $2 AND at <= $3 AND data IS NOT NULL ORDER BY at DESC LIMIT 1`

// keep stores a record's data only if it differs from the one before.
func (t *tx) keep(ctx context.Context, r DatedRecord) {
	data := `CAST($4 AS ` + t.dialect("BLOB", "BYTEA") + `)`
	t.exec(ctx, `INSERT INTO score_history (kind, name, at, data)
		SELECT $1, $2, $3, news FROM (SELECT nullif(`+data+`, (`+latestKept+`)) AS news) compared WHERE news IS NOT NULL OR $5
		ON CONFLICT (kind, name, at) DO UPDATE SET data = coalesce(excluded.data, score_history.data)`,
		r.Kind, storable(r.Name), millis(r.At), r.Data, r.Lookup)
}

// RecordAt returns a record as it stood at a time, dated by its latest change or lookup, or ErrNotFound.
func (s Scores) RecordAt(ctx context.Context, kind, name string, at time.Time) (DatedRecord, error) {
	return one(ctx, s.reader, func(row scanner) (r DatedRecord, err error) {
		r.Kind, r.Name = kind, name
		err = row.Scan(timeColumn{&r.At}, &r.Data)
		return r, err
	}, `SELECT at, (`+latestKept+`) FROM score_history WHERE kind = $1 AND name = $2 AND at <= $3 ORDER BY at DESC LIMIT 1`, kind, storable(name), millis(at))
}

// HeadsBetween returns an endpoint's runs from one time to another, oldest first.
func (s Runs) HeadsBetween(ctx context.Context, endpointID int64, from, to time.Time) ([]RunHead, error) {
	return s.listHeads(ctx, `SELECT `+runHeadColumns+` FROM runs r
		WHERE r.endpoint_id = $1 AND r.observed_at BETWEEN $2 AND $3 ORDER BY r.observed_at, r.id`, endpointID, from.UnixMilli(), to.UnixMilli())
}

// ListingChanges returns the changes of a listing that were seen from one time to another, oldest first.
func (s Events) ListingChanges(ctx context.Context, listingID int64, from, to time.Time) ([]Event, error) {
	return list(ctx, s.reader, scanEvent, selectEvents+` WHERE listing_id = $1 AND kind = $2 AND at BETWEEN $3 AND $4 ORDER BY id`,
		listingID, EventListingChanged, from.UnixMilli(), to.UnixMilli())
}
