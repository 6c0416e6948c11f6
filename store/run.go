package store

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/mcplookout/lookout/probe/availability"
)

// RunHead is the part of a run that is read in bulk.
type RunHead struct {
	// Seq orders runs as they were stored. ID is the run_id that the world sees.
	Seq        int64
	ID         string
	EndpointID int64
	ObservedAt time.Time
	Outcome    Outcome
	// Availability is empty for a run that says nothing of the endpoint.
	Availability availability.State
	// VantageFault is set when the trouble may have been ours. Such a run counts for nothing.
	VantageFault bool
	// LatencyMS is the median time of a request, and nil if none was timed.
	LatencyMS *int64
	// KeyID names the signing key. Without one, UnsignedReason says why.
	KeyID          string
	UnsignedReason string
	// Dropped is set if it has no bodies, and of its observation only what scores read.
	Dropped Dropped
}

// Signed reports whether the run has an envelope.
func (h RunHead) Signed() bool { return h.KeyID != "" }

// Run is a stored run, less its bodies, which are blobs.
type Run struct {
	RunHead
	// Payload and Signature are nil for an unsigned run.
	Payload, Signature []byte
	Observation        []byte
}

// NewRunID makes a version 7 UUID for a run. The time in it lets the run be found with no index
// of its own, so it must be the run's ObservedAt.
func NewRunID(observedAt time.Time) string {
	id := uuid.New()
	var stamp [8]byte
	binary.BigEndian.PutUint64(stamp[:], uint64(observedAt.UnixMilli()))
	copy(id[:6], stamp[2:])
	id[6] = 0x70 | id[6]&0x0f
	return id.String()
}

const runHeadColumns = `r.id, r.uuid, r.endpoint_id, r.observed_at, r.outcome, r.availability, r.vantage_fault, r.latency_ms, r.key_id, r.unsigned_reason, r.dropped`

func scanRunHead(row scanner) (h RunHead, err error) {
	err = row.Scan(&h.Seq, runIDColumn{&h.ID}, &h.EndpointID, timeColumn{&h.ObservedAt}, &h.Outcome, orZero(&h.Availability), &h.VantageFault, &h.LatencyMS,
		orZero(&h.KeyID), orZero(&h.UnsignedReason), orZero(&h.Dropped))
	return h, err
}

const selectRuns = `SELECT ` + runHeadColumns + `, r.signature, r.record, b.data FROM runs r LEFT JOIN blobs b ON b.id = r.base_id`

func scanRun(row scanner) (run Run, err error) {
	var delta, base []byte
	if run.RunHead, err = scanRunHead(followedBy(row, &run.Signature, &delta, &base)); err != nil {
		return run, err
	}
	if run.Payload, run.Observation, err = unpackRecord(delta, base); err != nil {
		return run, fmt.Errorf("run %s: %w", run.ID, err)
	}
	if run.lacksAvailability() {
		run.Availability = availabilityOf(run)
	}
	return run, nil
}

// ByID returns one of an endpoint's runs by its id.
func (s Runs) ByID(ctx context.Context, endpointID int64, runID string) (Run, error) {
	id, err := uuid.Parse(runID)
	if err != nil {
		return Run{}, ErrNotFound
	}
	observedAt := int64(binary.BigEndian.Uint64(id[:8]) >> 16)
	return one(ctx, s.reader, scanRun, selectRuns+` WHERE r.endpoint_id = $1 AND r.observed_at = $2 AND r.uuid = $3`, endpointID, observedAt, id[:])
}

// Heads returns an endpoint's latest runs, newest first.
func (s Runs) Heads(ctx context.Context, endpointID int64, limit int) ([]RunHead, error) {
	return s.listHeads(ctx, `SELECT `+runHeadColumns+` FROM runs r
		WHERE r.endpoint_id = $1 ORDER BY r.observed_at DESC, r.id DESC LIMIT $2`, endpointID, limit)
}
