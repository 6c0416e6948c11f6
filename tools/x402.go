package tools

import (
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

func (t *summary) host(h *report.Host) {
	if h == nil {
		return
	}
	if h.PayeeChangedAt != nil {
		t.line("A changed payee was seen %s, for a resource of this host; get_mcp_history says which.", text.Dated(*h.PayeeChangedAt, t.now))
	}
	if h.Inflow != nil {
		t.say(h.Inflow.Message)
	}
	t.say("Lookout never pays, so it cannot say what a payment buys.")
	t.nextPage(h.NextCursor)
	t.line("Resources (%d of %d):", len(h.Resources), max(h.Counts.Known, len(h.Resources)))
	for _, r := range h.Resources {
		t.resource(r)
	}
}

func (t *summary) resource(r report.Resource) {
	t.line("- %s %s: %s", r.Method, quoted(r.URL), r.Outcome(t.now))
	for _, terms := range r.Accepts {
		t.line("  %s", quoted(terms.String()))
	}
	for _, note := range r.Notes {
		t.line("  Note: %s", note)
	}
	t.findings("  ", r.Findings)
}
