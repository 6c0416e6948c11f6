package toolset

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/regular"
	"github.com/mcplookout/lookout/toolset/internal/schemadiff"
)

// ErrProfilesDiffer is why two lists that were asked for with different client profiles are not compared.
var ErrProfilesDiffer = errors.New("the tool lists were read with different client profiles")

// Changes are listed one by one up to maxChanges, and while their values take no more than the two
// lists and spareBytes. Beyond that, each tool gets one change that stands for its rest.
const maxChanges, spareBytes = 10_000, 1 << 20

// Diff lists what changed: the instructions first, then tool by tool in order of name. It is empty
// exactly when the two surface fingerprints are equal, except that instructions are left out unless
// both lists know them. Compare also covers prompts, resource templates and the other handshake.
//
// The error is ErrIncomplete, ErrProfilesDiffer, or the *Issue that leaves a list without a surface
// fingerprint.
func Diff(before, after *List) ([]Change, error) {
	if err := checkComparable(before, after); err != nil {
		return nil, err
	}
	d := newDiffer(before, after)
	d.surfaces(before, after)
	return d.changes, nil
}

func checkComparable(before, after *List) error {
	if before.incomplete || after.incomplete {
		return ErrIncomplete
	}
	if before.profile != "" && after.profile != "" && before.profile != after.profile {
		return ErrProfilesDiffer
	}
	if err := before.Fingerprints().Surface.Err; err != nil {
		return fmt.Errorf("in the earlier list, %w", err)
	}
	if err := after.Fingerprints().Surface.Err; err != nil {
		return fmt.Errorf("in the later list, %w", err)
	}
	return nil
}

func newDiffer(before, after *List) *differ {
	return &differ{changes: []Change{}, room: len(before.saved) + len(after.saved) + spareBytes}
}

func (d *differ) surfaces(before, after *List) {
	was, is := before.examined(), after.examined()
	if before.InstructionsKnown() && after.InstructionsKnown() {
		d.instructions(was.instructions, is.instructions)
	}
	for _, pair := range pairTools(was.shown[Tools].texts, is.shown[Tools].texts) {
		d.compareTool(pair)
	}
}

type differ struct {
	changes []Change
	part    Part
	tool    string
	// room is how many bytes of values may still be listed. References can repeat one value many times.
	room   int
	budget schemadiff.Budget
}

func (d *differ) add(change Change, values canon.Pair) {
	size := len(values.Before.Raw()) + len(values.After.Raw())
	if (len(d.changes) >= maxChanges || size > d.room) && change.Path != "" {
		const summary = "further changes, too many to list"
		if last := len(d.changes) - 1; last < 0 || d.changes[last].Summary != summary || d.changes[last].Tool != d.tool || d.changes[last].Part != d.part {
			d.changes = append(d.changes, Change{Kind: OtherChanged, Part: d.part, Tool: d.tool, Summary: summary})
		}
		rest := &d.changes[len(d.changes)-1]
		if change.BreaksCallers {
			rest.BreaksCallers, rest.MayBreak = true, change.MayBreak && (rest.MayBreak || !rest.BreaksCallers)
		}
		rest.AffectsModel = rest.AffectsModel || change.AffectsModel
		return
	}
	d.room -= size
	change.Part, change.Tool, change.Before, change.After = d.part, d.tool, rawJSON(values.Before), rawJSON(values.After)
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
		was, _ := canon.Parse(before) // both are canonical
		is, _ := canon.Parse(after)
		change.Summary = "instructions changed"
		change = respaced(change, canon.Pair{Before: was, After: is})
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
			d.add(respaced(Change{Kind: DescriptionChanged, Path: key, Summary: schemadiff.Reworded(key, texts), AffectsModel: true}, texts), texts)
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
		if key == "title" {
			change = respaced(change, values)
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
	d.schemas(schemas, schemadiff.Input, "inputSchema", func(subject schemadiff.Subject) ChangeKind {
		return [...]ChangeKind{
			schemadiff.Constraint:      ParameterChanged,
			schemadiff.Wording:         DescriptionChanged,
			schemadiff.PropertyAdded:   ParameterAdded,
			schemadiff.PropertyRemoved: ParameterRemoved,
			schemadiff.Other:           OtherChanged,
		}[subject]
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
		d.schemas(schemas, schemadiff.Output, path, func(schemadiff.Subject) ChangeKind { return OutputChanged })
	}
}

func (d *differ) schemas(schemas canon.Pair, role schemadiff.Role, path string, kindOf func(schemadiff.Subject) ChangeKind) {
	onlySpacing := true
	d.budget.Compare(schemas, role, path, func(difference schemadiff.Difference) {
		change := Change{
			Kind: kindOf(difference.Subject), Path: difference.Path, Summary: difference.Summary,
			BreaksCallers: difference.Breaks != regular.No, MayBreak: difference.Breaks == regular.Maybe, AffectsModel: difference.AffectsModel,
		}
		if difference.Subject == schemadiff.Wording {
			change = respaced(change, difference.Pair)
		}
		onlySpacing = onlySpacing && change.Kind == WhitespaceChanged
		d.add(change, difference.Pair)
	})
	// A respelling is reported only where nothing else is, and must not pass as white space.
	if onlySpacing && !schemas.Same() && !sameWords(schemas.Before.Unfolded(), schemas.After.Unfolded()) {
		d.add(Change{Kind: kindOf(schemadiff.Other), Path: path, Summary: schemadiff.Respelled, AffectsModel: true}, schemas)
	}
}
