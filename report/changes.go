package report

import (
	"context"
	"slices"
	"time"

	"github.com/mcplookout/lookout/store"
)

// EventGroup is what one run, one sync or one action added to a listing's history.
type EventGroup struct {
	Ref string
	// Events are in the order in which they were recorded. Omitted counts further ones.
	Events  []Event
	Omitted int
	// LastID is that of the last of them all.
	LastID int64
}

// At is when it was seen.
func (o EventGroup) At() time.Time { return o.Events[0].At }

// Window says when its changes happened.
func (o EventGroup) Window() string { return o.Events[0].Window() }

// Groups groups a history's events by the window in which they happened, newest first.
func (h *History) Groups() (groups []EventGroup) {
	for i, e := range h.Events {
		if i == 0 || !e.sharesWindow(h.Events[i-1]) {
			groups = append(groups, EventGroup{Ref: h.Name(), LastID: e.ID})
		}
		latest := &groups[len(groups)-1]
		latest.Events = slices.Insert(latest.Events, 0, e)
	}
	return groups
}

// sharesWindow lets an event that has no window, such as a departure from the baseline, join the changes that its run saw.
func (e Event) sharesWindow(later Event) bool {
	return e.EndpointURL == later.EndpointURL && (e.Window() == later.Window() || later.Since == nil && e.At.Equal(later.At) && e.RunID == later.RunID)
}

// ChangesQuery asks for the latest groups, each with its first events.
type ChangesQuery struct {
	// Of is a tracked target, or nil for the whole archive.
	Of             *Resolution
	Groups, Events int
}

// Changes returns groups, newest first. It gives fewer than were asked for rather than read a long way back.
func (v *Views) Changes(ctx context.Context, q ChangesQuery) ([]EventGroup, error) {
	page := store.EventPage{Limit: 4 * q.Groups}
	if q.Of != nil {
		ids, err := v.endpointIDs(ctx, *q.Of)
		if err != nil {
			return nil, err
		}
		page.ListingID, page.EndpointIDs = q.Of.Listing.ID, first(ids, maxHistories)
	}
	latest, err := v.latestGroups(ctx, page, q.Groups)
	if err != nil {
		return nil, err
	}
	groups := make([]EventGroup, len(latest))
	for i, group := range latest {
		o := &groups[i]
		if q.Of != nil {
			o.Ref = q.Of.Subject.Name()
		} else if o.Ref, err = v.nameOf(ctx, group[0]); err != nil {
			return nil, err
		}
		o.LastID = group[0].ID
		slices.Reverse(group)
		for _, stored := range first(group, q.Events) {
			o.Events = append(o.Events, v.Event(stored))
		}
		o.Omitted = len(group) - len(o.Events)
	}
	return groups, nil
}

// latestGroups returns only groups that it has read to their end.
func (v *Views) latestGroups(ctx context.Context, page store.EventPage, most int) (groups [][]store.Event, err error) {
	const mostEvents = 3000
	for read := 0; read < mostEvents && len(groups) <= most; read += page.Limit {
		events, err := v.store.Events.Page(ctx, page)
		if err != nil {
			return nil, err
		}
		for _, e := range events {
			// On PostgreSQL the events of two runs can be interleaved.
			i := slices.IndexFunc(groups, func(g []store.Event) bool {
				return g[0].At.Equal(e.At) && g[0].EndpointID == e.EndpointID && g[0].ListingID == e.ListingID
			})
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			groups[i], page.Before = append(groups[i], e), e.ID
		}
		if len(events) < page.Limit {
			return first(groups, most), nil
		}
	}
	return first(groups, min(most, max(1, len(groups)-1))), nil
}

// nameOf names an event's listing. An endpoint that no listing names any more goes by its URL.
func (v *Views) nameOf(ctx context.Context, e store.Event) (string, error) {
	if e.ListingID != 0 {
		l, err := v.store.Listings.ByID(ctx, e.ListingID)
		return v.ShowName(l.Ref), err
	}
	listings, err := v.store.Listings.OfEndpoint(ctx, e.EndpointID, maxRelated)
	if err != nil {
		return "", err
	}
	if len(listings) > 0 {
		return v.ShowName(listings[max(0, slices.IndexFunc(listings, func(l store.Listing) bool { return l.Status.Listed() }))].Ref), nil
	}
	endpoint, err := v.store.Endpoints.ByID(ctx, e.EndpointID)
	return v.ShowURL(endpoint.URL), err
}

// Runs returns the latest runs of the endpoint that a target's report is about, oldest first.
func (v *Views) Runs(ctx context.Context, r Resolution, limit int) ([]store.RunHead, error) {
	if len(r.Endpoints) == 0 {
		return nil, nil
	}
	runs, err := v.store.Runs.Heads(ctx, r.Endpoints[0].ID, limit)
	slices.Reverse(runs)
	return runs, err
}
