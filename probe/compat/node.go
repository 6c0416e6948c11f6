package compat

import (
	"iter"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
)

// node is a place where a schema should stand.
type node struct {
	canon.Value
	parent *node
	// keyword leads from the parent, and for a root is its whole path.
	keyword string
	// A keyword that holds several schemas has each under a name, or at an index.
	name  string
	index int
}

// The indexes of nodes that are not in an array.
const (
	alone = -1
	named = -2
)

func rootOf(schema canon.Value, path string) *node {
	return &node{Value: schema, keyword: path, index: alone}
}

func (n *node) path() string {
	if n.parent == nil {
		return n.keyword
	}
	switch path := canon.JoinPath(n.parent.path(), n.keyword); n.index {
	case alone:
		return path
	case named:
		return canon.KeyPath(path, n.name)
	default:
		return canon.IndexPath(path, n.index)
	}
}

// at gives the path of one of the node's keywords, or its own for "".
func (n *node) at(keyword string) func() string {
	return func() string { return canon.JoinPath(n.path(), keyword) }
}

// reachedBy reports whether only these keywords lead to the node.
func (n *node) reachedBy(keywords ...string) bool {
	for ; n.parent != nil; n = n.parent {
		if !slices.Contains(keywords, n.keyword) {
			return false
		}
	}
	return true
}

// top is the ancestor, or the node itself, that stands directly under the root. That of the root is the root.
func (n *node) top() *node {
	for n.parent != nil && n.parent.parent != nil {
		n = n.parent
	}
	return n
}

// children yields the schemas that one of the node's keywords holds.
func (n *node) children(f canon.Field) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		switch f.Key {
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			for _, entry := range f.Value.Fields() {
				isNames := f.Key == "dependencies" && entry.Value.Kind() == canon.Array
				if !isNames && !yield(&node{entry.Value, n, f.Key, entry.Key, named}) {
					return
				}
			}
		case "allOf", "anyOf", "oneOf", "prefixItems", "items":
			if f.Key == "items" && f.Value.Kind() == canon.Object {
				yield(&node{f.Value, n, f.Key, "", alone})
				return
			}
			for i, item := range f.Value.Items() {
				if !yield(&node{item, n, f.Key, "", i}) {
					return
				}
			}
		case "additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems",
			"propertyNames", "contains", "contentSchema", "not", "if", "then", "else":
			if f.Value.Kind() == canon.Object {
				yield(&node{f.Value, n, f.Key, "", alone})
			}
		}
	}
}

// walk visits the node and all below it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, f := range n.Fields() {
		for child := range n.children(f) {
			child.walk(visit)
		}
	}
}

func (n *node) isSchema() bool { return n.Kind() == canon.Object || n.Kind() == canon.Bool }

func (n *node) hasAny(keywords ...string) bool {
	return slices.ContainsFunc(n.Fields(), func(f canon.Field) bool { return slices.Contains(keywords, f.Key) })
}

// typeNames gives the value of "type" as a list.
func (n *node) typeNames() []canon.Value {
	if types := n.Get("type"); types.Kind() != canon.Array {
		return []canon.Value{types}
	}
	return n.Get("type").Items()
}

func isTypeName(v canon.Value) bool {
	return slices.Contains([]string{"string", "number", "integer", "boolean", "object", "array", "null"}, v.Text())
}

func isCombinator(keyword string) bool {
	return keyword == "anyOf" || keyword == "oneOf" || keyword == "allOf"
}
