package report

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/store"
)

// SmallChange is the most events of one run that a history gives in the order of their ids.
const SmallChange = 10

// historyCursor leads to the events before an id, after the weightiest few if they begin with a large change.
type historyCursor struct {
	before int64
	skip   int
}

func (c historyCursor) String() string {
	if c.skip == 0 {
		return strconv.FormatInt(c.before, 10)
	}
	return strconv.FormatInt(c.before, 10) + "-" + strconv.Itoa(c.skip)
}

func badHistoryCursor() error {
	return badArgument("the cursor is not a next_cursor of this history; start again without it")
}

func parseHistoryCursor(cursor string) (c historyCursor, err error) {
	if cursor == "" {
		return c, nil
	}
	before, skip, _ := strings.Cut(cursor, "-")
	// What is no number is not spelt the same again.
	c.before, _ = strconv.ParseInt(before, 10, 64)
	c.skip, _ = strconv.Atoi(skip)
	if c.before <= 0 || c.skip < 0 || c.String() != cursor {
		return c, badHistoryCursor()
	}
	return c, nil
}

// historyEvent is an event with the count of its change, if that is large, and the cursor that leads past it.
type historyEvent struct {
	store.Event
	total int
	next  historyCursor
}

// historyFrom returns at least page.Limit events in a history's order, or all that are left.
func (v *Views) historyFrom(ctx context.Context, page store.EventPage, from historyCursor) (shown []historyEvent, err error) {
	const readOn = 500
	var events []store.Event
	wanted, ended := page.Limit, false
	page.Before, page.Limit = from.before, wanted+SmallChange
	for skip := from.skip; len(shown) < wanted; {
		size := slices.IndexFunc(events, func(e store.Event) bool { return !sameGroup(e, events[0]) })
		if size < 0 && !ended {
			more, err := v.store.Events.Page(ctx, page)
			if err != nil {
				return nil, err
			}
			if events, ended = append(events, more...), len(more) < page.Limit; !ended {
				page.Before, page.Limit = events[len(events)-1].ID, readOn
			}
			continue
		}
		if size < 0 {
			size = len(events)
		}
		if skip > 0 && (size <= SmallChange || skip >= size) {
			return nil, badHistoryCursor()
		}
		if size == 0 {
			break
		}
		shown = append(shown, inHistoryOrder(events[:size])[skip:]...)
		events, skip = events[size:], 0
	}
	return shown, nil
}

// inHistoryOrder takes one change's events, newest first.
func inHistoryOrder(events []store.Event) []historyEvent {
	ordered := make([]historyEvent, len(events))
	if len(events) <= SmallChange {
		for i, e := range events {
			ordered[i] = historyEvent{Event: e, next: historyCursor{before: e.ID}}
		}
		return ordered
	}
	newest, oldest := events[0].ID, events[len(events)-1].ID
	slices.Reverse(events)
	store.SortByWeight(events)
	for i, e := range events {
		ordered[i] = historyEvent{Event: e, total: len(events), next: historyCursor{before: newest + 1, skip: i + 1}}
	}
	ordered[len(ordered)-1].next = historyCursor{before: oldest}
	return ordered
}
