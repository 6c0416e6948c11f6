package store

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/toolset"
)

// The kinds of event, beside those of a tool list's changes, which carry the change's own kind.
const (
	EventAvailabilityChanged = "availability_changed"
	EventStoppedAnswering    = "stopped_answering"
	EventResumedAnswering    = "resumed_answering"
	EventServerErrorsBegan   = "server_errors_began"
	EventServerErrorsEnded   = "server_errors_ended"
	EventRevisionChanged     = "protocol_revision_changed"
	EventAuthChanged         = "auth_requirement_changed"
	EventChangesOmitted      = "changes_omitted"
	EventBaselineApproved    = "baseline_approved"
	EventBaselineFailed      = "baseline_failed"
	EventListingChanged      = "listing_changed"
	EventClaimed             = "claimed"
	EventClaimEnded          = "claim_ended"
	EventIntervalChanged     = "interval_changed"
	EventOptedOut            = "opted_out"
	EventOptedIn             = "opted_in"
)

// Event is one entry in the history of a listing or of an endpoint.
type Event struct {
	ID int64
	// Exactly one of ListingID and EndpointID is set.
	ListingID, EndpointID int64
	Kind                  string
	// The change happened after Since, when that is known, and by At.
	Since, At time.Time
	// RunID is the run that saw it, if a run did.
	RunID  string
	Detail EventDetail
	// NoAlert keeps a new event out of the alert of its run. It is not stored.
	NoAlert bool
}

// EventDetail says what changed. Tool, Path, Before and After can hold untrusted text.
type EventDetail struct {
	// Part and Handshake are those of a toolset.Change.
	Part      toolset.Part      `json:"part,omitempty"`
	Handshake toolset.Handshake `json:"handshake,omitempty"`

	Tool   string          `json:"tool,omitempty"`
	Path   string          `json:"path,omitempty"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// Cut says that Before and After are only the parts round their first difference.
	Cut bool `json:"cut,omitempty"`
	// The labels are set for a change of the tool list alone.
	BreaksCallers *bool `json:"breaks_callers,omitempty"`
	AffectsModel  *bool `json:"affects_model,omitempty"`
	MayBreak      bool  `json:"may_break,omitempty"`
	// Availability and Previous are set for a change of availability, of whichever kind.
	Availability availability.State `json:"availability,omitempty"`
	Previous     availability.State `json:"previous,omitempty"`
	// Recovered says that the change ends trouble that was worth an alert.
	Recovered bool `json:"recovered,omitempty"`
	// Summary says what happened in a few words of our own.
	Summary string `json:"summary,omitempty"`
}

func (t *tx) putEvent(ctx context.Context, e Event) int64 {
	detail, err := packDetail(e.Detail)
	t.fail(err)
	return t.insertTimed(ctx, "events", `listing_id, endpoint_id, kind, at, since, run_uuid, detail`, `$1, $2, $3, $4, $5, $6, $7`,
		nullable(e.ListingID), nullable(e.EndpointID), e.Kind, millis(e.At), millis(e.Since), runIDBytes(e.RunID), detail)
}

const selectEvents = `SELECT id, listing_id, endpoint_id, kind, at, since, run_uuid, detail FROM events`

func scanEvent(row scanner) (e Event, err error) {
	err = row.Scan(&e.ID, orZero(&e.ListingID), orZero(&e.EndpointID), &e.Kind, timeColumn{&e.At}, timeColumn{&e.Since}, runIDColumn{&e.RunID}, detailColumn{&e.Detail})
	return e, err
}

// EventPage selects events, newest first.
type EventPage struct {
	// The events of this listing and of these endpoints are merged. With neither, all are.
	ListingID   int64
	EndpointIDs []int64
	// Before is the id of the last event of the page before.
	Before int64
	Limit  int
}

// Page returns one page of history.
func (s Events) Page(ctx context.Context, page EventPage) ([]Event, error) {
	before := cmp.Or(page.Before, math.MaxInt64)
	if page.ListingID == 0 && len(page.EndpointIDs) == 0 {
		return list(ctx, s.reader, scanEvent, selectEvents+` WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, page.Limit)
	}
	// One indexed read for each subject stays quick however long its history is.
	events, err := list(ctx, s.reader, scanEvent, selectEvents+` WHERE listing_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3`, page.ListingID, before, page.Limit)
	if err != nil {
		return nil, err
	}
	for _, id := range page.EndpointIDs {
		more, err := list(ctx, s.reader, scanEvent, selectEvents+` WHERE endpoint_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3`, id, before, page.Limit)
		if err != nil {
			return nil, err
		}
		events = append(events, more...)
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(b.ID, a.ID) })
	return events[:min(len(events), page.Limit)], nil
}

// FormerOf returns the ids of the endpoints that a listing once named, whose events are
// part of its history.
func (s Endpoints) FormerOf(ctx context.Context, listingID int64, limit int) ([]int64, error) {
	return list(ctx, s.reader, column[int64], `SELECT endpoint_id FROM listing_endpoints
		WHERE listing_id = $1 AND position IS NULL ORDER BY endpoint_id DESC LIMIT $2`, listingID, limit)
}
