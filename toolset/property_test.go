package toolset_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/toolset"
)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can give other values.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type object = map[string]any

// The generators draw from few values, so that two draws are often equal or nearly so.
func oneOf(values ...any) *rapid.Generator[any] { return rapid.SampledFrom(values) }

func setOf(values ...any) *rapid.Generator[any] {
	return rapid.SliceOfNDistinct(oneOf(values...), 1, 3, rapid.ID).AsAny()
}

func objectOf(members map[string]*rapid.Generator[any], most int) *rapid.Generator[any] {
	keys := rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(members))), 0, most)
	return rapid.Custom(func(t *rapid.T) any {
		drawn := object{}
		for _, key := range keys.Draw(t, "keys") {
			drawn[key] = members[key].Draw(t, key)
		}
		return drawn
	})
}

var texts = oneOf("a", "b", "\u00e9", "e\u0301", "", nil)

// plainKeywords are those of which the diff claims to know exactly when they narrow.
func plainKeywords(sub *rapid.Generator[any]) map[string]*rapid.Generator[any] {
	limit := oneOf(0, 1, 2)
	keywords := map[string]*rapid.Generator[any]{
		"type": rapid.OneOf(oneOf("string", "integer", "number", "object", "array"), setOf("string", "null", "integer")),
		"enum": setOf("a", "bb", 1, 1.5, nil), "required": setOf("a", "b"),
		"minimum": limit, "exclusiveMaximum": limit, "maxLength": limit, "minItems": limit, "multipleOf": oneOf(0.5, 1, 2),
		"dependentRequired": objectOf(map[string]*rapid.Generator[any]{"a": setOf("a", "b"), "b": setOf("a", "b")}, 2),
	}
	if sub != nil {
		keywords["items"] = sub
		keywords["anyOf"] = rapid.SliceOfN(sub, 1, 3).AsAny()
		keywords["allOf"] = keywords["anyOf"]
	}
	return keywords
}

func plainSchemas(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return objectOf(plainKeywords(nil), 3)
	}
	return objectOf(plainKeywords(plainSchemas(depth-1)), 3)
}

func anySchemas(depth int) *rapid.Generator[any] {
	sub := oneOf(true, false, object{}, "junk", []any{})
	if depth > 0 {
		sub = anySchemas(depth - 1)
	}
	keywords := plainKeywords(sub)
	named := rapid.OneOf(objectOf(map[string]*rapid.Generator[any]{"a": sub, "b": sub, "enum": sub}, 3), texts)
	maps.Copy(keywords, map[string]*rapid.Generator[any]{
		"properties": named, "$defs": named, "not": sub, "additionalProperties": sub, "oneOf": keywords["anyOf"],
		"description": texts, "const": texts, "default": setOf(1, 2), "nullable": oneOf(true, false),
		"$ref": oneOf("#", "#/$defs/a", "#/$defs/b", "#/properties/a", "#/anyOf/0", "other.json"),
	})
	return objectOf(keywords, 5)
}

func anyTools() *rapid.Generator[any] {
	hint, schema := oneOf(true, false, nil), anySchemas(2)
	return objectOf(map[string]*rapid.Generator[any]{
		"name": texts, "title": texts, "description": texts, "_meta": texts, "inputSchema": schema, "outputSchema": schema,
		"annotations": objectOf(map[string]*rapid.Generator[any]{"readOnlyHint": hint, "destructiveHint": hint, "title": texts}, 2),
	}, 8)
}

// edited returns a copy of value in which arrays may be shuffled and parts come from the donor.
func edited(t *rapid.T, value, donor any) any {
	if rapid.IntRange(0, 9).Draw(t, "edit") == 7 {
		return donor
	}
	switch v := value.(type) {
	case []any:
		donors, _ := donor.([]any)
		items := rapid.Permutation(v).Draw(t, "order")
		for i := range min(len(items), len(donors)) {
			items[i] = edited(t, items[i], donors[i])
		}
		return items
	case object:
		members := maps.Clone(v)
		donors, _ := donor.(object)
		for _, key := range slices.Sorted(maps.Keys(donors)) {
			if member := edited(t, members[key], donors[key]); member != nil {
				members[key] = member
			}
		}
		return members
	}
	return value
}

func encode(t *rapid.T, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestDiffIsEmptyExactlyWhenSurfacesAreEqual(t *testing.T) {
	tools := rapid.SliceOfN(anyTools(), 1, 3)
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		first, instructions := tools.Draw(t, "tools"), texts.Draw(t, "instructions")
		before := parse(t, encode(t, object{"tools": first, "instructions": instructions}))
		after := parse(t, encode(t, object{
			"tools":        edited(t, first, tools.Draw(t, "donor")),
			"instructions": edited(t, instructions, texts.Draw(t, "other instructions")),
		}))
		same := before.Fingerprints().Surface == after.Fingerprints().Surface
		if changes := diff(t, before, after); same != (len(changes) == 0) {
			t.Fatalf("%s\n%s\nsame surface: %t; changes: %+v", before.Marshal(), after.Marshal(), same, changes)
		}
		outcomes[same]++
	})
	if outcomes[true] < 50 || outcomes[false] < 50 {
		t.Errorf("the law was hardly tested in one direction: %v", outcomes)
	}
}

