package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mcplookout/lookout/internal/jsonc"
)

// node is a JSON, TOML or YAML value. Names are matched exactly, as the clients match them, which
// encoding/json would not do. The zero node stands for null and for what is absent.
type node struct {
	kind nodeKind
	// text is a string's value, or a number or boolean as written.
	text     string
	isString bool
	// name and offset are set on an object's fields; offset is where the name stands.
	name     string
	offset   int
	children []node
}

type nodeKind int

const (
	absent nodeKind = iota
	scalar
	array
	object
)

// get follows field names. Of a repeated name the last counts.
func (n node) get(path ...string) node {
	for _, name := range path {
		var found node
		for _, child := range n.fields() {
			if child.name == name {
				found = child
			}
		}
		n = found
	}
	return n
}

// first returns the first of the fields at these dotted paths that has a value.
func (n node) first(names ...string) node {
	for _, name := range names {
		if child := n.at(name); child.text != "" || len(child.children) > 0 {
			return child
		}
	}
	return node{}
}

func (n node) fields() []node {
	if n.kind != object {
		return nil
	}
	return n.children
}

// at follows a dotted path. Editors' settings may write it, or its end, as one name.
func (n node) at(path string) node {
	name, rest, nested := strings.Cut(path, ".")
	if found := n.get(path); !nested || found.kind != absent {
		return found
	}
	return n.get(name).at(rest)
}

// is reports whether n is that boolean.
func (n node) is(value bool) bool { return !n.isString && n.text == strconv.FormatBool(value) }

// byName returns an object's fields in the order of their names, each name once.
func (n node) byName() []node {
	last := map[string]node{}
	for _, field := range n.fields() {
		last[field.name] = field
	}
	return slices.SortedFunc(maps.Values(last), func(a, b node) int { return strings.Compare(a.name, b.name) })
}

// over returns n with the fields that only weaker has, at any depth.
func (n node) over(weaker node) node {
	if n.kind != object || weaker.kind != object {
		return n
	}
	below := map[string]node{}
	for _, field := range weaker.children {
		below[field.name] = field
	}
	fields := slices.Clone(weaker.children)
	for _, field := range n.byName() {
		fields = append(fields, field.over(below[field.name]))
	}
	n.children = fields
	n.children = n.byName()
	return n
}

func (n node) size() int {
	size := 1 + len(n.name) + len(n.text)
	for _, child := range n.children {
		size += child.size()
	}
	return size
}

func parseJSON(text []byte) (node, error) {
	root, err := jsonc.Parse(text)
	return fromJSON(root), err
}

func fromJSON(value hujson.Value) node {
	switch v := value.Value.(type) {
	case *hujson.Object:
		n := node{kind: object, children: make([]node, len(v.Members))}
		for i, field := range v.Members {
			n.children[i] = fromJSON(field.Value)
			n.children[i].name, n.children[i].offset = jsonc.Name(field), field.Name.StartOffset
		}
		return n
	case *hujson.Array:
		n := node{kind: array, children: make([]node, len(v.Elements))}
		for i, element := range v.Elements {
			n.children[i] = fromJSON(element)
		}
		return n
	case hujson.Literal:
		if v.Kind() != 'n' {
			return node{kind: scalar, text: v.String(), isString: v.Kind() == '"'}
		}
	}
	return node{}
}
