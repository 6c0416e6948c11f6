package config

import (
	"github.com/tailscale/hujson"

	"github.com/mcplookout/lookout/internal/jsonc"
)

// node is a JSON or TOML value. Names are matched exactly, as the clients match them, which
// encoding/json would not do. The zero node stands for null and for what is absent.
type node struct {
	kind nodeKind
	// text is a string's value, or a number or boolean as written.
	text string
	// name and offset are set on an object's members; offset is where the name stands.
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

// get follows member names. Of a repeated name the last counts.
func (n node) get(path ...string) node {
	for _, name := range path {
		var found node
		for _, child := range n.members() {
			if child.name == name {
				found = child
			}
		}
		n = found
	}
	return n
}

// first returns the first of the named members that has a value.
func (n node) first(names ...string) node {
	for _, name := range names {
		if child := n.get(name); child.text != "" || len(child.children) > 0 {
			return child
		}
	}
	return node{}
}

func (n node) members() []node {
	if n.kind != object {
		return nil
	}
	return n.children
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
		for i, member := range v.Members {
			n.children[i] = fromJSON(member.Value)
			n.children[i].name, n.children[i].offset = jsonc.Name(member), member.Name.StartOffset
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
			return node{kind: scalar, text: v.String()}
		}
	}
	return node{}
}
