package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The storage budget of an endpoint that the operator does not track. It is a token bucket, of which
// only the time when it is full again is stored.
const (
	budgetBytes = 8 << 20
	// budgetRefill is the time in which an empty budget becomes whole: 2 MiB in 30 days.
	budgetRefill = 120 * 24 * time.Hour
	// freeBytes of each run are not counted, so that most runs neither read nor write the budget.
	freeBytes = 2 << 10
	// Past its budget, a run keeps so many events, besides one of each kind, with values of so many bytes.
	eventsOverBudget, valueOverBudget = 10, 128
	// recordOverBudget bounds its compressed payload. Only that of an x402 run, which lists the host's terms, can be larger.
	recordOverBudget = 8 << 10
	// eventRowBytes is about what an event takes beside its detail.
	eventRowBytes = 80
)

// ErrOverBudget is returned for the approval of a tool list that its endpoint's budget has no room for.
var ErrOverBudget = errors.New("the endpoint is past its storage budget")

// budget is that of one endpoint at the time of a run. It is read when it is first needed.
type budget struct {
	read func() int64
	left *int64
}

func (b *budget) allows(bytes int64) bool {
	if bytes <= freeBytes || b.read == nil {
		return true
	}
	if b.left == nil {
		b.left = new(b.read())
	}
	return bytes-freeBytes <= *b.left
}

// packBlobs compresses what a run brings, and takes from it what its endpoint's budget has no room for.
func (s Runs) packBlobs(ctx context.Context, p *pendingRun) error {
	e, now := p.lease.Endpoint, p.Run.ObservedAt
	var allowed budget
	var readErr error
	if !e.Trusted {
		allowed.read = func() int64 {
			var refilledAt int64
			refilledAt, readErr = optional(one(ctx, s.reader, column[int64], `SELECT refilled_at FROM retention WHERE endpoint_id = $1`, e.ID))
			return budgetBytes - budgetBytes*min(max(refilledAt-now.UnixMilli(), 0), budgetRefill.Milliseconds())/budgetRefill.Milliseconds()
		}
	}
	own := p.ownBytes()
	bodies, err := s.packBodies(ctx, p, func(bodies int64) bool { return p.Run.Dropped == "" && allowed.allows(own+bodies) })
	fits := allowed.allows(own + bodies)
	if err := cmp.Or(err, readErr); err != nil {
		return err
	}
	if !fits || p.Run.Dropped != "" { // as it is when its commit is tried again
		p.dropEvidence()
		own, bodies = p.ownBytes(), 0
	}
	if p.record.newBase != nil {
		p.blobs = append(p.blobs, *p.record.newBase)
	}
	if spent := own + bodies - freeBytes; spent > 0 && allowed.left != nil {
		missing := min(budgetBytes-*allowed.left+spent, budgetBytes)
		p.refilledAt = now.Add(time.Duration(missing*budgetRefill.Milliseconds()/budgetBytes) * time.Millisecond)
	}
	if p.Summary != nil {
		p.Summary.OverBudget = p.Run.Dropped != ""
	}
	if p.HostSummary != nil {
		p.HostSummary.OverBudget = p.Run.Dropped != ""
	}
	return nil
}

// ownBytes is what a run stores for good, but for its bodies. The rest of what a server can make us
// write replaces what was there, or expires.
func (p *pendingRun) ownBytes() int64 {
	bytes := p.record.bytes()
	for _, event := range p.Events {
		packed, _ := packDetail(event.Detail) // the transaction reports what cannot be packed
		bytes += len(packed) + eventRowBytes
	}
	return int64(bytes)
}

func (r packedRecord) bytes() int {
	if r.newBase != nil {
		return len(r.delta) + len(r.newBase.packed)
	}
	return len(r.delta)
}

// dropEvidence leaves a run its signed payload, its weightiest events, and the lists that the next is compared with.
func (p *pendingRun) dropEvidence() {
	e := p.lease.Endpoint
	if p.Run.Dropped == "" {
		p.Run.Dropped, p.Run.Observation, p.Events = OverBudget, remnant(e.Kind, p.Run.Observation), abridge(p.Events)
	}
	p.record = packRecord(e.State.baseID, p.lease.base, p.Run.Payload, p.Run.Observation)
	if e.Kind == X402 && p.record.bytes() > recordOverBudget {
		p.Run.Payload = nil
		p.record = packRecord(e.State.baseID, p.lease.base, nil, nil)
	}
	p.blobs = slices.DeleteFunc(p.blobs, func(b blob) bool { return !b.isList })
	p.state.bodiesKey = []byte{} // the next run must store its bodies, even if they are the same
}

// abridge keeps the order of events. One of each kind stays, which is all that a score reads.
func abridge(events []Event) (kept []Event) {
	ranked := slices.Clone(events)
	for i := range ranked {
		ranked[i].ID = int64(i)
	}
	SortByWeight(ranked)
	stays, kinds := make([]bool, len(events)), map[string]bool{}
	for rank, event := range ranked {
		stays[event.ID] = event.Kind != EventChangesOmitted && (rank < eventsOverBudget || !kinds[event.Kind])
		kinds[event.Kind] = true
	}
	var omitted *Event
	for i, event := range events {
		if !stays[i] {
			omitted = &events[i]
			continue
		}
		if len(event.Detail.Before) > valueOverBudget || len(event.Detail.After) > valueOverBudget {
			event.Detail.Before, event.Detail.After = nil, nil
		}
		kept = append(kept, event)
	}
	if omitted != nil {
		count := fmt.Sprint(len(events) - len(kept))
		if kinds[EventChangesOmitted] {
			count = "at least " + count
		}
		kept = append(kept, Event{Kind: EventChangesOmitted, Since: omitted.Since, At: omitted.At, RunID: omitted.RunID,
			Detail: EventDetail{Summary: count + " more changes in this run are not listed, since the endpoint is past its storage budget"}})
	}
	return kept
}

// dropReplacedLists follows a run that was over budget. The lists of the run before stay, for a reader who has just read that state.
func (s Runs) dropReplacedLists(ctx context.Context, p *pendingRun) error {
	e := p.lease.Endpoint
	held := slices.Concat(p.lists(), heldBlobs(e.State))
	uses, err := usesOf(ctx, s.reader, e.ID)
	if err == nil {
		_, err = s.release(ctx, e.ID, slices.DeleteFunc(uses, func(u storedUse) bool { return u.term != untilReplaced || slices.Contains(held, u.digest) }))
	}
	return err
}
