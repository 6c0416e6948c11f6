package toolset

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/schemadiff"
)

// entries compares the prompts, or the resource templates, of two views.
func (d *differ) entries(part Part, before, after [][]byte) {
	pairs := pairEntries(before, after, func(m *matcher) {
		m.matchBy([]string{"name", "uriTemplate"}, []string{"name"})
		if part == Templates {
			m.matchBy([]string{"uriTemplate"})
		}
	})
	added, removed, changed := PromptAdded, PromptRemoved, PromptChanged
	if part == Templates {
		added, removed, changed = TemplateAdded, TemplateRemoved, TemplateChanged
	}
	d.part = part
	for _, pair := range pairs {
		d.tool = schemadiff.Shorten(pair.name())
		switch {
		case !pair.Before.Exists():
			d.add(Change{Kind: added, Summary: part.Noun() + " added", AffectsModel: true}, pair.Pair)
		case !pair.After.Exists():
			d.add(Change{Kind: removed, Summary: part.Noun() + " removed", BreaksCallers: !pair.copyRemains}, pair.Pair)
		default:
			d.fields(changed, pair.Pair, "")
		}
	}
}

// fields compares an entry, or at a path one of its arguments, field by field.
func (d *differ) fields(kind ChangeKind, objects canon.Pair, path string) {
	for key, values := range objects.Fields() {
		change := Change{Kind: kind, Path: canon.KeyPath(path, key), AffectsModel: true}
		switch {
		case values.Same():
			continue
		case key == "description", key == "title":
			change.Summary = schemadiff.Reworded(key, values)
			change = respaced(change, values)
		case path == "" && key == "arguments" && d.arguments(values):
			continue
		case path == "":
			change.Summary = schemadiff.Reworded(key, values)
			change.BreaksCallers = key == "uriTemplate" || key == "arguments"
		case key != "required":
			change.Summary = "argument changed"
		case values.After.True():
			change.Summary, change.BreaksCallers = "argument now required", true
		case values.Before.True():
			change.Summary = "argument now optional"
		default:
			change.Summary = "argument restated; it is still optional"
			change.AffectsModel = values.After.Present() && values.After.Kind() != canon.Bool
		}
		if path == "" || key == "description" || key == "title" {
			change.Summary = d.part.Noun() + "'s " + change.Summary
		} else {
			change.Summary = "prompt " + change.Summary
		}
		d.add(change, values)
	}
}

// arguments compares a prompt's arguments by name. It reports false if that cannot show the difference.
func (d *differ) arguments(lists canon.Pair) bool {
	wasOrder, was, wasSound := byArgumentName(lists.Before)
	isOrder, is, isSound := byArgumentName(lists.After)
	if !wasSound || !isSound {
		return false
	}
	if len(was)+len(is) == 0 {
		d.add(Change{Kind: PromptChanged, Path: "arguments", Summary: "prompt arguments restated; there are still none"}, lists)
	}
	pathOf := func(name string) string { return schemadiff.Shorten(canon.KeyPath("arguments", name)) }
	for _, name := range wasOrder {
		if !is[name].Exists() {
			d.add(Change{Kind: PromptChanged, Path: pathOf(name), Summary: "prompt argument removed", BreaksCallers: true}, canon.Pair{Before: was[name]})
		}
	}
	// Clients that offer a prompt as a slash command fill its arguments by position.
	wasOrder = slices.DeleteFunc(wasOrder, func(name string) bool { return !is[name].Exists() })
	kept := len(wasOrder)
	for _, name := range isOrder {
		switch pair := (canon.Pair{Before: was[name], After: is[name]}); {
		case pair.Before.Exists():
			d.fields(PromptChanged, pair, pathOf(name))
			kept--
		case kept > 0:
			d.add(Change{Kind: PromptChanged, Path: pathOf(name), Summary: "prompt argument added ahead of others", BreaksCallers: true, AffectsModel: true}, pair)
		default:
			d.add(Change{Kind: PromptChanged, Path: pathOf(name), Summary: "prompt argument added", BreaksCallers: pair.After.Get("required").True(), AffectsModel: true}, pair)
		}
	}
	isOrder = slices.DeleteFunc(isOrder, func(name string) bool { return !was[name].Exists() })
	if !slices.Equal(wasOrder, isOrder) {
		d.add(Change{Kind: PromptChanged, Path: "arguments", Summary: "prompt arguments reordered", BreaksCallers: true}, canon.Pair{Before: stringArray(wasOrder), After: stringArray(isOrder)})
	}
	return true
}

// byArgumentName is not sound unless every argument has a name of its own.
func byArgumentName(arguments canon.Value) (order []string, named map[string]canon.Value, sound bool) {
	if arguments.Exists() && arguments.Kind() != canon.Array || len(arguments.Raw()) > schemadiff.MaxBytes {
		return nil, nil, false
	}
	named = map[string]canon.Value{}
	for _, argument := range arguments.Unfolded().Items() {
		name := argument.Get("name")
		if name.Kind() != canon.String || named[name.Text()].Exists() {
			return nil, nil, false
		}
		order, named[name.Text()] = append(order, name.Text()), argument
	}
	return order, named, true
}

func stringArray(texts []string) canon.Value {
	values := make([]canon.Value, len(texts))
	for i, text := range texts {
		values[i] = canon.StringOf(text)
	}
	return canon.ArrayOf(values...)
}