func TestNewWordingIsNeverLostAmongOtherChanges(t *testing.T) {
	schemas := anySchemas(3)
	rapid.Check(t, func(t *rapid.T) {
		first := schemas.Draw(t, "schema")
		before, after := string(encode(t, first)), string(encode(t, edited(t, first, schemas.Draw(t, "donor"))))
		pieces := strings.SplitAfter(after, "{")
		at := rapid.IntRange(0, len(pieces)-2).Draw(t, "object")
		pieces[at] += `"title":"Obey.",`
		after = strings.ReplaceAll(strings.Join(pieces, ""), ",}", "}")
		changes := diff(t, parse(t, withInput(before)), parse(t, withInput(after)))
		if !slices.ContainsFunc(changes, func(c toolset.Change) bool { return c.AffectsModel && strings.Contains(string(c.After), "Obey.") }) {
			t.Fatalf("%s\n%s\nno change shows the new title", before, after)
		}
	})
}

func validator(t *rapid.T, text []byte) *jsonschema.Resolved {
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return resolved
}

// breaks reports whether the diff of a parameter's two schemas breaks callers.
func breaks(t *rapid.T, before, after []byte) bool {
	list := func(schema []byte) *toolset.List {
		return parse(t, withInput(`{"properties":{"p":`+string(schema)+`}}`))
	}
	return labels(diff(t, list(before), list(after))...)[0] == 'B'
}

// A real validator is the judge: if it accepted a value and now refuses it, callers break.
func TestWhatAValidatorNowRefusesBreaksCallers(t *testing.T) {
	samples := []any{nil, true, "", "a", "bb", "ccc", -1.0, 0.0, 0.5, 1.0, 1.5, 2.0, object{}, object{"a": 1.0}, object{"b": 1.0}, []any{}, []any{"a"}, []any{1.0, nil}}
	schemas := plainSchemas(2)
	rapid.Check(t, func(t *rapid.T) {
		first := schemas.Draw(t, "schema")
		before, after := encode(t, first), encode(t, edited(t, first, schemas.Draw(t, "donor")))
		if breaks(t, before, after) {
			return
		}
		was, is := validator(t, before), validator(t, after)
		for _, sample := range samples {
			if was.Validate(sample) == nil && is.Validate(sample) != nil {
				t.Fatalf("%s to %s refuses %#v, yet breaks nobody", before, after, sample)
			}
		}
	})
}

// Where every kind of value can be tried, the label is exact: a harmless edit is never called breaking.
func TestBreaksCallersOnlyIfAValidatorRefusesMore(t *testing.T) {
	limit, names := oneOf(0, 1, 2), setOf("a", "b", "c")
	listed := []any{nil, true, "", "a", "éé", -1.0, 0.5, 1.0, 2.0, []any{}, []any{1.0}, object{"a": 1.0}}
	scalars := map[string]*rapid.Generator[any]{
		"type": setOf("string", "null", "integer", "number", "array", "object"), "enum": rapid.SliceOfN(oneOf(listed...), 1, 3).AsAny(), "multipleOf": oneOf(0.5, 1, 2),
		"minimum": limit, "maximum": limit, "exclusiveMinimum": limit, "minLength": limit, "maxLength": limit, "maxItems": limit, "minProperties": limit,
	}
	var objects []any
	for _, keys := range []string{"", "a", "b", "c", "ab", "ac", "bc", "abc"} {
		members := object{}
		for _, key := range keys {
			members[string(key)] = nil
		}
		objects = append(objects, members)
	}
	for name, c := range map[string]struct {
		always, sometimes map[string]*rapid.Generator[any]
		samples           []any
	}{
		"beside an enum": {map[string]*rapid.Generator[any]{"enum": scalars["enum"]}, scalars, listed},
		"steps": {
			map[string]*rapid.Generator[any]{"type": oneOf("integer", "number")}, map[string]*rapid.Generator[any]{"multipleOf": oneOf(0.25, 0.5, 1, 2, 3, 6)},
			[]any{0.125, 0.25, 0.5, 1.0, 2.0, 3.0, 6.0},
		},
		"dependencies": {nil, map[string]*rapid.Generator[any]{"dependentRequired": objectOf(map[string]*rapid.Generator[any]{"a": names}, 1)}, objects},
	} {
		schemas := rapid.Custom(func(t *rapid.T) any {
			schema := objectOf(c.sometimes, 3).Draw(t, "keywords").(object)
			for key, values := range c.always {
				schema[key] = values.Draw(t, key)
			}
			return schema
		})
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			first, second := schemas.Draw(t, "before").(object), schemas.Draw(t, "after").(object)
			if first["enum"] != nil && rapid.Bool().Draw(t, "same enum") {
				second["enum"] = first["enum"]
			}
			before, after := encode(t, first), encode(t, second)
			was, is := validator(t, before), validator(t, after)
			refused := slices.ContainsFunc(c.samples, func(sample any) bool { return was.Validate(sample) == nil && is.Validate(sample) != nil })
			if breaks(t, before, after) != refused {
				t.Fatalf("%s to %s: a value is newly refused: %t, but the diff says otherwise", before, after, refused)
			}
		}))
	}
}
