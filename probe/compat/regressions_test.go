package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
)

func TestOnlyWhatAClientHadAndLosesIsARegression(t *testing.T) {
	tool := func(name, properties string) string {
		return `{"name":"` + name + `","inputSchema":{"type":"object","properties":{` + properties + `}}}`
	}
	const oddName, noItems, tuple = `"ids[]":{}`, `"a":{"type":"array"}`, `"a":{"type":"array","items":[{}]}`
	sound := tool("t", "")
	var crowd []string
	for i := range 2 * maxFindingsOfRule {
		crowd = append(crowd, tool(fmt.Sprint("c", i), oddName))
	}
	many := strings.Join(crowd, ",") + ","
	for _, c := range [][3]string{
		{sound, tool("t", `"unit":{"type":"string"}`), ""},
		{sound, tool("t", oddName), "t: now refused by Claude Code, Anthropic's API (property_name)"},
		{sound, sound + "," + tool("new", noItems), "new: now refused by VS Code, OpenAI's API (array_without_items)?"},
		{tool("t", noItems), tool("t", noItems) + "," + tool("new", noItems), ""},
		{tool("t", oddName), tool("t", oddName+`,"b[]":{}`), ""},
		{tool("t", oddName), sound, ""},
		{tool("a_b", ""), tool("a_b", "") + "," + tool("a.b", ""), "a.b: now refused by Claude Code, OpenCode (duplicate_name)"},
		{tool("c", oddName), tool("c", oddName) + "," + tool("new", tuple), ""},
		{many + sound, many + tool("t", oddName), "t: now refused by Claude Code (property_name)"},
		{"", tool("t", noItems), ""},
	} {
		parse := func(tools string) *toolset.List { return testbed.Must(toolset.Parse([]byte("[" + tools + "]"))) }
		var got string
		for _, change := range Regressions(parse(c[0]), parse(c[1]), false) {
			if got += change.Tool + ": " + change.Summary; change.MayBreak {
				got += "?"
			}
		}
		if got != c[2] {
			t.Errorf("%.200s to %.200s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
