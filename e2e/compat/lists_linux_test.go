package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func decode(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	testbed.Check(decoder.Decode(&value))
	return value
}

func clone[T any](value T) T { return decode(string(testbed.Must(json.Marshal(value)))).(T) }

func cases(t *testing.T, path string) (servers []*server) {
	for line := range strings.Lines(string(testbed.Must(os.ReadFile(path)))) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		words := strings.SplitN(line, " ", 4)
		a, b := object{"name": "a", "inputSchema": object{"type": "object"}}, object{"name": "b", "inputSchema": object{"type": "object"}}
		s := &server{about: line, rule: words[0], era: era(words[1]), tools: []any{a, b}}
		switch value := decode(words[3]); words[2] {
		case "handshake":
			s.handshake = value.(object)
		case "result":
			s.result = value.(object)
		case "names":
			a["name"], b["name"] = value.([]any)[0], value.([]any)[1]
		case "tool":
			set(b, value.(object))
		case "input", "output":
			b[words[2]+"Schema"] = set(object{"type": "object"}, value.(object))
		case "parameter":
			b["inputSchema"] = object{"type": "object", "properties": object{"p": value}}
		default:
			t.Fatalf("no such place: %s", line)
		}
		servers = append(servers, s)
	}
	return servers
}

func realLists(t *testing.T) (servers []*server) {
	for _, path := range testbed.Must(filepath.Glob(filepath.Join(testbed.Data(t, "tools/lists"), "*.json"))) {
		tools := decode(string(testbed.Must(os.ReadFile(path)))).(object)["tools"].([]any)
		servers = append(servers, &server{about: filepath.Base(path), era: legacy, tools: tools})
	}
	return servers
}

// What mutations draw from. They know nothing of the rules, and many are harmless.
const (
	oddValues = `[null, true, false, 0, -1, 1.5, 7, "", "x", "true", "string", "object", [], {}, ["x"], ["x","x"], [1], [null], [{}], {"x":1}, {"x":{}}, {"type":"string"}, "(absent)"]`
	keywords  = `type properties required items enum const description title default examples format pattern minimum exclusiveMinimum multipleOf
		minLength minItems maxItems uniqueItems additionalProperties patternProperties propertyNames dependencies dependentRequired prefixItems
		contains anyOf oneOf allOf not if $ref $defs definitions $schema $id $anchor $comment id nullable deprecated readOnly x-mcp-header x-other`
	schemaEdits = `[{"type":"str"}, {"type":["string","null"]}, {"type":"array","items":"(absent)"}, {"required":true}, {"$ref":"#/$defs/Gone"},
		{"$ref":"#/properties"}, {"$ref":"#"}, {"$ref":"other.json#/a"}, {"$ref":"#/$defs/A","$defs":{"A":{"type":"int"}}}, {"$ref":"#/$defs/A","$defs":{"A":{"enum":5}}},
		{"$schema":"http://json-schema.org/draft-07/schema#"}, {"$schema":"https://json-schema.org/draft/2020-12/schema"}, {"$schema":"(absent)"},
		{"anyOf":[{"required":["a"]},{"properties":{"b":{"type":"str"}}}]}, {"oneOf":[{"properties":{"b":{"type":"string"}}}]}, {"allOf":[{"properties":{"a b":{}}}]},
		{"x-mcp-header":"Region"}, {"if":{"type":"str"},"then":{"minimum":1}}, {"patternProperties":{"^x-(":{"type":"string"}}}, {"items":[{"type":"string"}]}]`
	patternPieces = `a a . ^ $ * + ? | ( ) (?: (?= (?<! (?<n> (?P<n> (?i) [ ] [^ [a-z] [z-a] [\w-.] - { } {2} {2,} {,2} \d \w \b \- \_ \/ \. \1 \A \Z \p{L} \p{Han} \u00e9 \x4 é`
	toolFields    = `name title description inputSchema outputSchema annotations annotations.title annotations.readOnlyHint icons icons[src icons[sizes icons[theme
		execution execution.taskSupport _meta other`
	resultFields    = `nextCursor _meta ttlMs cacheScope resultType other`
	handshakeFields = `instructions capabilities capabilities.tools capabilities.prompts capabilities.logging capabilities.experimental serverInfo serverInfo.version serverInfo.title`
)

type mutator struct{ *rand.Rand }

func pick[T any](m mutator, from []T) T { return from[m.IntN(len(from))] }

func (m mutator) word(from string) string { return pick(m, strings.Fields(from)) }
func (m mutator) value(from string) any   { return pick(m, decode(from).([]any)) }

