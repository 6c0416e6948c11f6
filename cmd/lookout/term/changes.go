package term

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/toolset"
)

const (
	maxName  = 128
	maxValue = 400
	// maxParsed is the longest value that is taken apart to be shown.
	maxParsed = 256 << 10
)

// Changes prints changes under the names of their tools, at an indent. Each has a line that
// starts with +, - or ~ and ends with its labels, and beneath it what was and what is.
func (p *Printer) Changes(indent int, changes []toolset.Change) {
	for i, change := range changes {
		if i == 0 || subjectOf(change) != subjectOf(changes[i-1]) {
			p.Line(indent, subjectOf(change))
		}
		p.Hanging([]Span{pad(indent + 2), sign(change), pad(1)}, headline(change)...)
		if detail := p.detailOf(change); len(detail) > 0 {
			p.Line(indent+6, detail...)
		}
	}
}

func subjectOf(change toolset.Change) Span {
	switch {
	case change.Kind == toolset.InstructionsChanged:
		return Plain.Of("The server's instructions")
	case strings.TrimSpace(change.Tool) == "":
		return Plain.Of("A tool with no name")
	}
	return Strong.Of(text.Line(change.Tool, maxName))
}

func sign(change toolset.Change) Span {
	switch change.Kind {
	case toolset.ToolAdded, toolset.ParameterAdded:
		return Good.Of("+")
	case toolset.ToolRemoved, toolset.ParameterRemoved:
		return Bad.Of("-")
	default:
		return Warning.Of("~")
	}
}

func headline(change toolset.Change) []Span {
	line := []Span{Plain.Of(change.Summary)}
	if strings.ContainsAny(change.Path, ".[") || strings.HasSuffix(change.Path, "Schema") {
		// "enum narrowed at unit" need not end in ".enum".
		keyword, _, _ := strings.Cut(change.Summary, " ")
		path := change.Path
		if !strings.HasSuffix(path, ".properties."+keyword) {
			path = strings.TrimSuffix(path, "."+keyword)
		}
		line = append(line, Faint.Of(" at "), Plain.Of(shortPath(path)))
	}
	if change.BreaksCallers {
		line = append(line, pad(2), Bad.Of("[breaks callers]"))
	}
	if change.AffectsModel {
		line = append(line, pad(2), Warning.Of("[affects model]"))
	}
	return line
}

// shortPath writes inputSchema.properties.a.properties.b as a.b.
func shortPath(path string) string {
	var short []string
	steps := strings.Split(path, ".")
	if len(steps) > 2 && steps[0] == "inputSchema" && steps[1] == "properties" {
		steps = steps[1:]
	}
	for i := 0; i < len(steps); i++ {
		if steps[i] == "properties" && i+1 < len(steps) {
			i++
		}
		short = append(short, steps[i])
	}
	return strings.Join(short, ".")
}

func (p *Printer) detailOf(change toolset.Change) []Span {
	switch {
	case change.Kind == toolset.ToolRemoved, change.Kind == toolset.ParameterRemoved:
		return nil
	case max(len(change.Before), len(change.After)) > maxParsed:
		return p.wordDiff(string(change.Before), string(change.After))
	}
	// A side that is absent does not parse, and so is a missing value.
	before, _ := canon.Parse(change.Before)
	after, _ := canon.Parse(change.After)
	isText := func(v canon.Value) bool { return !v.Present() || v.Kind() == canon.String }
	switch {
	case !before.Present() && !after.Present():
		return nil
	case strings.HasSuffix(change.Summary, " now "+after.Text()): // "now required" says it all
		return nil
	case change.Kind == toolset.ToolAdded:
		return newTool(after)
	case !before.Exists() && after.Get("description").Text() != "":
		return newSchema(after)
	case change.Kind == toolset.ParameterAdded:
		return []Span{value(Faint, after)}
	case isProse(change) && isText(before) && isText(after):
		return p.wordDiff(before.Text(), after.Text())
	case before.Kind() == canon.Array && after.Kind() == canon.Array && strings.HasSuffix(change.Path, ".enum"):
		return elementsDiff(before.Items(), after.Items())
	case min(len(before.Raw()), len(after.Raw())) > maxValue/4:
		return p.wordDiff(before.Raw(), after.Raw())
	}
	return []Span{value(Bad, before), Faint.Of(" → "), value(Good, after)}
}

func isProse(change toolset.Change) bool {
	last := change.Path[strings.LastIndexByte(change.Path, '.')+1:]
	return last == "description" || last == "title" || last == "instructions"
}

func value(style Style, v canon.Value) Span {
	if !v.Exists() {
		return Faint.Of("(none)")
	}
	return style.Of(excerpt(text.Escape(v.Raw()), maxValue))
}

func newProse(content string) Span { return Good.Of(excerpt(oneLine(text.Escape(content)), maxProse)) }

// newSchema shows the description as prose, and then the other keywords.
func newSchema(schema canon.Value) []Span {
	rest := slices.DeleteFunc(slices.Clone(schema.Fields()), func(m canon.Field) bool { return m.Key == "description" })
	return []Span{newProse(schema.Get("description").Text()), pad(1), value(Faint, canon.ObjectOf(rest))}
}

func newTool(tool canon.Value) []Span {
	var detail []Span
	if description := tool.Get("description").Text(); description != "" {
		detail = append(detail, newProse(description), pad(1))
	}
	var names []string
	for _, parameter := range tool.Get("inputSchema").Get("properties").Fields() {
		names = append(names, parameter.Key)
	}
	if len(names) > 0 {
		detail = append(detail, Faint.Of("Takes "+text.Line(strings.Join(names, ", "), maxValue)+"."))
	}
	return detail
}

// elementsDiff shows only the values that an enum lost and gained.
func elementsDiff(before, after []canon.Value) []Span {
	var detail []Span
	list := func(label string, style Style, these, others []canon.Value) {
		known := make(map[string]bool, len(others))
		for _, v := range others {
			known[v.Raw()] = true
		}
		only := slices.DeleteFunc(slices.Clone(these), func(v canon.Value) bool { return known[v.Raw()] })
		if len(only) == 0 {
			return
		}
		texts := make([]string, len(only))
		for i, v := range only {
			texts[i] = v.Raw()
		}
		if len(detail) > 0 {
			label = "; " + label
		}
		detail = append(detail, Faint.Of(label), style.Of(excerpt(text.Escape(strings.Join(texts, ", ")), maxProse)))
	}
	list("lost ", Bad, before, after)
	list("gained ", Good, after, before)
	return detail
}
