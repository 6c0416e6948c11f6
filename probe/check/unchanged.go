package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/projection"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/toolset"
)

const approveRemedy = ". If that is meant, review the diff and approve the new list."

func toolsetUnchanged(e *evidence) Result {
	return e.compareTools(names, toolsetChanged, "The tools' names", func(toolset.Tool) string { return "" })
}

// schemaUnchanged cannot go by the schema fingerprint alone, which moves when a set is reordered.
func schemaUnchanged(e *evidence) Result {
	return e.compareTools(schemas, schemaChanged, "The names and input schemas", func(tool toolset.Tool) string {
		entry, _ := canon.Parse(tool.JSON)
		text, _ := projection.AppendSchema(nil, entry.Get("inputSchema")) // it has a fingerprint
		return canon.Digest(text)
	})
}

func surfaceUnchanged(e *evidence) Result {
	if result, found := e.incomparable(surface); found {
		return result
	}
	subject, caveat := "The tools and instructions", ""
	if !e.baseline.InstructionsKnown() || !e.list.InstructionsKnown() {
		subject, caveat = "The tools", " Instructions were not compared, since a saved list has no record of them."
		e.note("instructions_not_compared", "Only tools were compared, since one of the two lists has no record of the server's instructions. A list saved by lookout check --save has it.")
	}
	var changes []toolset.Change
	if !e.sameDigest(surface) {
		var err error
		if changes, err = toolset.Diff(e.baseline, e.list); err != nil {
			return unverified(notComparable, "Lookout could not compare the two lists.")
		}
	}
	if len(changes) == 0 {
		return verified(subject + " equal the approved baseline." + caveat)
	}

	var d difference
	for _, change := range changes {
		switch change.Kind {
		case toolset.InstructionsChanged:
			d.instructions = true
		case toolset.ToolAdded:
			d.added = append(d.added, change.Tool)
		case toolset.ToolRemoved:
			d.removed = append(d.removed, change.Tool)
		default:
			d.changed = append(d.changed, change.Tool)
		}
	}
	return failed(surfaceChanged, "What a model is shown differs from the approved baseline: "+e.describeDifference(d)+approveRemedy+caveat)
}

// incomparable reports why the list cannot be held against the baseline.
func (e *evidence) incomparable(of aspect) (Result, bool) {
	switch {
	case e.baseline == nil:
		return unverified(noBaseline, "No tool list has been approved to compare with."), true
	case e.list == nil:
		return e.withoutList(), true
	case e.baseline.Profile() != "" && e.list.Profile() != "" && e.baseline.Profile() != e.list.Profile():
		return unverified(profileMismatch, fmt.Sprintf("The baseline was read with client profile %q and this list with %q, and servers may list other tools to each. Use the same profile, or approve a new baseline.",
			text.Line(e.baseline.Profile(), 12), text.Line(e.list.Profile(), 12))), true
	case of(e.baseline.Fingerprints()).Err != nil:
		return unverified(baselineUnusable, "The baseline is incomplete or has no such fingerprint. Approve a complete, valid list."), true
	case of(e.list.Fingerprints()).Err != nil:
		return unverified(notComparable, "This run's list has no such fingerprint, so it cannot be compared."), true
	}
	return Result{}, false
}

func (e *evidence) sameDigest(of aspect) bool {
	return of(e.baseline.Fingerprints()).Digest == of(e.list.Fingerprints()).Digest
}

// difference names tools.
type difference struct {
	added, removed, changed []string
	instructions            bool
}

func (e *evidence) compareTools(of aspect, reason Reason, subject string, project func(toolset.Tool) string) Result {
	if result, found := e.incomparable(of); found {
		return result
	}
	var d difference
	if !e.sameDigest(of) {
		before, after := byName(e.baseline, project), byName(e.list, project)
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if was, known := before[name]; !known {
				d.added = append(d.added, name)
			} else if !slices.Equal(was, after[name]) {
				d.changed = append(d.changed, name)
			}
			delete(before, name)
		}
		d.removed = slices.Sorted(maps.Keys(before))
	}
	if len(d.added)+len(d.removed)+len(d.changed) == 0 {
		return verified(subject + " equal the approved baseline.")
	}
	return failed(reason, subject+" differ from the approved baseline: "+e.describeDifference(d)+approveRemedy)
}

// byName groups the tools' projections, since names can repeat.
func byName(list *toolset.List, project func(toolset.Tool) string) map[string][]string {
	groups := make(map[string][]string, list.Len())
	for _, tool := range list.Tools() {
		name := canonicalName(tool)
		groups[name] = append(groups[name], project(tool))
	}
	for _, group := range groups {
		slices.Sort(group)
	}
	return groups
}

func (e *evidence) describeDifference(d difference) string {
	var parts []string
	for _, group := range []struct {
		verb  string
		tools []string
	}{{"added", d.added}, {"removed", d.removed}, {"changed", d.changed}} {
		if tools := slices.Compact(group.tools); len(tools) > 0 {
			parts = append(parts, group.verb+" "+enumerate(tools, 5, ", ", e.safeName))
		}
	}
	if d.instructions {
		parts = append(parts, "changed the server's instructions")
	}
	return strings.Join(parts, "; ")
}
