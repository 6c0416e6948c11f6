package tools

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

func (s *Server) addSearch() {
	add(s, tool[report.SearchQuery, report.Search]{
		name:  "search_mcps",
		title: "Search for MCP servers",
		description: "Finds the servers that Lookout knows by name, address, tool names and descriptions. Give a query, filters, or both. " +
			"Results are in order of relevance and then recency, so the order is no recommendation; look one up with check_mcps. It contacts no server.",
		arguments: []argument{
			stringArgument("query", "A few words, such as a name or what the server should do."),
			stringArgument("transport", "Only servers last seen on this transport.", "streamable-http", "sse", "stdio"),
			stringArgument("protocol_revision", "Only servers last seen to speak this revision, such as 2025-11-25."),
			{name: "auth_required", schema: jsonschema.Schema{Type: "boolean", Description: "Only servers that did, or did not, require sign-in."}},
			limitArgument(report.DefaultHits, report.MaxHits),
		},
		detailed: []string{"results"},
		answer:   s.Views.Search,
		text:     (*summary).search,
	})
}

func (t *summary) search(s *report.Search) {
	t.say(s.Message)
	if len(s.Results) == 0 {
		return
	}
	t.line("%s, by relevance; the order is no recommendation. %s", text.Count(len(s.Results), "result"), untrustedNotice)
	t.leftOut(s.LeftOut)
	for _, e := range s.Results {
		line := "- " + quoted(e.Ref)
		if e.EndpointURL != "" {
			line += " at " + quoted(e.EndpointURL)
		}
		line += ": " + text.Quote(e.Summary, max(100, 3000/len(s.Results)))
		if remarks := e.Remarks(t.now); remarks != "" {
			line += " (" + remarks + ")"
		}
		t.say(line)
	}
}
