package site

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/report"
)

type timeline struct {
	Handle string
	Groups [][]change
	// Older is the cursor of the events that follow.
	Older    string
	WhyEmpty string
}

func (s *Site) timeline(r *http.Request, found report.Resolution, limit int, cursor string) (timeline, error) {
	history, err := s.views.History(r.Context(), report.HistoryQuery{Target: r.PathValue("target"), Limit: limit, Cursor: cursor})
	if err != nil {
		return timeline{}, err
	}
	t, differ := timeline{Handle: targetOf(found)}, new(report.Differ)
	for _, group := range history.Groups() {
		t.Groups = append(t.Groups, changesOf(differ, group.Events...))
	}
	if history.NextCursor != nil {
		t.Older = *history.NextCursor
	}
	if len(t.Groups) == 0 {
		t.WhyEmpty = strings.TrimSpace(strings.TrimPrefix(history.Message, found.Subject.Message))
	}
	return t, nil
}

func (s *Site) history(r *http.Request, found report.Resolution, h heading) (page, error) {
	h.Tab = "history"
	t, err := s.timeline(r, found, report.MaxEvents, r.URL.Query().Get("cursor"))
	return page{Template: "history", Title: "History of " + h.Name(), Data: struct {
		Head     heading
		Timeline timeline
	}{h, t}}, err
}

// change is an event with its detail and, if a side is an object or an array, a diff of its whole JSON.
type change struct {
	report.Event
	Detail, JSON []piece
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
func indented(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, value, "", "  ") != nil || text.Len() > 4*len(value)+1000 {
		return string(value)
	}
	return text.String()
}
