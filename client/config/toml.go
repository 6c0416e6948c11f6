package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/mcplookout/lookout/internal/jsonc"
)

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
	// The decoder keeps the line ends of a multi-line string, which differ from one checkout to the next.
	if err := toml.Unmarshal(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), &document); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		// What the decoder quotes may be a secret.
		message, _, _ = strings.Cut(message, `"`)
		message, _, _ = strings.Cut(message, ": strconv")
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decode.Position()
			return node{}, &jsonc.SyntaxError{Line: line, Message: message}
		}
		return node{}, errors.New(message)
	}
	root := fromTOML(document)
	offsets := serverOffsets(text)
	servers := root.get(codexServers).fields()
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
	_, isString := value.(string)
	return node{kind: scalar, text: fmt.Sprint(value), isString: isString}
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
			for fields := expression.Value().Children(); fields.Next(); {
				visit(path, fields.Node())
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
