package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mcplookout/lookout/internal/text"
)

// ErrClaimChanged is returned when a claim no longer stands as it did when it was read.
var ErrClaimChanged = errors.New("the claim has changed meanwhile")

// Choices are what a maintainer decides for an endpoint. Nil leaves one as it is.
type Choices struct {
	// Interval is zero for the observatory's own.
	Interval *time.Duration
	OptedOut *bool
}

// changeClaim runs work with a claim's endpoint locked, if the claim's status is still the same.
func (s Claims) changeClaim(ctx context.Context, c Claim, work func(t *tx, e Endpoint, current Claim)) error {
	return s.write(ctx, func(t *tx) {
		// The host is locked before its endpoint, as a run's commit does.
		t.id(ctx, `SELECT id FROM hosts WHERE id = (SELECT host_id FROM endpoints WHERE id = $1)`+s.forUpdate(), c.EndpointID)
		current := txList(ctx, t, scanClaim, selectClaims+` WHERE token = $1 AND endpoint_id = $2 AND status = $3`+s.forUpdate(), c.Token, c.EndpointID, string(c.Status))
		if len(current) == 0 {
			t.fail(ErrClaimChanged)
			return
		}
		work(t, txOne(ctx, t, scanEndpoint, selectEndpoints+` WHERE e.id = $1`, c.EndpointID), current[0])
	})
}

// Prove records that a pending or active claim's token was found. A pending claim becomes the
// endpoint's active one, and takes over the choices of any that it replaces.
func (s Claims) Prove(ctx context.Context, c Claim, proof string, now time.Time) error {
	return s.changeClaim(ctx, c, func(t *tx, e Endpoint, _ Claim) {
		t.exec(ctx, `UPDATE claims SET proof = $2, proof_at = $3, checked_at = $3, days_missing = 0, days_unread = 0 WHERE token = $1`, c.Token, proof, millis(now))
		if c.Status != ClaimPending {
			return
		}
		replaced := t.change(ctx, `UPDATE claims SET status = 'replaced', status_at = $2 WHERE endpoint_id = $1 AND status = 'active'`, e.ID, millis(now))
		t.setClaimStatus(ctx, c, ClaimActive, now, now)
		summary := "a maintainer proved control of the endpoint and claimed it"
		if replaced > 0 {
			summary += ", in place of the earlier claim"
		}
		t.announce(ctx, e.ID, note(EventClaimed, now, summary))
	})
}

// End ends an active claim as lapsed or released, and undoes its choices. Its baseline stays.
func (s Claims) End(ctx context.Context, c Claim, status ClaimStatus, now time.Time) error {
	return s.changeClaim(ctx, c, func(t *tx, e Endpoint, current Claim) {
		summary := "the maintainer gave up the claim"
		if status == ClaimLapsed {
			if summary = "the claim lapsed, because its proof is no longer published"; !current.ProofAt.Equal(c.ProofAt) {
				t.fail(ErrClaimChanged)
			}
		}
		t.setClaimStatus(ctx, c, status, now, time.Time{})
		t.choose(ctx, e, Choices{Interval: new(time.Duration), OptedOut: new(false)}, now, note(EventClaimEnded, now, summary))
	})
}

func (t *tx) setClaimStatus(ctx context.Context, c Claim, status ClaimStatus, now, claimedAt time.Time) {
	t.exec(ctx, `UPDATE claims SET status = $2, status_at = $3 WHERE token = $1`, c.Token, string(status), millis(now))
	t.exec(ctx, `UPDATE endpoints SET claimed_at = $2 WHERE id = $1`, c.EndpointID, millis(claimedAt))
}

// Choose applies an active claim's choices, and notes in the history those that change something.
func (s Claims) Choose(ctx context.Context, c Claim, choices Choices, now time.Time) error {
	return s.changeClaim(ctx, c, func(t *tx, e Endpoint, _ Claim) { t.choose(ctx, e, choices, now) })
}

func (t *tx) choose(ctx context.Context, e Endpoint, choices Choices, now time.Time, events ...Event) {
	before := len(events)
	if interval := choices.Interval; interval != nil && *interval != e.Interval {
		summary := "the observatory's own interval applies again"
		if e.Interval = *interval; e.Interval > 0 {
			summary = "the maintainer chose a probe interval of " + text.Span(e.Interval)
		}
		events = append(events, note(EventIntervalChanged, now, summary))
	}
	if out := choices.OptedOut; out != nil && *out != e.OptedOut {
		event := note(EventOptedIn, now, "the opt-out ended; the time without probes counts as none missed")
		if e.OptedOut, e.OptedOutAt = *out, (time.Time{}); e.OptedOut {
			event, e.OptedOutAt = note(EventOptedOut, now, "the maintainer opted out; it is no longer probed, and no probe counts as missed"), now
			if e.Trusted {
				event.Detail.Summary = "the maintainer opted out; it is still probed, because the operator tracks it"
			}
		}
		events = append(events, event)
	}
	if len(events) > before {
		// Without a due time it is probed at once, if at all, so that a shorter interval does not find it stale.
		t.exec(ctx, `UPDATE endpoints SET interval_ms = $2, opted_out_at = $3, due_at = NULL WHERE id = $1`,
			e.ID, nullable(e.Interval.Milliseconds()), millis(e.OptedOutAt))
		due := now
		// Past its budget, it has no more runs than the shortest interval gives.
		if next := cmp.Or(e.State.FaultAt, e.State.ObservedAt).Add(time.Hour); next.After(now) && !e.OptedOut && !t.spendOnMaintainer(ctx, e.ID, now) {
			due = next
		}
		t.refreshEndpoint(ctx, e.ID, due)
	}
	t.announce(ctx, e.ID, events...)
}

func note(kind string, at time.Time, summary string) Event {
	return Event{Kind: kind, At: at, Detail: EventDetail{Summary: summary}}
}
