package store

import (
	"context"
	"time"
)

// RunCursor is a place in an endpoint's runs. The zero value is their start.
type RunCursor struct {
	ObservedAt time.Time `json:"observed_at"`
	Seq        int64     `json:"seq"`
}

// After returns the runs of an endpoint that follow a cursor and were observed by a time, oldest first.
func (s Runs) After(ctx context.Context, endpointID int64, after RunCursor, until time.Time, limit int) ([]Run, error) {
	return list(ctx, s.reader, scanRun, selectRuns+` WHERE r.endpoint_id = $1 AND r.observed_at BETWEEN $2 AND $4
		AND (r.observed_at > $2 OR r.id > $3) ORDER BY r.observed_at, r.id LIMIT $5`,
		endpointID, after.ObservedAt.UnixMilli(), after.Seq, millis(until), limit)
}

// After returns the events of an endpoint that follow an id, oldest first and without their details.
func (s Events) After(ctx context.Context, endpointID, after int64, limit int) ([]Event, error) {
	return list(ctx, s.reader, func(row scanner) (e Event, err error) {
		err = row.Scan(&e.ID, &e.Kind, timeColumn{&e.At}, runIDColumn{&e.RunID})
		return e, err
	}, `SELECT id, kind, at, run_uuid FROM events WHERE endpoint_id = $1 AND id > $2 ORDER BY id LIMIT $3`, endpointID, after, limit)
}

// Tally returns what was saved as the sum of an endpoint's history, or ErrNotFound.
func (s Scores) Tally(ctx context.Context, endpointID int64) ([]byte, error) {
	return one(ctx, s.reader, column[[]byte], `SELECT data FROM score_tallies WHERE endpoint_id = $1`, endpointID)
}

// EncodedTally is an endpoint's tally as JSON.
type EncodedTally struct {
	EndpointID int64
	Data       []byte
}

func (t *tx) putTally(ctx context.Context, tally EncodedTally) {
	t.exec(ctx, `INSERT INTO score_tallies (endpoint_id, data) VALUES ($1, $2)
		ON CONFLICT (endpoint_id) DO UPDATE SET data = excluded.data`, tally.EndpointID, tally.Data)
}

// ScoreRecord is something that enrichment or a pass found out, as JSON.
type ScoreRecord struct {
	Kind, Name string
	Data       []byte
}

func scanScoreRecord(row scanner) (r ScoreRecord, err error) {
	err = row.Scan(&r.Kind, &r.Name, &r.Data)
	return r, err
}

// Record returns one record, or ErrNotFound.
func (s Scores) Record(ctx context.Context, kind, name string) (ScoreRecord, error) {
	return one(ctx, s.reader, scanScoreRecord, `SELECT kind, name, data FROM score_records WHERE kind = $1 AND name = $2`, kind, storable(name))
}

// Records returns the records of a kind that follow a name, in order.
func (s Scores) Records(ctx context.Context, kind, after string, limit int) ([]ScoreRecord, error) {
	return list(ctx, s.reader, scanScoreRecord, `SELECT kind, name, data FROM score_records
		WHERE kind = $1 AND name > $2 ORDER BY name LIMIT $3`, kind, after, limit)
}

func (t *tx) putRecord(ctx context.Context, r ScoreRecord) {
	t.exec(ctx, `INSERT INTO score_records (kind, name, data) VALUES ($1, $2, $3)
		ON CONFLICT (kind, name) DO UPDATE SET data = excluded.data`, r.Kind, storable(r.Name), r.Data)
}
