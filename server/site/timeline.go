package site

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/worddiff"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

type timeline struct {
	Handle    string
	Occasions []report.Occasion
	// Older is the cursor of the events that follow.
	Older    string
	WhyEmpty string
}

func (s *Site) timeline(r *http.Request, found report.Resolution, limit int, cursor string) (timeline, error) {
	history, err := s.views.History(r.Context(), report.HistoryQuery{Target: r.PathValue("target"), Limit: limit, Cursor: cursor})
	if err != nil {
		return timeline{}, err
	}
	t := timeline{Handle: targetOf(found), Occasions: history.Occasions()}
	if history.NextCursor != nil {
		t.Older = *history.NextCursor
	}
	if len(t.Occasions) == 0 {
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

// difference is how the two sides of an event are shown: as prose, as JSON, or both for a whole tool or parameter.
type difference struct {
	Prose, JSON []piece
	// Folded is set when the JSON is too long to show unasked.
	Folded bool
}

func differenceOf(e report.Event) (d difference) {
	// A side that is absent does not parse, and so is a missing value.
	before, _ := canon.Parse(e.Before)
	after, _ := canon.Parse(e.After)
	flagged := len(e.Findings) > 0
	isText := func(v canon.Value) bool { return !v.Present() || v.Kind() == canon.String }
	switch {
	case !before.Present() && !after.Present(), e.Path == "" && after.Kind() == canon.Bool, strings.HasSuffix(e.Summary, " now "+after.Text()):
		return d // the summary says it all
	case isText(before) && isText(after):
		return difference{Prose: compare(before.Text(), after.Text(), flagged)}
	case !before.Present() || !after.Present():
		d.Prose = compare(before.Get("description").Text(), after.Get("description").Text(), flagged)
	}
	was, is := string(e.Before), string(e.After)
	if max(len(was), len(is)) > 80 {
		was, is = indented(e.Before), indented(e.After)
	}
	d.JSON = compare(was, is, false)
	lines := 0
	for _, p := range d.JSON {
		lines += strings.Count(p.Text, "\n")
	}
	d.Folded = !flagged && (len(d.Prose) > 0 || lines > 12 || e.Kind == string(toolset.ToolRemoved))
	return d
}

// indented leaves a value as it is if indenting would blow it up, as deep nesting does.
func indented(value json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, value, "", "  ") != nil || text.Len() > 4*len(value)+1000 {
		return string(value)
	}
	return text.String()
}

// compare shortens what is unchanged to the words around each change.
func compare(before, after string, flagged bool) (pieces []piece) {
	const context = 160
	spans := worddiff.Diff(before, after)
	for i, span := range spans {
		switch runes := []rune(span.Text); {
		case span.Op == worddiff.Removed:
			pieces = append(pieces, piece{Kind: "del", Text: span.Text, Parts: reveal(span.Text, flagged)})
		case span.Op == worddiff.Added:
			pieces = append(pieces, piece{Kind: "ins", Text: span.Text, Parts: reveal(span.Text, flagged)})
		case len(runes) <= 3*context || flagged:
			pieces = append(pieces, reveal(span.Text, flagged)...)
		default:
			if i > 0 {
				pieces = append(pieces, piece{Text: string(runes[:context])})
			}
			pieces = append(pieces, piece{Kind: "gap"})
			if i < len(spans)-1 {
				pieces = append(pieces, piece{Text: string(runes[len(runes)-context:])})
			}
		}
	}
	return pieces
}
