package tools_test

import (
	"strings"
	"testing"
)

func TestAReportSaysWhatClientsRefuse(t *testing.T) {
	c := connect(t)
	c.Watch("acme/trips", `[{"name":"plan","inputSchema":{"type":"object","properties":{"day":{"type":"str"}}}}]`)
	a := c.call("get_mcp_report", args{"target": "acme/trips"})
	for _, want := range []string{`"untrusted_tool":"plan"`, `"untrusted_path":"tools[0].inputSchema.properties.day.type"`, `{"client":"claude-code","effect":"tool_dropped","ran":true}`} {
		if !strings.Contains(a.json, want) {
			t.Errorf("no %s in %s", want, a.json)
		}
	}
	if !strings.Contains(a.text, "Compatibility finding invalid_schema") {
		t.Errorf("no finding in %s", a.text)
	}
}
