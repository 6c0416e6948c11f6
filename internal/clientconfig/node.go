package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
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

const (
	codexServers = "mcp_servers"
	// The TOML decoder's time grows with the square of the number of keys.
	maxTOMLSize = 256 << 10
)

func parseTOML(text []byte) (node, error) {
	if len(text) > maxTOMLSize {
		return node{}, fmt.Errorf("it is larger than the limit of %d KiB for TOML", maxTOMLSize>>10)
	}
	var document map[string]any
	if err := toml.Unmarshal(text, &document); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decode.Position()
			return node{}, &jsonc.SyntaxError{Line: line, Message: message}
		}
		return node{}, errors.New(message)
	}
	root := fromTOML(document)
	offsets := serverOffsets(text)
	servers := root.get(codexServers).members()
	for i := range servers {
		servers[i].offset = offsets[servers[i].name]
	}
	slices.SortStableFunc(servers, func(a, b node) int { return a.offset - b.offset })
	return root, nil
}

func fromTOML(value any) node {
	switch v := value.(type) {
	case map[string]any:
		n := node{kind: object}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			child := fromTOML(v[name])
			child.name = name
			n.children = append(n.children, child)
		}
		return n
	case []any:
		n := node{kind: array}
		for _, element := range v {
			n.children = append(n.children, fromTOML(element))
		}
		return n
	}
	return node{kind: scalar, text: fmt.Sprint(value)}
}

// serverOffsets finds where each server is first named: in a table's header, a dotted key or an
// inline table.
func serverOffsets(text []byte) map[string]int {
	offsets := map[string]int{}
	var visit func(path []string, expression *unstable.Node) []string
	visit = func(path []string, expression *unstable.Node) []string {
		for keys := expression.Key(); keys.Next() && len(path) < 2; {
			path = append(slices.Clip(path), string(keys.Node().Data))
			if _, seen := offsets[path[len(path)-1]]; !seen && len(path) == 2 && path[0] == codexServers {
				offsets[path[1]] = int(keys.Node().Raw.Offset)
			}
		}
		if len(path) < 2 && expression.Kind == unstable.KeyValue && expression.Value().Kind == unstable.InlineTable {
			for members := expression.Value().Children(); members.Next(); {
				visit(path, members.Node())
			}
		}
		return path
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			visit(table, expression)
		} else {
			table = visit(nil, expression)
		}
	}
	return offsets
}

// lineIndex turns offsets into line numbers.
type lineIndex []int

func indexLines(text []byte) lineIndex {
	starts, at := lineIndex{}, 0
	for line := range bytes.Lines(text) {
		starts = append(starts, at)
		at += len(line)
	}
	return starts
}

func (l lineIndex) line(offset int) int {
	line, _ := slices.BinarySearch(l, offset+1)
	return max(line, 1)
}
