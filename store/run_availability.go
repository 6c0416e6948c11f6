package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/x402"
)

// Runs of format 1 were stored without an availability. They are never rewritten: it is read from their payloads.

func (h RunHead) lacksAvailability() bool {
	return h.Availability == "" && !h.VantageFault && h.Outcome != Uncounted
}

// availabilityOf is empty for a run that was answered and has no payload to say how.
func availabilityOf(run Run) availability.State {
	var signed struct {
		Checks    []check.Result `json:"checks"`
		Resources []x402.Result  `json:"resources"`
	}
	switch {
	case run.Outcome == Silent:
		return availability.Silent
	case json.Unmarshal(run.Payload, &signed) != nil:
		return ""
	case signed.Checks == nil:
		return x402.AvailabilityOf(check.Outcome(run.Outcome), signed.Resources)
	}
	return check.AvailabilityOf(check.Outcome(run.Outcome), signed.Checks)
}

// listHeads runs a query for runHeadColumns.
func (s Runs) listHeads(ctx context.Context, text string, args ...any) ([]RunHead, error) {
	heads, err := list(ctx, s.reader, scanRunHead, text, args...)
	for i, head := range heads {
		if !head.lacksAvailability() {
			continue
		}
		run, err := s.ByID(ctx, head.EndpointID, head.ID)
		if err != nil && !errors.Is(err, ErrDamaged) {
			return nil, err
		}
		heads[i].Availability = run.Availability
	}
	return heads, err
}

// fillAvailability completes migration 2, so that the next run of each endpoint is compared with its latest.
func fillAvailability(ctx context.Context, begun *sql.Tx) error {
	t := &tx{database: &database{writer: new(pool)}, sql: begun, statements: map[string]*sql.Stmt{}}
	scan := func(row scanner) (run Run, err error) {
		var delta, base []byte
		err = row.Scan(&run.EndpointID, &run.Outcome, &delta, &base)
		run.Payload, _, _ = unpackRecord(delta, base) // damage is for fsck to name, and must not keep the archive shut
		return run, err
	}
	for after := int64(0); ; {
		runs := txList(ctx, t, scan, `SELECT s.endpoint_id, s.outcome, r.record, b.data FROM states s
			JOIN runs r ON r.endpoint_id = s.endpoint_id AND r.observed_at = s.observed_at AND r.uuid = s.run_uuid
			LEFT JOIN blobs b ON b.id = r.base_id WHERE s.endpoint_id > $1 AND s.outcome <> '-' ORDER BY s.endpoint_id LIMIT 500`, after)
		if len(runs) == 0 {
			return t.err
		}
		for _, run := range runs {
			after = run.EndpointID
			t.change(ctx, `UPDATE states SET availability = $2 WHERE endpoint_id = $1`, after, nullable(string(availabilityOf(run))))
		}
	}
}
