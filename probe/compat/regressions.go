package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/toolset"
)

// Regressions gives a change for each place in after that costs a client a tool that it had with
// before. A schema can accept every call that it did, and still be refused whole. Only the tools are
// judged, since a saved list has no record of what stood beside them.
func Regressions(before, after *toolset.List, stdio bool) []toolset.Change {
	if before.Len() == 0 {
		return nil
	}
	// lost has, for each earlier tool, who had already dropped it, and lostAll who had none of them.
	lost, lostAll := map[string]set{}, (tested &^ speakModern).when(before.OffersOnlyModern())
	for _, view := range before.Views() {
		for _, tool := range view.Tools() {
			lost[cut(tool.Name, maxName)] = 0
		}
	}
	scanTools(before, after, stdio, func(tool string, effect Effect, who set) set {
		if effect == ToolDropped || effect == NamesakeHidden {
			lost[tool] |= who
		} else {
			lostAll |= who
		}
		return 0
	})
	var changes []toolset.Change
	for _, finding := range scanTools(after, before, stdio, func(tool string, effect Effect, who set) set {
		droppers, existed := lost[tool]
		switch {
		case effect == ToolDropped && !existed:
			return 0 // nobody called it yet
		case effect == ToolDropped, effect == NamesakeHidden:
			who &^= droppers
		}
		return who &^ lostAll
	}) {
		changes = append(changes, finding.asChange())
	}
	return changes
}

// scanTools judges the tools of a list. One that does not know its handshakes is taken to have those of other.
func scanTools(list, other *toolset.List, stdio bool, counts func(tool string, effect Effect, who set) set) []Finding {
	s := newScanner(stdio)
	s.counts = counts
	handshakes := list.Handshakes()
	if handshakes == nil {
		handshakes = other.Handshakes()
	}
	s.modern = speakModern.when(slices.Contains(handshakes, toolset.Modern))
	s.views(list)
	return slices.Concat(s.found[:]...)
}

func (f Finding) asChange() toolset.Change {
	var names []string
	ran := false
	for _, refusal := range f.Refusals {
		names, ran = append(names, refusal.Client.Name()), ran || refusal.Ran
	}
	_, path, _ := strings.Cut(f.Path, "].")
	return toolset.Change{
		Kind: toolset.OtherChanged, Tool: f.Tool, Path: cmp.Or(path, f.Path), BreaksCallers: true, MayBreak: !ran,
		Summary: fmt.Sprintf("now refused by %s (%s)", strings.Join(names, ", "), f.Rule),
	}
}
