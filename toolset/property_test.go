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
		"minimum": limit, "exclusiveMaximum": limit, "maxLength": limit, "minItems": limit,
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

// A real validator is the judge: if it accepted a value and now refuses it, callers break.
func TestWhatAValidatorNowRefusesBreaksCallers(t *testing.T) {
	samples := []any{nil, true, "", "a", "bb", "ccc", -1.0, 0.0, 0.5, 1.0, 1.5, 2.0, object{}, object{"a": 1.0}, []any{}, []any{"a"}, []any{1.0, nil}}
	schemas := plainSchemas(2)
	validator := func(t *rapid.T, text []byte) *jsonschema.Resolved {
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
	rapid.Check(t, func(t *rapid.T) {
		first := schemas.Draw(t, "schema")
		before, after := encode(t, first), encode(t, edited(t, first, schemas.Draw(t, "donor")))
		list := func(schema []byte) *toolset.List {
			return parse(t, withInput(`{"properties":{"p":`+string(schema)+`}}`))
		}
		if strings.HasPrefix(labels(diff(t, list(before), list(after))...), "B") {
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

func FuzzParseAndDiff(f *testing.F) {
	f.Add(both, "data: "+response(`{"tools":[`+tide+`],"instructions":"x"}`))
	f.Add(chain(2, `{"enum":[1,2]}`), chain(3, `{"allOf":[{"$ref":"#"},{"anyOf":[{"const":1},{"type":["null"]}]}]}`))
	f.Fuzz(func(t *testing.T, first, second string) {
		before, err1 := toolset.Parse([]byte(first))
		after, err2 := toolset.Parse([]byte(second))
		if err1 != nil || err2 != nil {
			return
		}
		before.Inspect()
		if again := parse(t, before.Marshal()); string(again.Marshal()) != string(before.Marshal()) {
			t.Fatalf("%s read back as %s", before.Marshal(), again.Marshal())
		}
		changes, err := toolset.Diff(before, after)
		same := before.Fingerprints().Surface == after.Fingerprints().Surface
		if err == nil && before.Instructions() == after.Instructions() && same != (len(changes) == 0) {
			t.Fatalf("same surface: %t; changes: %+v", same, changes)
		}
	})
}
