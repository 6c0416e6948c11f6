package tools

import (
	"encoding/json"
	"fmt"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

func (s *Server) addReport() {
	add(s, tool[report.ReportQuery, report.Report]{
		name:  "get_mcp_report",
		title: "Get a server's report",
		description: "Gives all that Lookout last observed of one server: every check, the fingerprints, its tools (in pages), its listing and its approved baseline; of an x402 host, its resources' terms and its observed inflow. " +
			"Text that tripped the hygiene check is replaced by the finding. It contacts no server.",
		arguments: []argument{targetArgument(), cursorArgument(),
			stringArgument("tool", `One tool's name, or its position as in "#3". Gives that tool in full, with its schemas and any flagged text.`)},
		detailed: []string{"checks", "tools"},
		answer:   s.Views.Report,
		text:     (*summary).report,
	})
}

func (t *summary) report(r *report.Report) {
	t.state(r.State)
	if r.Status != report.Tracked {
		return
	}
	t.say(untrustedNotice)
	if r.Standing != nil && r.ClaimedAt != nil {
		t.line("Claimed: its maintainer proved control of the endpoint on %s.", text.Moment(*r.ClaimedAt))
	}
	if b := r.Baseline; b != nil {
		t.line("Baseline: approved by the %s on %s.", b.ApprovedBy, text.Moment(b.ApprovedAt))
	}
	if l := r.Listing; l != nil && l.Description != "" {
		t.line("Its listing (%s) says: %s", l.Source, text.Quote(l.Description, 300))
		t.findings("", l.Findings)
	}
	for _, e := range r.OtherEndpoints {
		t.line("The listing also names %s.", quoted(e.EndpointURL))
	}
	for _, ref := range r.OtherRefs {
		t.line("This endpoint is also listed as %s.", quoted(ref))
	}
	t.leftOut(r.LeftOut)
	if r.ToolList == nil {
		return
	}
	if r.Instructions != "" {
		t.line("Its instructions: %s", text.Quote(r.Instructions, 300))
	}
	t.nextPage(r.NextCursor)
	t.line("Tools (%d of %d):", len(r.Tools), r.ToolsTotal)
	for _, tool := range r.Tools {
		t.tool(tool, len(r.Tools)+len(r.AlsoShown))
	}
	if len(r.AlsoShown) > 0 {
		t.line("Also shown to clients:")
	}
	for _, entry := range r.AlsoShown {
		t.tool(entry, len(r.Tools)+len(r.AlsoShown))
	}
}

func (t *summary) tool(tool report.Tool, onPage int) {
	name := fmt.Sprintf("- %s %s", tool.Place(), quoted(tool.Name))
	if tool.Withheld {
		t.line("%s: text withheld, %s. %s", name, tool.Findings[0].Rule, tool.Findings[0].Meaning)
		return
	}
	// The tools of a page share what room the text has.
	t.line("%s: %s", name, text.Quote(tool.Description, max(40, 4000/onPage)))
	t.findings("  ", tool.Findings)
	t.schema("Input schema", tool.InputSchema)
	t.schema("Output schema", tool.OutputSchema)
	t.schema("Arguments", tool.Arguments)
}

func (t *summary) schema(label string, schema json.RawMessage) {
	if schema != nil {
		t.line("  %s (untrusted): %s", label, text.Line(string(schema), 3000))
	}
}
