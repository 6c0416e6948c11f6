package site

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

type timeline struct {
	Handle string
	Groups []changeGroup
	// Older is the cursor of the events that follow.
	Older    int64
	WhyEmpty string
}

type changeGroup struct {
	report.TimelineGroup
	Changes []change
}

// From and To number the group's events that are shown.
func (g changeGroup) From() int { return g.To() - len(g.Events) + 1 }
func (g changeGroup) To() int   { return g.Total - g.Omitted }

// Cursor leads to the page that begins with the group.
func (g changeGroup) Cursor() int64 { return g.LastID + 1 }

func (s *Site) timeline(r *http.Request, found report.Resolution, query report.TimelineQuery) (timeline, error) {
	read, err := s.views.Timeline(r.Context(), found, query)
	t, differ := timeline{Handle: targetOf(found), Older: read.Older, WhyEmpty: read.WhyEmpty}, new(report.Differ)
	for _, group := range read.Groups {
		changes := changesOf(differ, group.Events...)
		for i, c := range changes {
			changes[i].OwnWindow = c.Since != nil && c.Window() != group.Window()
		}
		t.Groups = append(t.Groups, changeGroup{group, changes})
	}
	return t, err
}

func (s *Site) history(r *http.Request, found report.Resolution, h heading) (page, error) {
	h.Tab = "history"
	form := r.URL.Query()
	before, badCursor := strconv.ParseUint(cmp.Or(form.Get("cursor"), "0"), 10, 63)
	skip, badSkip := strconv.ParseUint(cmp.Or(form.Get("skip"), "0"), 10, 16)
	if badCursor != nil || badSkip != nil {
		return page{}, report.ArgumentError("the history has no such page")
	}
	t, err := s.timeline(r, found, report.TimelineQuery{Events: report.MaxEvents, Before: int64(before), Skip: int(skip)})
	return page{Template: "history", Title: "History of " + h.Name(), Data: struct {
		Head     heading
		Timeline timeline
	}{h, t}}, err
}

// change is an event with its detail and, if a side is an object or an array, a diff of its whole JSON.
type change struct {
	report.Event
	Detail, JSON []piece
	// OwnWindow is set where the event's is narrower than its group's.
	OwnWindow bool
}

func changesOf(differ *report.Differ, events ...report.Event) (changes []change) {
	for _, e := range events {
		context, flagged := 160, len(e.Findings) > 0
		if flagged {
			context = 1 << 20 // what was flagged may stand anywhere
		}
		c := change{Event: e, Detail: markUp(differ.Detail(e, context), flagged)}
		if slices.ContainsFunc([]json.RawMessage{e.Before, e.After}, func(side json.RawMessage) bool { return len(side) > 0 && (side[0] == '{' || side[0] == '[') }) {
			c.JSON = markUp(differ.Words(indented(e.Before), indented(e.After), context), false)
		}
		changes = append(changes, c)
	}
	return changes
}

func markUp(detail []report.Piece, flagged bool) (pieces []piece) {
	for _, p := range detail {
		pieces = append(pieces, piece{Kind: string(p.Kind), Parts: reveal(p.Text, flagged)})
	}
	return pieces
}

// indented leaves a value as it is if indenting would blow it up, as deep nesting does.
func indented(value json.RawMessage) string { return string(text.Indent(value, 4*len(value)+1000)) }
