package report

import (
	"context"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

// EventGroup is what one run, one sync or one action added to a listing's history.
type EventGroup struct {
	Ref string
	// Events are the weightiest first, except in a History's small groups. Of Total, Omitted come after them.
	Events         []Event
	Total, Omitted int
	// FirstID and LastID are those of the first and the last that were recorded.
	FirstID, LastID int64
	// Since is the earliest time after which one of them happened, if that is known.
	Since *time.Time
}

// At is when it was seen.
func (o EventGroup) At() time.Time { return o.Events[0].At }

// Window says when its changes happened.
func (o EventGroup) Window() string { return Event{Since: o.Since, At: o.At()}.Window() }

// Extent gives the count of a History's large change, and is empty for a small one.
func (o EventGroup) Extent() string {
	switch {
	case o.Total == 0:
		return ""
	case o.Total == len(o.Events):
		return text.Count(o.Total, "change") + ", the weightiest first."
	}
	return text.Count(o.Total, "change") + ", the weightiest first. This page has " + text.Number(len(o.Events)) + "."
}

// Groups groups a history's events by the window in which they happened, newest first.
func (h *History) Groups() (groups []EventGroup) {
	for i, e := range h.Events {
		if i == 0 || !e.sharesWindow(h.Events[i-1]) {
			groups = append(groups, EventGroup{Ref: h.Name(), LastID: e.ID})
		}
		latest := &groups[len(groups)-1]
		if latest.Total = e.Total; e.Total == 0 {
			latest.Events, latest.Since = slices.Insert(latest.Events, 0, e), e.Since
			continue
		}
		if latest.Events = append(latest.Events, e); e.Since != nil && (latest.Since == nil || e.Since.Before(*latest.Since)) {
			latest.Since = e.Since
		}
	}
	return groups
}

// sharesWindow lets an event that has no window, such as a departure from the baseline, join the changes that its run saw.
func (e Event) sharesWindow(later Event) bool {
	if e.Total > 0 || later.Total > 0 {
		return e.Total == later.Total && e.EndpointURL == later.EndpointURL && e.At.Equal(later.At) && e.RunID == later.RunID
	}
	return e.EndpointURL == later.EndpointURL && (e.Window() == later.Window() || later.Since == nil && e.At.Equal(later.At) && e.RunID == later.RunID)
}

// ChangesQuery asks for the latest groups, each with its weightiest events.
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
	latest, _, err := v.latestGroups(ctx, page, func(groups [][]store.Event) bool { return len(groups) >= q.Groups })
	if err != nil {
		return nil, err
	}
	groups := make([]EventGroup, min(len(latest), q.Groups))
	for i, group := range latest[:len(groups)] {
		groups[i] = v.group(group, 0, q.Events)
		o := &groups[i]
		if q.Of != nil {
			o.Ref = q.Of.Subject.Name()
		} else if o.Ref, err = v.nameOf(ctx, group[0]); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// group shows so many of a group's events, which come newest first, after its weightiest few.
func (v *Views) group(events []store.Event, skip, most int) EventGroup {
	o := EventGroup{Total: len(events), LastID: events[0].ID, FirstID: events[len(events)-1].ID}
	for _, e := range events {
		if !e.Since.IsZero() && (o.Since == nil || e.Since.Before(*o.Since)) {
			o.Since = knownTime(e.Since)
		}
	}
	events = slices.Clone(events)
	slices.Reverse(events)
	store.SortByWeight(events)
	events = events[min(skip, len(events)-1):]
	for _, stored := range first(events, most) {
		o.Events = append(o.Events, v.Event(stored))
	}
	o.Omitted = len(events) - len(o.Events)
	return o
}

// latestGroups returns the groups that it has read to their end, once those are enough or it has read a long way back.
// Next is the id of the newest event of the group after them, and 0 if there is none.
func (v *Views) latestGroups(ctx context.Context, page store.EventPage, enough func([][]store.Event) bool) (groups [][]store.Event, next int64, err error) {
	const mostEvents = 3000
	for read := 0; len(groups) < 2 || read < mostEvents && !enough(groups[:len(groups)-1]); read += page.Limit {
		events, err := v.store.Events.Page(ctx, page)
		if err != nil {
			return nil, 0, err
		}
		for _, e := range events {
			// On PostgreSQL the events of two runs can be interleaved.
			i := slices.IndexFunc(groups, func(g []store.Event) bool { return sameGroup(g[0], e) })
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			groups[i], page.Before = append(groups[i], e), e.ID
		}
		if len(events) < page.Limit {
			return groups, 0, nil
		}
	}
	return groups[:len(groups)-1], groups[len(groups)-1][0].ID, nil
}

func sameGroup(a, b store.Event) bool {
	return a.At.Equal(b.At) && a.EndpointID == b.EndpointID && a.ListingID == b.ListingID && a.RunID == b.RunID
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
