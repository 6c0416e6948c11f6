package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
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
	// These are about what an event takes beside its detail, and a body beside its data.
	eventRowBytes, blobRowBytes = 80, 200
	// maintainerChangeBytes is spent on an approval or a choice, for its rows and what is free of the run that it brings forward.
	maintainerChangeBytes = 8 << 10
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

func budgetLeft(ctx context.Context, q querier, endpointID int64, now time.Time) (int64, error) {
	refilledAt, err := optional(one(ctx, q, column[int64], `SELECT refilled_at FROM retention WHERE endpoint_id = $1`, endpointID))
	return budgetBytes - budgetBytes*min(max(refilledAt-now.UnixMilli(), 0), budgetRefill.Milliseconds())/budgetRefill.Milliseconds(), err
}

// refillTime is when a budget with so much left is whole again.
func refillTime(left int64, now time.Time) time.Time {
	return now.Add(time.Duration((budgetBytes-max(left, 0))*budgetRefill.Milliseconds()/budgetBytes) * time.Millisecond)
}

func (t *tx) putBudget(ctx context.Context, endpointID int64, refilledAt time.Time) {
	t.exec(ctx, `INSERT INTO retention (endpoint_id, refilled_at) VALUES ($1, $2)
		ON CONFLICT (endpoint_id) DO UPDATE SET refilled_at = excluded.refilled_at`, endpointID, millis(refilledAt))
}

// spendOnMaintainer reports whether an endpoint's budget had room for a change by its maintainer.
func (t *tx) spendOnMaintainer(ctx context.Context, endpointID int64, now time.Time) bool {
	if txOne(ctx, t, column[bool], `SELECT trusted FROM endpoints WHERE id = $1`, endpointID) {
		return true
	}
	left, err := budgetLeft(ctx, t, endpointID, now)
	if t.fail(err); left < maintainerChangeBytes {
		return false
	}
	t.putBudget(ctx, endpointID, refillTime(left-maintainerChangeBytes, now))
	return true
}

// packBlobs compresses what a run brings, and takes from it what its endpoint's budget has no room for.
func (s Runs) packBlobs(ctx context.Context, p *pendingRun) error {
	e, now := p.lease.Endpoint, p.Run.ObservedAt
	var allowed budget
	var readErr error
	if !e.Trusted {
		allowed.read = func() (left int64) {
			left, readErr = budgetLeft(ctx, s.reader, e.ID, now)
			return left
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
		p.refilledAt = refillTime(*allowed.left-spent, now)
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

// abridge keeps the order of events. One of each kind stays, which is all that a score reads. The weightiest
// share freeBytes of the server's text, and the rest have none.
func abridge(events []Event) (kept []Event) {
	ranked := slices.Clone(events)
	for i := range ranked {
		ranked[i].ID = int64(i)
	}
	SortByWeight(ranked)
	stays, kinds := make([]bool, len(events)), map[string]bool{}
	events, spare := slices.Clone(events), freeBytes
	for rank, event := range ranked {
		stays[event.ID] = event.Kind != EventChangesOmitted && (rank < eventsOverBudget || !kinds[event.Kind])
		if kinds[event.Kind] = true; stays[event.ID] {
			spare -= events[event.ID].Detail.shorten(spare)
		}
	}
	var omitted *Event
	for i, event := range events {
		if !stays[i] {
			omitted = &events[i]
			continue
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

// shorten leaves a detail at most so many bytes of untrusted text, and returns how many it has.
func (d *EventDetail) shorten(most int) int {
	d.Summary = text.Line(d.Summary, 2*valueOverBudget) // that of a price lists the host's amounts
	size := func() int { return len(d.Tool) + len(d.Path) + len(d.Before) + len(d.After) }
	if size() > most || max(len(d.Before), len(d.After)) > valueOverBudget {
		d.Before, d.After = nil, nil
	}
	if size() > most {
		d.Tool, d.Path = "", ""
	}
	return size()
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
