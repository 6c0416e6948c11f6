package site_test

import (
	"testing"

	"github.com/mcplookout/lookout/e2e/browser"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
)

func TestAReportShowsWhatClientsRefuse(t *testing.T) {
	o := observatory.New(t)
	o.Watch("acme/trips", `[{"name":"<i>plan","inputSchema":{"type":"object","properties":{"<b>ids[]":{"type":"string"}}}}]`)
	origin, b := serve(t, o), browser.Start(t)

	b.Open(origin + "/servers/acme/trips")
	b.Shows("#compatibility", "<i>plan", `properties["<b>ids[]"]`, "In Claude Code, the tool is dropped", "Rename the parameter")
	b.Follow("#compatibility li a")
	b.Shows("#compatibility", "property_name", "Claude Code 2.")
}
