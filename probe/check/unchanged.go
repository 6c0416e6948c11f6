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

// compare holds the run against the baseline once, for all the checks.
func (e *evidence) compare() {
	// A list that knows no handshake is from a file, or from a version that did not read a server without tools.
	if e.baseline == nil || e.shown == nil || e.list == nil && e.baseline.Handshake() == "" {
		return
	}
	e.current = e.shown
	if comparison, err := toolset.Compare(e.baseline, e.current); err == nil {
		e.comparison = &comparison
	}
}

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
	if !e.baseline.InstructionsKnown() || !e.current.InstructionsKnown() {
		subject, caveat = "The tools", " Instructions were not compared, since a saved list has no record of them."
		e.note("instructions_not_compared", "Only tools were compared, since one of the two lists has no record of the server's instructions. A list saved by lookout check --save has it.")
	}
	if e.comparison == nil {
		return unverified(notComparable, "Lookout could not compare the two lists.")
	}
	if changes := e.describeChanges(false); changes != "" {
		return failed(surfaceChanged, "What a model is shown differs from the approved baseline: "+changes+approveRemedy+caveat)
	}
	if gaps := e.blockingGaps(func(gap toolset.Gap) bool { return gap.Part == toolset.Tools }); len(gaps) > 0 {
		return notAllCompared(gaps)
	}
	return verified(subject + " equal the approved baseline." + caveat)
}

func promptsUnchanged(e *evidence) Result {
	if result, found := e.incomparable(surface); found {
		return result
	}
	if e.comparison == nil {
		return unverified(notComparable, "Lookout could not compare the two lists.")
	}
	if changes := e.describeChanges(true); changes != "" {
		return failed(promptsChanged, "The prompts or resource templates differ from the approved baseline: "+changes+approveRemedy)
	}
	// A view that was not read takes its prompts with it.
	gaps := e.blockingGaps(func(gap toolset.Gap) bool { return gap.Part != toolset.Tools || gap.Reason == toolset.NotRead })
	switch {
	case len(gaps) > 0:
		return notAllCompared(gaps)
	case prompts(e.baseline.Fingerprints()).Err != nil:
		return unverified(notRecorded, "The baseline has no record of prompts and resource templates. Save or approve a new one to pin them.")
	case prompts(e.current.Fingerprints()).Err != nil:
		return withoutPromptRecord()
	}
	return verified("The prompts and resource templates equal the approved baseline.")
}

func (e *evidence) blockingGaps(concerns func(toolset.Gap) bool) []toolset.Gap {
	if e.comparison == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(e.comparison.Gaps), func(gap toolset.Gap) bool { return !gap.Blocks() || !concerns(gap) })
}

func notAllCompared(gaps []toolset.Gap) Result {
	if slices.ContainsFunc(gaps, func(gap toolset.Gap) bool { return gap.Reason == toolset.NotRead }) {
		return unverified(partlyRead, describeGaps(gaps)+" What was compared equals the approved baseline.")
	}
	return unverified(notPinned, describeGaps(gaps)+" Review the list, and save or approve it again.")
}

func describeGaps(gaps []toolset.Gap) string {
	sentence := enumerate(gaps, len(gaps), "; ", toolset.Gap.String)
	return strings.ToUpper(sentence[:1]) + sentence[1:] + "."
}

// incomparable reports why the list cannot be held against the baseline.
func (e *evidence) incomparable(of aspect) (Result, bool) {
	switch {
	case e.baseline == nil:
		return unverified(noBaseline, "No tool list has been approved to compare with."), true
	case e.current == nil:
		return e.withoutList(), true
	case e.baseline.Profile() != "" && e.current.Profile() != "" && e.baseline.Profile() != e.current.Profile():
		return unverified(profileMismatch, fmt.Sprintf("The baseline was read with client profile %q and this list with %q, and servers may list other tools to each. Use the same profile, or approve a new baseline.",
			text.Line(e.baseline.Profile(), 12), text.Line(e.current.Profile(), 12))), true
	case of(e.baseline.Fingerprints()).Err != nil:
		return unverified(baselineUnusable, "The baseline is incomplete or has no such fingerprint. Approve a complete, valid list."), true
	case of(e.current.Fingerprints()).Err != nil:
		return unverified(notComparable, "This run's list has no such fingerprint, so it cannot be compared."), true
	}
	return Result{}, false
}

// difference names the entries of one part, under one handshake or all.
type difference struct {
	part                              toolset.Part
	handshake                         toolset.Handshake
	added, removed, changed, respaced []string
	instructions                      string
	handshakeRemoved                  bool
}

