package compat

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/internal/canon"
)

// dialects is a set of them.
type dialects uint8

const (
	draft07 dialects = 1 << iota
	draft2020
	anyDialect = draft07 | draft2020
)

// metaRows are the two meta-schemas, keyword by keyword, so that a fault has a path and words of ours.
// A test holds them against the published ones. The library that ships those takes 10 ms to
// start, in every command.
var metaRows = [...]struct {
	in       dialects
	keywords string
	// depth is how many levels of arrays and objects the schema looks into.
	depth        int
	schema, want string
}{
	{anyDialect, "type", 1, `{"anyOf":[` + typeName + `,{"type":"array","items":` + typeName + `,"minItems":1,"uniqueItems":true}]}`,
		"string, number, integer, boolean, object, array or null, or a list of different ones"},
	{anyDialect, "required", 1, nameList, "a list of different names, beside the object's properties"},
	{anyDialect, "$ref $schema $comment title description format pattern contentEncoding contentMediaType", 0, `{"type":"string"}`, "a string"},
	{anyDialect, "maximum minimum exclusiveMaximum exclusiveMinimum", 0, `{"type":"number"}`, "a number"},
	{anyDialect, "multipleOf", 0, `{"type":"number","exclusiveMinimum":0}`, "a number above 0"},
	{anyDialect, "maxLength minLength maxItems minItems maxProperties minProperties", 0, countSchema, "a whole number from 0 up"},
	{anyDialect, "uniqueItems readOnly writeOnly", 0, `{"type":"boolean"}`, "a boolean"},
	{anyDialect, "enum examples", 0, `{"type":"array"}`, "an array"},
	{anyDialect, "additionalProperties propertyNames contains not if then else", 0, subschema, "a schema"},
	{anyDialect, "allOf anyOf oneOf", 0, schemaList, "a list of one or more schemas"},
	{anyDialect, "properties patternProperties definitions", 0, `{"type":"object"}`, "an object"},
	{anyDialect, "dependencies", 2, `{"type":"object","additionalProperties":{"if":{"type":"array"},"then":` + nameList + `}}`, "an object of schemas or lists of different names"},

	{draft07, "$id", 0, `{"type":"string"}`, "a string"},
	{draft07, "items", 0, `{"anyOf":[` + subschema + `,` + schemaList + `]}`, "a schema"},
	{draft07, "additionalItems", 0, subschema, "a schema"},

	{draft2020, "$id", 0, `{"type":"string","pattern":"^[^#]*#?$"}`, "an address without a fragment"},
	{draft2020, "items", 0, subschema, "one schema; for a tuple, put the list in prefixItems and keep a schema in items"},
	{draft2020, "unevaluatedItems unevaluatedProperties contentSchema", 0, subschema, "a schema"},
	{draft2020, "prefixItems", 0, schemaList, "a list of one or more schemas"},
	{draft2020, "$defs dependentSchemas", 0, `{"type":"object"}`, "an object"},
	{draft2020, "dependentRequired", 2, `{"type":"object","additionalProperties":` + nameList + `}`, "an object of lists of different names"},
	{draft2020, "maxContains minContains", 0, countSchema, "a whole number from 0 up"},
	{draft2020, "deprecated", 0, `{"type":"boolean"}`, "a boolean"},
	{draft2020, "$dynamicRef $recursiveRef", 0, `{"type":"string"}`, "a string"},
	{draft2020, "$anchor $dynamicAnchor $recursiveAnchor", 0, `{"type":"string","pattern":"^[A-Za-z_][-A-Za-z0-9._]*$"}`, "a plain name"},
	{draft2020, "$vocabulary", 1, `{"type":"object","additionalProperties":{"type":"boolean"}}`, "an object of booleans"},
}

const (
	typeName    = `{"enum":["string","number","integer","boolean","object","array","null"]}`
	nameList    = `{"type":"array","items":{"type":"string"},"uniqueItems":true}`
	countSchema = `{"type":"integer","minimum":0}`
	subschema   = `{"type":["object","boolean"]}`
	schemaList  = `{"type":"array","minItems":1}`
)

type constraint struct {
	in     dialects
	depth  int
	schema *jsonschema.Resolved
	want   string
}

var constraints = sync.OnceValue(func() map[string][]*constraint {
	byKeyword := map[string][]*constraint{}
	for _, row := range metaRows {
		var schema jsonschema.Schema
		if err := json.Unmarshal([]byte(row.schema), &schema); err != nil {
			panic(err) // the rows are constants
		}
		resolved, err := schema.Resolve(nil)
		if err != nil {
			panic(err)
		}
		c := &constraint{row.in, row.depth, resolved, row.want}
		for keyword := range strings.FieldsSeq(row.keywords) {
			byKeyword[keyword] = append(byKeyword[keyword], c)
		}
	}
	return byKeyword
})

type verdictKey struct {
	*constraint
	value string
}

// meets remembers its verdicts on short values, such as "string", which most are.
func (s *scanner) meets(c *constraint, v canon.Value) bool {
	const short, mostRemembered = 32, 4096
	key := verdictKey{c, v.Raw()}
	valid, known := s.valid[key]
	if !known {
		valid = c.schema.Validate(instance(v, c.depth)) == nil
		if len(key.value) <= short && len(s.valid) < mostRemembered {
			s.valid[verdictKey{c, strings.Clone(key.value)}] = valid
		}
	}
	return valid
}

// instance gives a value as the library takes it. Below depth, only whether an array is empty is kept.
func instance(v canon.Value, depth int) any {
	switch v.Kind() {
	case canon.Bool:
		return v.True()
	case canon.Number:
		number, _ := v.Float()
		return number
	case canon.String:
		return v.Text()
	case canon.Array:
		if depth == 0 {
			return make([]any, min(len(v.Items()), 1))
		}
		items := make([]any, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = instance(item, depth-1)
		}
		return items
	case canon.Object:
		fields := map[string]any{}
		for i := 0; depth > 0 && i < len(v.Fields()); i++ {
			fields[v.Fields()[i].Key] = instance(v.Fields()[i].Value, depth-1)
		}
		return fields
	default:
		return nil
	}
}

// metaFault is a keyword, or for "" a whole node, that some meta-schemas refuse.
type metaFault struct {
	*node
	keyword string
	in      dialects
	problem string
}

// validate appends the faults of a node and of all below it.
func (s *scanner) validate(faults []metaFault, n *node, in dialects) []metaFault {
	if !n.isSchema() {
		return append(faults, metaFault{n, "", in, "is " + n.Kind().String() + ", not a schema"})
	}
	for _, f := range n.Fields() {
		fault, sound := metaFault{node: n, keyword: f.Key}, dialects(0)
		for _, c := range constraints()[f.Key] {
			if c.in&in == 0 || s.meets(c, f.Value) {
				sound |= c.in & in
			} else if fault.in |= c.in & in; fault.problem == "" {
				fault.problem = "is not " + c.want
			}
		}
		if fault.in != 0 {
			faults = append(faults, fault)
		}
		for child := range n.children(f) {
			if sound == 0 || len(faults) >= maxFaultsOfSchema {
				break
			}
			faults = s.validate(faults, child, sound)
		}
	}
	return faults
}
