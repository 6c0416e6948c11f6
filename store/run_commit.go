package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Commit is all that one run adds to the archive.
type Commit struct {
	Run Run
	// Leaf is what the log keeps of a signed run.
	Leaf Leaf
	// Bodies are the run's messages, and its saved tool list when that is new, by digest.
	Bodies map[string][]byte
	// State replaces the endpoint's.
	State State
	// Summary, or HostSummary for an x402 run, replaces the state's. With neither, it keeps the one it has.
	Summary     *Summary
	HostSummary *HostSummary
	Events      []Event
	// StillBlocked asks for the alert that the first blocked run went without.
	StillBlocked bool
	// Remote says that the endpoint is on another machine.
	Remote bool
	// Unreachable asks, for a vantage fault, for an alert that names these endpoints.
	Unreachable []int64
	// Cycle is set for an x402 run.
	Cycle *Cycle
	// Package is set for a package, whose commit need not have a run.
	Package *PackageState
}

// pendingRun is a commit with all its compression done, so that the transaction stays short.
type pendingRun struct {
	*Commit
	lease    Lease
	cooldown Cooldown
	due      time.Time
	record   packedRecord
	blobs    []blob
	state    State
	// refilledAt is set if the run spends of its endpoint's budget.
	refilledAt time.Time
}

// Commit stores a run with its events, the endpoint's state and next due time, and its place in
// the log's queue, and ends the lease: all of it or none. It gives ErrLeaseLost if that has run out.
func (s Runs) Commit(ctx context.Context, lease Lease, commit *Commit, cooldown Cooldown, due time.Time) error {
	if !commit.HasRun() {
		return s.commitWithoutRun(ctx, lease, commit, cooldown, due)
	}
	err := s.commit(ctx, lease, commit, cooldown, due)
	if errors.Is(err, errBlobGone) {
		err = s.commit(ctx, lease, commit, cooldown, due)
	}
	return err
}

func (s Runs) commit(ctx context.Context, lease Lease, commit *Commit, cooldown Cooldown, due time.Time) error {
	before := lease.Endpoint.State
	p := &pendingRun{Commit: commit, lease: lease, cooldown: cooldown, due: due, state: commit.State}
	p.record = packRecord(before.baseID, lease.base, commit.Run.Payload, commit.Run.Observation)
	err := s.packBlobs(ctx, p)
	if err != nil {
		return fmt.Errorf("storing a run: %w", err)
	}
	p.state.summary, p.state.judgement = before.summary, before.judgement
	switch {
	case commit.Summary != nil:
		err = p.state.setSummary(commit.Summary)
	case commit.HostSummary != nil:
		p.state.summary, err = packJSON(commit.HostSummary)
	}
	if err != nil {
		return err
	}
	if err := s.commits.join(ctx, p, s.writeRuns); err != nil {
		return fmt.Errorf("storing a run: %w", err)
	}
	if p.Run.Dropped != "" {
		_ = s.dropReplacedLists(ctx, p) // the run is stored, and the next one tries again
	}
	return nil
}

// bodiesKey leaves out the saved list, which comes only with the run that first saw it.
func bodiesKey(bodies map[string][]byte, list string) []byte {
	hash := sha256.New()
	for _, digest := range slices.Sorted(maps.Keys(bodies)) {
		if digest != list {
			hash.Write([]byte(digest))
		}
	}
	return hash.Sum(nil)[:16]
}

func (s Runs) writeRuns(ctx context.Context, runs []*pendingRun) error {
	return s.write(ctx, func(t *tx) {
		t.putRunBlobs(ctx, runs)
		t.endOutage(ctx, runs)
		for _, p := range runs {
			t.putRun(ctx, p)
		}
	})
}

func (t *tx) putRun(ctx context.Context, p *pendingRun) {
	t.endLease(ctx, p.lease, p.cooldown, p.due)
	endpoint, run := p.lease.Endpoint, &p.Run
	p.state.baseID = p.record.baseID
	if base := p.record.newBase; base != nil {
		p.state.baseID = t.id(ctx, `SELECT id FROM blobs WHERE digest = $1`, base.digest[:])
	}
	t.insert(ctx, &run.Seq, `INSERT INTO runs
		(endpoint_id, observed_at, latency_ms, base_id, uuid, outcome, vantage_fault, key_id, signature, unsigned_reason, record, availability, dropped)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
		endpoint.ID, millis(run.ObservedAt), run.LatencyMS, p.state.baseID, runIDBytes(run.ID), string(run.Outcome), run.VantageFault,
		nullable(run.KeyID), run.Signature, nullable(run.UnsignedReason), p.record.delta, nullable(string(run.Availability)), nullable(string(run.Dropped)))
	if run.Signed() {
		t.exec(ctx, `INSERT INTO log_queue (kind, entry_id, leaf) VALUES ($1, `+t.dialect("last_insert_rowid()", "currval('runs_id_seq')")+`, $2)`, int64(RunEntry), p.Leaf[:])
	}
	p.state.faultAlerted = run.VantageFault && (endpoint.State.faultAlerted || p.Unreachable != nil && t.alertUnreachable(ctx, p))
	t.putState(ctx, endpoint.ID, p.state)
	t.putJudgement(ctx, endpoint.ID, endpoint.State.judgement, p.state.judgement)
	t.putPackage(ctx, endpoint.ID, p.Package)
	if p.StillBlocked {
		t.announceBlock(ctx, endpoint.ID, run.ObservedAt)
	}
	t.announce(ctx, endpoint.ID, p.Events...)
	if p.Cycle != nil && !run.VantageFault {
		t.putCycle(ctx, endpoint.ID, p.Cycle)
	} else if p.state.Tools.Digest != endpoint.State.Tools.Digest {
		t.indexListingsOf(ctx, endpoint.ID)
	}
}
