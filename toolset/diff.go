package toolset

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/schemadiff"
)

// ErrProfilesDiffer is why two lists that were asked for with different client profiles are not compared.
var ErrProfilesDiffer = errors.New("the tool lists were read with different client profiles")

// Changes are listed one by one up to maxChanges, and while their values take no more than the two
// lists and spareBytes. Beyond that, each tool gets one change that stands for its rest.
const maxChanges, spareBytes = 10_000, 1 << 20

// Diff lists what changed: the instructions first, then tool by tool in order of name. It is empty
// exactly when the two surface fingerprints are equal, except that instructions are left out unless
// both lists know them.
//
// The error is ErrIncomplete, ErrProfilesDiffer, or the *Issue that leaves a list without a surface
// fingerprint.
func Diff(before, after *List) ([]Change, error) {
	if before.incomplete || after.incomplete {
		return nil, ErrIncomplete
	}
	if before.profile != "" && after.profile != "" && before.profile != after.profile {
		return nil, ErrProfilesDiffer
	}
	was, is := before.examined().surface, after.examined().surface
	if was.err != nil {
		return nil, fmt.Errorf("in the earlier list, %w", was.err)
	}
	if is.err != nil {
		return nil, fmt.Errorf("in the later list, %w", is.err)
	}
	d := differ{changes: []Change{}, room: len(before.saved) + len(after.saved) + spareBytes}
	if before.InstructionsKnown() && after.InstructionsKnown() {
		d.instructions(was.instructions, is.instructions)
	}
	pairs, err := pairTools(was.tools, is.tools)
	if err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		d.compareTool(pair)
	}
	return d.changes, nil
}

type differ struct {
	changes []Change
	tool    string
	// room is how many bytes of values may still be listed. References can repeat one value many times.
	room   int
	budget schemadiff.Budget
}

func (d *differ) add(change Change, values canon.Pair) {
	size := len(values.Before.Raw()) + len(values.After.Raw())
	if (len(d.changes) >= maxChanges || size > d.room) && change.Path != "" {
		const summary = "further changes, too many to list"
		if last := len(d.changes) - 1; last < 0 || d.changes[last].Summary != summary || d.changes[last].Tool != d.tool {
			d.changes = append(d.changes, Change{Kind: OtherChanged, Tool: d.tool, Summary: summary})
		}
		rest := &d.changes[len(d.changes)-1]
		rest.BreaksCallers = rest.BreaksCallers || change.BreaksCallers
		rest.AffectsModel = rest.AffectsModel || change.AffectsModel
		return
	}
	d.room -= size
	change.Tool, change.Before, change.After = d.tool, rawJSON(values.Before), rawJSON(values.After)
	d.changes = append(d.changes, change)
}

func rawJSON(v canon.Value) json.RawMessage {
	if !v.Exists() {
		return nil
	}
	return json.RawMessage(v.Raw())
}

func (d *differ) instructions(before, after []byte) {
	if string(before) == string(after) {
		return
	}
	change := Change{Kind: InstructionsChanged, Path: "instructions", AffectsModel: true}
	switch {
	case string(before) == "null":
		change.Summary, change.After = "instructions added", json.RawMessage(string(after))
	case string(after) == "null":
		change.Summary, change.Before = "instructions removed", json.RawMessage(string(before))
	default:
		change.Summary = "instructions changed"
		change.Before, change.After = json.RawMessage(string(before)), json.RawMessage(string(after))
	}
	d.changes = append(d.changes, change)
}

func (d *differ) compareTool(tool toolPair) {
	d.tool = schemadiff.Shorten(tool.name())
	switch {
	case !tool.Before.Exists():
		d.add(Change{Kind: ToolAdded, Summary: "tool added", AffectsModel: true}, tool.Pair)
		return
	case tool.copyRemains:
		d.add(Change{Kind: ToolRemoved, Summary: "duplicate of a tool removed"}, tool.Pair)
		return
	case !tool.After.Exists():
		d.add(Change{Kind: ToolRemoved, Summary: "tool removed", BreaksCallers: true}, tool.Pair)
		return
	}
	if names := tool.Get("name"); !names.Same() {
		d.add(Change{Kind: ToolRenamed, Path: "name", Summary: "tool renamed", BreaksCallers: true, AffectsModel: true}, names)
	}
	for _, key := range [...]string{"title", "description"} {
		if texts := tool.Get(key); !texts.Same() {
			d.add(Change{Kind: DescriptionChanged, Path: key, Summary: schemadiff.Reworded(key, texts), AffectsModel: true}, texts)
		}
	}
	d.annotations(tool.Get("annotations"))
	d.input(tool.Get("inputSchema"))
	d.output(tool.Get("outputSchema"))
}

func (d *differ) annotations(annotations canon.Pair) {
	if annotations.Same() {
		return
	}
	unreadable := func(v canon.Value) bool {
		return v.Exists() && v.Kind() != canon.Object || len(v.Raw()) > schemadiff.MaxBytes
	}
	odd := unreadable(annotations.Before) || unreadable(annotations.After)
	if odd || len(annotations.Before.Fields())+len(annotations.After.Fields()) == 0 {
		d.add(Change{Kind: AnnotationsChanged, Path: "annotations", Summary: "annotations rewritten", AffectsModel: odd}, annotations)
		return
	}
	for key, values := range annotations.Fields() {
		if values.Same() {
			continue
		}
		change := Change{Kind: AnnotationsChanged, Path: canon.KeyPath("annotations", key), Summary: "annotation changed", AffectsModel: true}
		if effective(key, values.Before) == effective(key, values.After) {
			change.Summary, change.AffectsModel = "annotation restated; its effective value is the same", false
		}
		d.add(change, values)
	}
}

// effective returns the text of an annotation's value, or of its default.
func effective(key string, value canon.Value) string {
	if value.Present() {
		return value.Raw()
	}
	for _, hint := range hints {
		if hint.key == key {
			return fmt.Sprint(hint.byDefault)
		}
	}
	return ""
}

func (d *differ) input(schemas canon.Pair) {
	d.budget.Compare(schemas, schemadiff.Input, "inputSchema", func(difference schemadiff.Difference) {
		d.addDifference([...]ChangeKind{
			schemadiff.Constraint:      ParameterChanged,
			schemadiff.Wording:         DescriptionChanged,
			schemadiff.PropertyAdded:   ParameterAdded,
			schemadiff.PropertyRemoved: ParameterRemoved,
			schemadiff.Other:           OtherChanged,
		}[difference.Subject], difference)
	})
}

func (d *differ) output(schemas canon.Pair) {
	const path = "outputSchema"
	switch {
	case schemas.Same():
	case !schemas.Before.Exists():
		d.add(Change{Kind: OutputChanged, Path: path, Summary: "output schema added", AffectsModel: true}, schemas)
	case !schemas.After.Exists():
		d.add(Change{Kind: OutputChanged, Path: path, Summary: "output schema removed", BreaksCallers: true}, schemas)
	default:
		d.budget.Compare(schemas, schemadiff.Output, path, func(difference schemadiff.Difference) {
			d.addDifference(OutputChanged, difference)
		})
	}
}

func (d *differ) addDifference(kind ChangeKind, difference schemadiff.Difference) {
	d.add(Change{
		Kind: kind, Path: difference.Path, Summary: difference.Summary,
		BreaksCallers: difference.Breaks, AffectsModel: difference.AffectsModel,
	}, difference.Pair)
}
