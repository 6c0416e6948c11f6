package store

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

// prunePlan is what a prune does to one endpoint. Making it only reads.
type prunePlan struct {
	endpoint Endpoint
	strip    []oldRun
	release  []storedUse
	// keep names the blobs of the runs that stay as they are, and that no later prune will look at.
	keep []int64
	// The endpoint's pruned_to moves from one time to another. lastSeq is the latest run that the plan knows before that.
	from, to, lastSeq int64
	cited, needed     int64
}

// oldRun is a run as a prune sees it.
type oldRun struct {
	seq, observedAt, baseID int64
	id                      string
	dropped                 Dropped
}

const selectOldRuns = `SELECT id, observed_at, base_id, uuid, dropped FROM runs WHERE endpoint_id = $1 AND observed_at >= $2 AND observed_at < $3`

func scanOldRun(row scanner) (r oldRun, err error) {
	err = row.Scan(&r.seq, &r.observedAt, &r.baseID, runIDColumn{&r.id}, orZero(&r.dropped))
	return r, err
}

// heldBlobs returns the digests that a state names.
func heldBlobs(state State) []string { return []string{state.Tools.Digest, filledList(state).Value} }

func filledList(state State) Seen[string] {
	var summary struct {
		Memory Memory `json:"memory"`
	}
	_ = state.Brief(&summary) // one that cannot be read names nothing to the next run either
	return summary.Memory.Filled
}

// bodyDigests returns the bodies that a whole run names.
func bodyDigests(kind Kind, encoded []byte) ([]string, error) {
	if kind == X402 {
		seen, err := x402.Decode(encoded, nil)
		if err != nil {
			return nil, errors.Join(err, ErrDamaged)
		}
		return seen.BodyDigests(), nil
	}
	seen, err := observation.Decode(encoded, nil)
	if err != nil {
		return nil, errors.Join(err, ErrDamaged)
	}
	return seen.BodyDigests(), nil
}

// planPrune reads the uses first: a run that comes later either renews a use, or has the blobs of the run before it.
func (s Retention) planPrune(ctx context.Context, endpointID int64, before time.Time) (*prunePlan, error) {
	uses, err := usesOf(ctx, s.reader, endpointID)
	if err != nil {
		return nil, err
	}
	plan := &prunePlan{to: before.UnixMilli()}
	if plan.from, err = optional(one(ctx, s.reader, column[int64], `SELECT pruned_to FROM retention WHERE endpoint_id = $1`, endpointID)); err != nil {
		return nil, err
	}
	old, err := list(ctx, s.reader, scanOldRun, selectOldRuns+` ORDER BY observed_at, id`, endpointID, plan.from, plan.to)
	if err != nil {
		return nil, err
	}
	if plan.endpoint, err = Endpoints(s).ByID(ctx, endpointID); err != nil {
		return nil, err
	}
	isCited, isCurrent, err := s.reasonsToKeep(ctx, plan)
	if err != nil {
		return nil, err
	}

	idle := newIdleBlobs(uses, before)
	idle.need(plan.endpoint.State.baseID)
	for _, digest := range heldBlobs(plan.endpoint.State) {
		idle.need(idle.byDigest[digest])
	}
	for _, run := range old {
		plan.lastSeq = max(plan.lastSeq, run.seq)
		whole, cited := run.dropped == "", isCited(run)
		if whole && !cited && !isCurrent(run) {
			plan.strip = append(plan.strip, run)
			continue
		}
		blobs, err := s.blobsOf(ctx, plan.endpoint, run, idle)
		if errors.Is(err, ErrDamaged) {
			return &prunePlan{}, nil // it may need any of them
		} else if err != nil {
			return nil, err
		}
		idle.need(blobs...)
		switch {
		case whole && !cited:
			plan.needed, plan.to = plan.needed+1, min(plan.to, run.observedAt)
			continue
		case whole:
			plan.cited++
		}
		plan.keep = append(plan.keep, slices.DeleteFunc(blobs, func(id int64) bool { return idle.byID[id].term == forGood })...)
	}
	slices.Sort(plan.keep)
	plan.keep = slices.Compact(plan.keep)
	if err := s.needLater(ctx, plan.endpoint, before, idle); errors.Is(err, ErrDamaged) {
		return &prunePlan{}, nil
	} else if err != nil {
		return nil, err
	}
	plan.release = slices.DeleteFunc(uses, func(u storedUse) bool { return !idle.left[u.blobID] })
	return plan, nil
}

