package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestDocsOfTheModels(t *testing.T) {
	var b strings.Builder
	p := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	marked := func(text, ours string) string {
		if ours == "" {
			return text
		}
		return text + " † Lookout's own: " + ours + "."
	}
	rules := func(rules []Rule) {
		p("")
		for _, r := range rules {
			p("- **%s.** %s", r.Name, marked(r.Text, r.Ours))
		}
	}
	m := Describe()
	p("%s\n\n%s\n\nNot modelled: %s", m.Attribution, strings.Join(m.Caveats, " "), strings.Join(m.NotModelled, " "))

	var bands []string
	for _, band := range m.Grade.Bands {
		bands = append(bands, fmt.Sprintf("%s from %d", band.Grade, band.From))
	}
	p("\n## `%s`\n\nIt follows %s, and gives an MCP listing or an x402 host 0 to 1000: %s.", m.Grade.Version, m.Grade.Follows, strings.Join(bands, ", "))
	rules(m.Grade.Rules)
	p("\n| Component | MCP | x402 | From 0 to 100 |\n|---|--:|--:|---|")
	for _, c := range m.Grade.Components {
		p("| `%s` | %d%% | %d%% | %s |", c.ID, c.PercentMCP, c.PercentX402, marked(c.Text, c.Ours))
	}
	p("\n| Cap | Limit | When |\n|---|--:|---|")
	for _, c := range m.Grade.Caps {
		p("| `%s` | %d | %s |", c.ID, c.Limit, marked(c.Text, c.Ours))
	}

	p("\n## `%s`\n\nIt follows %s, and gives any registry listing 0 to 100.", m.Trust.Version, m.Trust.Follows)
	rules(m.Trust.Rules)
	p("\n| Dimension | Weight | From 0 to 100 |\n|---|--:|---|")
	for _, d := range m.Trust.Dimensions {
		p("| `%s` | %d%% | %s |", d.ID, d.Percent, marked(d.Text, d.Ours))
	}
	p("\n| Repository | Liveness | Meaning |\n|---|--:|---|")
	for _, s := range m.Trust.States {
		p("| `%s` | %d | %s |", s.State, s.Value, s.Meaning)
	}
	testbed.GeneratedPage(t, "score-models.md", "Score models", b.String())
}
