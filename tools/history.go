package tools

import (
	"strings"

	"github.com/mcplookout/lookout/report"
)

func (s *Server) addHistory() {
	add(s, tool[report.HistoryQuery, report.History]{
		name:  "get_mcp_history",
		title: "Get what has changed",
		description: "Lists what changed at one server, newest first: tools, parameters, descriptions, protocol revision, auth, whether it answers, and its listing. " +
			"A change is dated as the window between two runs. breaks_callers: a call that worked may now fail. affects_model: what a model is told is new. " +
			"A change says nothing about intent. It contacts no server.",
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
	for _, group := range h.Groups() {
		heading := group.Window()
		if address := group.Events[0].EndpointURL; address != "" {
			heading += ", at " + quoted(address)
		}
		t.say(strings.TrimSpace(heading + ": " + group.Extent()))
		for _, e := range group.Events {
			t.line("- %s, %s", e.Kind, e.Headline(quoted))
			if detail := e.Excerpt(max(150, 8000/len(h.Events))); detail != "" {
				t.line("  %s", quoted(detail))
			}
			t.findings("  ", e.Findings)
		}
	}
}