// mutations gives n lists, each a few tools of a real one with up to three changes.
func mutations(t *testing.T, seed uint64, n int) (servers []*server) {
	m := mutator{rand.New(rand.NewPCG(seed, 0))}
	sources := slices.DeleteFunc(realLists(t), func(s *server) bool { return len(s.tools) == 0 })
	for range n {
		source := pick(m, sources)
		start := m.IntN(max(len(source.tools)-2, 1))
		s := &server{era: pick(m, []era{legacy, legacy, both}), tools: clone(source.tools[start:min(start+3, len(source.tools))])}
		s.about = fmt.Sprintf("%s from tool %d, %s", source.about, start, s.era)
		for range 1 + m.IntN(3) {
			s.about += "; " + m.mutate(s)
		}
		servers = append(servers, s)
	}
	return servers
}

func (m mutator) mutate(s *server) (what string) {
	index := m.IntN(len(s.tools))
	tool := s.tools[index].(object)
	edit := func(place string, target, fields object) string {
		what := fmt.Sprintf("%s %s", place, testbed.Must(json.Marshal(fields)))
		set(target, fields)
		return what
	}
	schemaOf := func(key string) (string, object) {
		if _, ok := tool[key].(object); !ok {
			tool[key] = object{"type": "object", "properties": object{"p": object{"type": "string"}}}
			if input, ok := tool["inputSchema"].(object); ok {
				tool[key] = clone(input)
			}
		}
		all := subschemas(fmt.Sprintf("%d.%s", index, key), tool[key].(object), map[string]object{})
		path := pick(m, slices.Sorted(maps.Keys(all)))
		return path, all[path]
	}
	switch key, kind := m.word("inputSchema inputSchema outputSchema"), m.IntN(20); {
	case kind < 8:
		path, schema := schemaOf(key)
		return edit(path, schema, object{m.word(keywords): m.value(oddValues)})
	case kind < 12:
		path, schema := schemaOf(key)
		return edit(path, schema, m.value(schemaEdits).(object))
	case kind < 14:
		path, schema := schemaOf("outputSchema")
		return edit(path, schema, object{"pattern": m.word(patternPieces) + m.word(patternPieces) + m.word(patternPieces)})
	case kind < 15:
		path, schema := schemaOf(key)
		return edit(path, schema, object{"properties": object{m.word("a[] $top é a.b a-b " + strings.Repeat("p", 64) + " " + strings.Repeat("p", 65)): object{}}})
	case kind < 16:
		other, _ := pick(m, s.tools).(object)["name"].(string)
		return edit(fmt.Sprint(index), tool, object{"name": pick(m, []string{other, strings.ReplaceAll(other, "_", "."), other + " é", strings.Repeat("n", 140)})})
	case kind < 18:
		return edit(fmt.Sprint(index), tool, nested(m.word(toolFields), m.value(oddValues), object{"src": "data:,"}))
	case kind < 19:
		field, value := m.word(resultFields), m.value(oddValues)
		if field == "nextCursor" {
			value = m.value(`[null, false, ""]`) // any other cursor would ask for the same page for ever
		}
		s.result = object{field: value}
		return edit("result", object{}, s.result)
	default:
		field := m.word(handshakeFields)
		s.handshake = nested(field, m.value(oddValues), object{"tools": object{}, "name": "tides", "version": "1"})
		return edit("handshake", object{}, s.handshake)
	}
}

// nested spells out a.b, or a[b for an array of one object. The inner object starts as base.
func nested(path string, value any, base object) object {
	if outer, inner, found := strings.Cut(path, "."); found {
		return object{outer: set(base, object{inner: value})}
	}
	if outer, inner, found := strings.Cut(path, "["); found {
		return object{outer: []any{set(base, object{inner: value})}}
	}
	return object{path: value}
}

func subschemas(path string, schema object, all map[string]object) map[string]object {
	all[path] = schema
	for key, value := range schema {
		switch value := value.(type) {
		case object:
			if key == "items" || key == "additionalProperties" {
				subschemas(path+"."+key, value, all)
			}
			for name, child := range value {
				if child, ok := child.(object); ok && (key == "properties" || key == "$defs") {
					subschemas(path+"."+key+"."+name, child, all)
				}
			}
		case []any:
			for i, child := range value {
				if child, ok := child.(object); ok && strings.HasSuffix(key, "Of") {
					subschemas(fmt.Sprintf("%s.%s.%d", path, key, i), child, all)
				}
			}
		}
	}
	return all
}
