package observatory

import (
	"encoding/json"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

// Invent stores an unsigned run of an endpoint with this outcome, and contacts nobody.
func (o *Observatory) Invent(endpointID int64, outcome store.Outcome, summary *store.HostSummary) (runID string) {
	o.t.Helper()
	ctx, now := o.t.Context(), o.Now()
	lease, err := o.Store.Schedule.TakeLease(ctx, endpointID, now, now)
	o.must(err)
	head := store.RunHead{ID: store.NewRunID(now), ObservedAt: now, Outcome: outcome}
	head.Availability = map[store.Outcome]availability.State{
		store.Qualified: availability.Serving, store.Responded: availability.NotServing, store.Silent: availability.Silent,
	}[outcome]
	commit := &store.Commit{Run: store.Run{RunHead: head}, State: store.State{RunID: head.ID, ObservedAt: now, Outcome: outcome}, HostSummary: summary}
	o.must(o.Store.Runs.Commit(ctx, lease, commit, store.Cooldown{}, now))
	return head.ID
}

// SetStatus changes a listing's standing, with the event that a catalogue's sync records.
func (o *Observatory) SetStatus(ref string, status store.Status) {
	o.t.Helper()
	listing, err := o.Store.Listings.ByRef(o.t.Context(), ref)
	o.must(err)
	event := store.Event{Kind: store.EventListingChanged, At: o.Now(), Detail: store.EventDetail{Path: "status", Summary: "status changed",
		Before: json.RawMessage(`"` + listing.Status + `"`), After: json.RawMessage(`"` + status + `"`)}}
	listing.Status = status
	o.must(o.Store.Listings.Put(o.t.Context(), o.Now(), store.ListingUpdate{Listing: listing, URLs: []string{o.Endpoint(ref).URL}, Events: []store.Event{event}}))
}
