package tools

import (
	"encoding/json"

	"github.com/mcplookout/lookout/report"
)

func (s *Server) addHistory() {
	add(s, tool[report.HistoryQuery, report.History]{
		name:  "get_mcp_history",
		title: "Get what has changed",
		description: "Lists what changed at one server, newest first: tools, parameters, descriptions, protocol revision, auth, whether it answers, and its listing. " +
			"A change is dated as the window between two runs. breaks_callers means that a call that worked may now fail; affects_model means that what a model is told has changed. " +
			"A change says nothing about intent. It reads the archive and contacts no server.",
		arguments: []argument{targetArgument(), limitArgument(report.DefaultEvents, report.MaxEvents), cursorArgument()},
		detailed:  []string{"events"},
		answer:    s.Views.History,
		text:      (*summary).history,
	})
}

func (t *summary) history(h *report.History) {
	if !t.subject(h.Subject) || len(h.Events) == 0 {
		return
	}
	t.say(untrustedNotice)
	t.nextPage(h.NextCursor)
	var heading string
	for _, e := range h.Events {
		if window := windowOf(e); window != heading {
			heading = window
			t.say(heading + ":")
		}
		t.event(e, max(40, 3000/len(h.Events)))
	}
}

func windowOf(e report.Event) string {
	window := e.Window()
	if e.EndpointURL != "" {
		window += ", at " + quoted(e.EndpointURL, whole)
	}
	return window
}

func (t *summary) event(e report.Event, room int) {
	line := "- " + e.Kind
	if e.Tool != "" {
		line += " " + quoted(e.Tool, whole)
	}
	if e.Path != "" && e.Path != "description" {
		line += " at " + quoted(e.Path, 100)
	}
	line += ": " + e.Summary
	if e.BreaksCallers != nil && *e.BreaksCallers {
		line += " [breaks callers]"
	}
	if e.AffectsModel != nil && *e.AffectsModel {
		line += " [affects model]"
	}
	t.say(line)
	// A whole tool that came or went is told by its name.
	if before, after := e.Excerpts(room); (e.Path != "" || e.Tool == "") && before+after != "" {
		t.line("  was %s, is %s", side(e.Before, before), side(e.After, after))
	}
	t.findings("  ", e.Findings)
}

func side(value json.RawMessage, excerpt string) string {
	if value == nil {
		return "absent"
	}
	return quoted(excerpt, whole)
}
