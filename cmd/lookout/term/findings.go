package term

import (
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

// findings prints a section of hygiene findings, if there are any. Given the list, which may be
// nil, it quotes the text at each.
func (p *Printer) findings(findings []hygiene.Finding, list *toolset.List) {
	if len(findings) == 0 {
		return
	}
	descriptions := ruleDescriptions()
	p.Heading("Text worth reading")
	texts := newTextFinder(list)
	for i, finding := range findings {
		place := []Span{Faint.Of(finding.Path)}
		if finding.Tool != "" {
			place = []Span{Strong.Of(finding.Tool), pad(2), place[0]}
		}
		if i == 0 || finding.Path != findings[i-1].Path {
			p.Line(2, place...)
		}
		p.Line(4, Warning.Of(finding.Rule), Plain.Of(": "+descriptions[finding.Rule]))
		if text := texts.at(finding.Path); finding.Offset < len(text) {
			p.Hanging([]Span{Faint.Of("    > ")}, Plain.Of(quote(text, finding.Offset)))
		}
	}
}

func ruleDescriptions() map[string]string {
	descriptions := map[string]string{}
	for _, rule := range hygiene.Rules() {
		descriptions[rule.ID] = rule.Description
	}
	return descriptions
}

// quote returns the text round an offset, most of it after.
func quote(content string, offset int) string {
	const lead, length = 30, 240
	start := max(offset-lead, 0)
	if start == 0 {
		return text.Line(content, length)
	}
	if space := strings.IndexByte(content[start:offset], ' '); space >= 0 {
		return "…" + text.Line(content[start+space:], length)
	}
	return "…" + text.Line(content[offset:], length)
}

// textFinder keeps the entry that it parsed last, since the findings of one entry come together.
type textFinder struct {
	byPath map[string]toolset.Tool
	path   string
	entry  canon.Value
}

func newTextFinder(list *toolset.List) *textFinder {
	if list == nil {
		return &textFinder{}
	}
	byPath := map[string]toolset.Tool{"instructions": {Description: list.Instructions()}}
	for i, tool := range list.Tools() {
		byPath[canon.IndexPath("tools", i)] = tool
	}
	for _, entry := range report.AlsoShown(list) {
		byPath[entry.Path] = entry.Tool
	}
	return &textFinder{byPath: byPath}
}

// at returns the string or key at a finding's path, or "".
func (f *textFinder) at(path string) string {
	root, rest, ofEntry := strings.Cut(path, "]")
	if !ofEntry {
		return f.byPath[path].Description
	}
	if root += "]"; f.path != root {
		f.path = root
		f.entry, _ = canon.Parse(f.byPath[root].JSON) // an entry that the list lacks has no text
	}
	return descend(f.entry, rest)
}

func descend(v canon.Value, path string) string {
	if path == "" {
		return v.Text()
	}
	// follow continues where the path starts with this very step.
	follow := func(step string, child canon.Value) string {
		rest, found := strings.CutPrefix(strings.TrimPrefix(path, "."), step)
		if !found || rest != "" && rest[0] != '.' && rest[0] != '[' {
			return ""
		}
		return descend(child, rest)
	}
	for i, item := range v.Items() {
		if text := follow(canon.IndexPath("", i), item); text != "" {
			return text
		}
	}
	for i, m := range v.Fields() {
		byPosition := "[key " + strconv.Itoa(i) + "]"
		if path == byPosition {
			return m.Key
		}
		if text := follow(canon.KeyPath("", m.Key), m.Value) + follow(byPosition, m.Value); text != "" {
			return text
		}
	}
	return ""
}
