package report

import (
	"context"
	"errors"

	"github.com/mcplookout/lookout/store"
)

// TimelineQuery asks for a page of a target's history that has about so many Events, and divides no group between pages.
type TimelineQuery struct {
	Events int
	// Before is a Timeline's Older. With Skip, the page has only the further events of its first group.
	Before int64
	Skip   int
}

// Timeline is a page of history in groups, newest first.
type Timeline struct {
	Groups []TimelineGroup
	// Older is 0 on the last page.
	Older    int64
	WhyEmpty string
}

// TimelineGroup is a group with the run that saw it, if one did.
type TimelineGroup struct {
	EventGroup
	Run *Run
	// EndpointURL is set for another endpoint than the target's own.
	EndpointURL string
}

// Timeline returns the events that History does, for a tracked target.
func (v *Views) Timeline(ctx context.Context, r Resolution, q TimelineQuery) (t Timeline, err error) {
	ids, err := v.endpointIDs(ctx, r)
	if err != nil {
		return t, err
	}
	page := store.EventPage{ListingID: r.Listing.ID, EndpointIDs: first(ids, maxHistories), Before: q.Before, Limit: 2 * q.Events}
	groups, next, err := v.latestGroups(ctx, page, func(groups [][]store.Event) bool {
		events := 0
		for _, group := range groups {
			events += len(group)
		}
		return events >= q.Events
	})
	if err != nil {
		return t, err
	}
	shown := 0
	for i, events := range groups {
		if shown >= q.Events || i > 0 && q.Skip > 0 {
			next = events[0].ID
			break
		}
		group := TimelineGroup{EventGroup: v.group(events, q.Skip, q.Events)}
		if err := v.addRun(ctx, &group, r, events[0]); err != nil {
			return t, err
		}
		t.Groups, shown = append(t.Groups, group), shown+len(group.Events)
	}
	if next != 0 {
		t.Older = next + 1
	}
	if len(groups) == 0 && q.Before == 0 {
		t.WhyEmpty = whyNoEvents(r)
	}
	return t, nil
}

func (v *Views) addRun(ctx context.Context, group *TimelineGroup, r Resolution, e store.Event) error {
	if e.EndpointID != 0 && (len(r.Endpoints) == 0 || e.EndpointID != r.Endpoints[0].ID) {
		other, err := v.store.Endpoints.ByID(ctx, e.EndpointID)
		if err != nil {
			return err
		}
		group.EndpointURL = v.ShowURL(other.URL)
	}
	stored, err := v.store.Runs.ByID(ctx, e.EndpointID, e.RunID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	runs, err := v.showRuns(ctx, stored.RunHead)
	if err == nil {
		group.Run = &runs[0]
	}
	return err
}
