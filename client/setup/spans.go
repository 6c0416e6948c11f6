package setup

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/mcplookout/lookout/internal/jsonc"
)

// span is a range of a config's text.
type span struct{ start, end int }

// field is where a JSON or TOML value and its key stand. An array's items have no key, and a table
// with a header has no value.
type field struct {
	name, text string
	key, value span
	children   []*field
}

// get is nil for a field that is absent. Of a repeated name the last counts.
func (f *field) get(names ...string) *field {
	for _, name := range names {
		if f == nil {
			break
		}
		var found *field
		for _, child := range f.children {
			if child.name == name {
				found = child
			}
		}
		f = found
	}
	return f
}

// named returns the objects and tables of a name, at any depth.
func (f *field) named(name string) (found []*field) {
	for _, child := range f.children {
		if child.name == name && len(child.children) > 0 {
			found = append(found, child)
		}
		found = append(found, child.named(name)...)
	}
	return found
}

// first returns the first of these fields that is there.
func (f *field) first(names ...string) *field {
	for _, name := range names {
		if child := f.get(name); child != nil {
			return child
		}
	}
	return nil
}

func jsonFields(value hujson.Value) *field {
	f := &field{value: span{value.StartOffset, value.EndOffset}}
	switch v := value.Value.(type) {
	case *hujson.Object:
		for _, field := range v.Members {
			child := jsonFields(field.Value)
			child.name, child.key = jsonc.Name(field), span{field.Name.StartOffset, field.Name.EndOffset}
			f.children = append(f.children, child)
		}
	case *hujson.Array:
		for _, item := range v.Elements {
			f.children = append(f.children, jsonFields(item))
		}
	case hujson.Literal:
		f.text = v.String()
	}
	return f
}

// tomlFields is for a text that has been parsed before.
func tomlFields(text string) *field {
	root := &field{}
	var parser unstable.Parser
	table := root
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			table.addTOML(text, expression)
		} else {
			table = root.descend(expression)
		}
	}
	return root
}

func rangeOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

func (f *field) descend(expression *unstable.Node) *field {
	for keys := expression.Key(); keys.Next(); {
		child := f.get(string(keys.Node().Data))
		if child == nil {
			child = &field{name: string(keys.Node().Data), key: rangeOf(keys.Node())}
			f.children = append(f.children, child)
		}
		f = child
	}
	return f
}

func (f *field) addTOML(text string, pair *unstable.Node) *field {
	f = f.descend(pair)
	f.readTOML(text, pair.Value(), f.key.end)
	return f
}

// readTOML finds the brackets of an array or inline table that starts after from, for which the parser has no range.
func (f *field) readTOML(text string, value *unstable.Node, from int) {
	skip := func(at int) int {
		for at < len(text) && strings.ContainsRune(" \t\r\n=,#", rune(text[at])) {
			if text[at] == '#' {
				comment, _, _ := strings.Cut(text[at:], "\n")
				at += len(comment) - 1
			}
			at++
		}
		return at
	}
	switch f.value.start = skip(from); value.Kind {
	case unstable.String:
		f.text, f.value = string(value.Data), rangeOf(value)
	case unstable.Array, unstable.InlineTable:
		end := f.value.start + 1
		for items := value.Children(); items.Next(); {
			if value.Kind == unstable.InlineTable {
				end = f.addTOML(text, items.Node()).value.end
				continue
			}
			item := &field{}
			item.readTOML(text, items.Node(), end)
			f.children, end = append(f.children, item), item.value.end
		}
		f.value.end = min(skip(end)+1, len(text))
	default:
		f.value.end = f.value.start + len(value.Data)
	}
}

// splices are changes to ranges of one text that do not overlap.
type splices []splice

type splice struct {
	span
	with string
}

func (s *splices) put(at span, with string) { *s = append(*s, splice{at, with}) }

func (s splices) apply(text string) string {
	slices.SortStableFunc(s, func(a, b splice) int { return a.start - b.start })
	var b strings.Builder
	done := 0
	for _, change := range s {
		b.WriteString(text[done:max(change.start, done)] + change.with)
		done = max(change.end, done)
	}
	return b.String() + text[done:]
}
