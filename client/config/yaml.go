package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/mcplookout/lookout/internal/jsonc"
)

const (
	maxYAMLSize = 256 << 10
	// These hold once aliases are followed, which can multiply a small file.
	maxYAMLValues = 100_000
	maxYAMLDepth  = 200
)

// parseYAML returns several documents as an array.
func parseYAML(text []byte) (node, error) {
	if len(text) > maxYAMLSize {
		return node{}, fmt.Errorf("it is larger than the limit of %d KiB for YAML", maxYAMLSize>>10)
	}
	c := yamlConverter{starts: []int{0}}
	for line := range bytes.Lines(text) {
		c.starts = append(c.starts, c.starts[len(c.starts)-1]+len(line))
	}
	documents := node{kind: array}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			// The decoder's words may quote a value.
			syntax := &jsonc.SyntaxError{Line: 1, Message: "it is not valid YAML; check the indentation, and quote text that has a colon"}
			_, _ = fmt.Sscanf(err.Error(), "yaml: line %d", &syntax.Line)
			return node{}, syntax
		}
		if root := c.convert(document.Content[0], 0); root.kind != absent {
			documents.children = append(documents.children, root)
		}
	}
	switch {
	case c.values > maxYAMLValues:
		return node{}, fmt.Errorf("it has more than %d values, or is nested more than %d levels deep", maxYAMLValues, maxYAMLDepth)
	case len(documents.children) > 1:
		return documents, nil
	}
	return append(documents.children, node{})[0], nil
}

type yamlConverter struct {
	// starts has the offset of each line.
	starts []int
	values int
}

func (c *yamlConverter) offset(y *yaml.Node) int {
	return c.starts[min(max(y.Line, 1), len(c.starts))-1]
}

func (c *yamlConverter) convert(y *yaml.Node, depth int) node {
	if c.values++; depth > maxYAMLDepth {
		c.values += maxYAMLValues
	}
	n := node{offset: c.offset(y)}
	switch {
	case c.values > maxYAMLValues:
	case y.Kind == yaml.AliasNode:
		return c.convert(y.Alias, depth+1)
	case y.Kind == yaml.SequenceNode:
		n.kind = array
		for _, item := range y.Content {
			n.children = append(n.children, c.convert(item, depth+1))
		}
	case y.Kind == yaml.MappingNode:
		n.kind = object
		var merged []node
		for pair := range slices.Chunk(y.Content, 2) {
			field := c.convert(pair[1], depth+1)
			field.name, field.offset = c.convert(pair[0], depth+1).text, c.offset(pair[0])
			switch {
			case pair[0].ShortTag() != "!!merge":
				n.children = append(n.children, field)
			case field.kind == array:
				for _, source := range slices.Backward(field.children) {
					merged = append(merged, source.fields()...)
				}
			default:
				merged = append(merged, field.fields()...)
			}
		}
		n.children = append(merged, n.children...)
	case y.ShortTag() != "!!null":
		n.kind, n.text, n.isString = scalar, y.Value, y.ShortTag() == "!!str"
	}
	return n
}

var (
	frontMatter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\A(\s*)---[ \t]*(\r?\n.*?\n)---`) })
	yamlKey     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+:`) })
)

// parseFrontMatter reads the YAML between the two lines of dashes that start a Markdown file.
func parseFrontMatter(text []byte) (node, error) {
	match := frontMatter().FindSubmatch(text)
	if match == nil {
		return node{}, nil
	}
	matter := slices.Concat(match[1], []byte("   "), match[2])
	if root, err := parseYAML(matter); err == nil && root.kind == object {
		return root, nil
	}
	// Clients forgive a description that is not YAML, as many are. So all keys but the servers' are blanked.
	keep, done := true, 0
	for line := range bytes.Lines(matter) {
		if key := yamlKey().Find(line); key != nil {
			keep = strings.HasPrefix(strings.ToLower(string(key)), "mcp")
		} else if bytes.IndexAny(line, `"'?{`) == 0 {
			keep = true
		}
		if !keep {
			copy(matter[done:], bytes.Repeat([]byte(" "), len(bytes.TrimRight(line, "\r\n"))))
		}
		done += len(line)
	}
	root, err := parseYAML(matter)
	if root.kind != object && !serversKey().Match(match[2]) {
		return node{}, nil
	}
	return root, err
}