// describeChanges words the changes to the prompts and templates, or else all the others.
func (e *evidence) describeChanges(ofPrompts bool) string {
	var groups []*difference
	for _, change := range e.comparison.Changes {
		if ofPrompts != (change.Part != "") {
			continue
		}
		i := slices.IndexFunc(groups, func(d *difference) bool { return d.part == change.Part && d.handshake == change.Handshake })
		if i < 0 {
			i, groups = len(groups), append(groups, &difference{part: change.Part, handshake: change.Handshake})
		}
		switch d := groups[i]; change.Kind {
		case toolset.InstructionsChanged:
			d.instructions = "changed the server's instructions"
		case toolset.HandshakeRemoved:
			d.handshakeRemoved = true
		case toolset.ToolAdded, toolset.PromptAdded, toolset.TemplateAdded:
			d.added = append(d.added, change.Tool)
		case toolset.ToolRemoved, toolset.PromptRemoved, toolset.TemplateRemoved:
			d.removed = append(d.removed, change.Tool)
		case toolset.WhitespaceChanged:
			if change.Path == "instructions" {
				d.instructions = "changed white space in the server's instructions"
			} else {
				d.respaced = append(d.respaced, change.Tool)
			}
		default:
			d.changed = append(d.changed, change.Tool)
		}
	}
	return enumerate(groups, len(groups), "; ", describeDifference)
}

// compareTools compares one aspect of the tools, in each view with the baseline's of that handshake.
func (e *evidence) compareTools(of aspect, reason Reason, subject string, project func(toolset.Tool) string) Result {
	if result, found := e.incomparable(of); found {
		return result
	}
	gaps := e.blockingGaps(func(gap toolset.Gap) bool { return gap.Part == toolset.Tools && gap.Reason == toolset.NotRead })
	views, pins := e.current.Views(), e.baseline.Views()
	var found []*difference
	for i, view := range views {
		pin := pins[max(0, slices.IndexFunc(pins, func(pin *toolset.List) bool { return pin.Handshake() == view.Handshake() }))]
		was, is := of(pin.Fingerprints()), of(view.Fingerprints())
		if was.Err != nil || is.Err != nil || i > 0 && e.comparison == nil {
			return unverified(notComparable, "The list"+view.Handshake().Suffix()+" has no such fingerprint, so it cannot be compared.")
		}
		if was.Digest == is.Digest {
			continue
		}
		d := compareByName(pin, view, project)
		unpinned := toolset.Gap{Part: toolset.Tools, Handshake: view.Handshake(), Reason: toolset.NotPinned}
		switch {
		case len(d.added)+len(d.removed)+len(d.changed) == 0:
		case i > 0 && slices.Contains(e.comparison.Gaps, unpinned):
			gaps = append(gaps, unpinned)
		case len(found) > 0 && slices.Equal(d.added, found[0].added) && slices.Equal(d.removed, found[0].removed) && slices.Equal(d.changed, found[0].changed):
			found[0].handshake = ""
		default:
			if max(len(views), len(pins)) > 1 {
				d.handshake = view.Handshake()
			}
			found = append(found, d)
		}
	}
	switch {
	case len(found) > 0:
		return failed(reason, subject+" differ from the approved baseline: "+enumerate(found, len(found), "; ", describeDifference)+approveRemedy)
	case len(gaps) > 0:
		return notAllCompared(gaps)
	}
	return verified(subject + " equal the approved baseline.")
}

func compareByName(pin, view *toolset.List, project func(toolset.Tool) string) *difference {
	d := new(difference)
	before, after := byName(pin, project), byName(view, project)
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if was, known := before[name]; !known {
			d.added = append(d.added, name)
		} else if !slices.Equal(was, after[name]) {
			d.changed = append(d.changed, name)
		}
		delete(before, name)
	}
	d.removed = slices.Sorted(maps.Keys(before))
	return d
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

func describeDifference(d *difference) string {
	var parts []string
	if d.handshakeRemoved {
		parts = append(parts, "stopped answering initialize")
	}
	for _, group := range []struct {
		verb  string
		names []string
	}{{"added", d.added}, {"removed", d.removed}, {"changed", d.changed}, {"changed white space in", d.respaced}} {
		names := slices.Compact(group.names)
		if len(names) == 0 {
			continue
		}
		listed := enumerate(names, 5, ", ", func(name string) string { return safeName(d.part, name) })
		parts = append(parts, group.verb+" "+listed+d.handshake.Suffix())
	}
	if d.instructions != "" {
		parts = append(parts, d.instructions+d.handshake.Suffix())
	}
	return strings.Join(parts, "; ")
}