// reasonsToKeep tells which runs an event or a correction cites, and which the endpoint's present state rests on.
func (s Retention) reasonsToKeep(ctx context.Context, plan *prunePlan) (isCited, isCurrent func(oldRun) bool, err error) {
	e := plan.endpoint
	cited, err := list(ctx, s.reader, func(row scanner) (id string, err error) {
		err = row.Scan(runIDColumn{&id})
		return id, err
	}, `SELECT run_uuid FROM events WHERE endpoint_id = $1 UNION SELECT run_uuid FROM corrections WHERE endpoint_id = $1`, e.ID)
	if err != nil {
		return nil, nil, err
	}
	slices.Sort(cited)
	comparedWith, err := Events(s).listChangesSince(ctx, `since >= $2 AND since < $3`, e.ID, plan.from, plan.to)
	isCited = func(run oldRun) bool {
		_, byID := slices.BinarySearch(cited, run.id)
		_, byTime := slices.BinarySearchFunc(comparedWith, time.UnixMilli(run.observedAt), time.Time.Compare)
		return byID || byTime
	}
	times := map[int64]bool{e.State.FaultAt.UnixMilli(): true, filledList(e.State).At.UnixMilli(): true}
	if err == nil && e.Kind == X402 {
		// A new suite reads each resource's terms again from the run that saw them.
		_, err = list(ctx, s.reader, func(row scanner) (struct{}, error) {
			var seen ResourceObservation
			err := row.Scan(jsonColumn{&seen})
			times[seen.TermsAt.UnixMilli()] = true
			return struct{}{}, err
		}, `SELECT seen FROM resources WHERE endpoint_id = $1`, e.ID)
	}
	return isCited, func(run oldRun) bool {
		return run.id == e.State.RunID || run.id == e.State.Tools.RunID || times[run.observedAt]
	}, err
}

// blobsOf returns the ids of a run's base and of its bodies.
func (s Retention) blobsOf(ctx context.Context, e Endpoint, old oldRun, idle *idleBlobs) ([]int64, error) {
	ids := []int64{old.baseID}
	if old.dropped != "" {
		return ids, nil
	}
	run, err := one(ctx, s.reader, scanRun, selectRuns+` WHERE r.id = $1`, old.seq)
	if err != nil || run.Dropped != "" {
		return ids, err
	}
	digests, err := bodyDigests(e.Kind, run.Observation)
	for _, digest := range digests {
		ids = append(ids, idle.byDigest[digest])
	}
	return ids, err
}

// needLater goes through the runs from a time on, until no blob is left in doubt. Of a server that has not changed it reads none.
func (s Retention) needLater(ctx context.Context, e Endpoint, from time.Time, idle *idleBlobs) error {
	for at, after := from.UnixMilli(), int64(0); len(idle.left) > 0; {
		runs, err := list(ctx, s.reader, scanOldRun, selectOldRuns+` AND (observed_at > $2 OR id > $4) ORDER BY observed_at, id LIMIT $5`,
			e.ID, at, int64(math.MaxInt64), after, removalBatch)
		if err != nil || len(runs) == 0 {
			return err
		}
		for _, run := range runs {
			blobs, err := s.blobsOf(ctx, e, run, idle)
			if idle.need(blobs...); err != nil || len(idle.left) == 0 {
				return err
			}
			at, after = run.observedAt, run.seq
		}
	}
	return nil
}

// idleBlobs are the blobs of an endpoint for which no need has been found yet.
type idleBlobs struct {
	left     map[int64]bool
	byID     map[int64]storedUse
	byDigest map[string]int64
}

func newIdleBlobs(uses []storedUse, before time.Time) *idleBlobs {
	idle := &idleBlobs{left: map[int64]bool{}, byID: map[int64]storedUse{}, byDigest: map[string]int64{}}
	for _, u := range uses {
		idle.left[u.blobID], idle.byID[u.blobID], idle.byDigest[u.digest] = true, u, u.blobID
	}
	for _, u := range uses {
		if u.term == forGood || u.at >= before.UnixMilli() {
			idle.need(u.blobID)
		}
	}
	return idle
}

// need keeps blobs, with what they are compressed against.
func (b *idleBlobs) need(ids ...int64) {
	for _, id := range ids {
		for ; b.left[id]; id = b.byID[id].parentID {
			delete(b.left, id)
		}
	}
}
