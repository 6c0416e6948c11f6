package report

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/toolset"
)

func TestAnEventInPlainText(t *testing.T) {
	side := func(value string) json.RawMessage { return json.RawMessage(value) }
	long := strings.Repeat("word ", 200)
	for want, e := range map[string]Event{
		`"a": enum changed at "port.unit" [breaks callers] | lost "ft"; gained "km"`: EventOf(toolset.Change{Kind: toolset.ParameterChanged, Tool: "a",
			Path: "inputSchema.properties.port.properties.unit.enum", Summary: "enum changed", BreaksCallers: true, Before: side(`["m","ft"]`), After: side(`["m","km"]`)}),
		`"a": description changed [affects model] | … word word word [-feet-]{+metres+}`: EventOf(toolset.Change{Kind: toolset.DescriptionChanged, Tool: "a",
			Path: "description", Summary: "description changed", AffectsModel: true, Before: side(`"` + long + `feet"`), After: side(`"` + long + `metres"`)}),
		`"a": tool removed | `: EventOf(toolset.Change{Kind: toolset.ToolRemoved, Tool: "a", Summary: "tool removed", Before: side(`{"name":"a"}`)}),
		`names another payee at "GET /a.properties.b" | 0xa → 0xa, 0xb`: {Kind: "payee_changed", Path: "GET /a.properties.b",
			Summary: "names another payee", Before: side(`"0xa"`), After: side(`"0xa, 0xb"`)},
		`answers again | `: {Kind: "resumed_answering", Summary: "answers again", Before: side("false"), After: side("true")},
	} {
		if got := e.Headline(strconv.Quote) + " | " + e.Excerpt(200); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
