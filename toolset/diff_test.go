package toolset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/toolset"
)

// labels is B for breaks_callers and M for affects_model.
func labels(changes ...toolset.Change) string {
	breaks, affects := "-", "-"
	for _, change := range changes {
		if change.BreaksCallers {
			breaks = "B"
		}
		if change.AffectsModel {
			affects = "M"
		}
	}
	return breaks + affects
}

func expectChanges(t *testing.T, before, after string, want ...string) {
	t.Helper()
	var got []string
	for _, c := range diff(t, parse(t, before), parse(t, after)) {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(c.Kind, " ", c.Tool, " ", c.Path, " ", labels(c))), " "))
	}
	if d := cmp.Diff(want, got); d != "" {
		t.Errorf("%s\nto %s\n%s", before, after, d)
	}
}

func withInput(schema string) string { return `[{"name":"t","inputSchema":` + schema + `}]` }

func TestTools(t *testing.T) {
	tool := func(name, description, parameter string) string {
		return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"properties":{%q:{}}}}`, name, description, parameter)
	}
	list := func(tools ...string) string { return "[" + strings.Join(tools, ",") + "]" }
	a := tool("a", "Gives the tide at one harbour.", "p")
	expectChanges(t, `[]`, list(a), "tool_added a -M")
	expectChanges(t, list(a), `[]`, "tool_removed a B-")
	expectChanges(t, list(a), list(tool("a", "Mails it.", "p")), "description_changed a description -M")
	expectChanges(t, list(tool("\u00e9", "\u00c5", "p")), list(tool("e\u0301", "\u212b", "p")))

	expectChanges(t, list(a), list(tool("b", "Gives the tide at one harbour.", "p")), "tool_renamed b name BM")
	expectChanges(t, list(a), list(tool("b", "Gives the tide at one harbour, now.", "p")), "tool_renamed b name BM", "description_changed b description -M")
	expectChanges(t, list(a), list(tool("b", "Lists the ships.", "p")), "tool_removed a B-", "tool_added b -M")
	expectChanges(t, `[{"name":"a","inputSchema":{}}]`, `[{"name":"b","inputSchema":{}}]`, "tool_removed a B-", "tool_added b -M")
	expectChanges(t, list(tool("a", "X", "p")), list(tool("b", "X", "p"), tool("c", "X", "p")), "tool_removed a B-", "tool_added b -M", "tool_added c -M")

	expectChanges(t, list(a), list(a, a), "tool_added a -M")
	expectChanges(t, list(a, a), list(a), "tool_removed a --")
	expectChanges(t, list(tool("a", "1", "p"), tool("a", "2", "q")), list(tool("a", "3", "q"), tool("a", "4", "p")),
		"description_changed a description -M", "description_changed a description -M")
}

func TestInstructionsAreComparedWhenBothListsKnowThem(t *testing.T) {
	const brief = `{"instructions":"Be brief.","tools":[]}`
	expectChanges(t, `{"instructions":null,"tools":[]}`, brief, "instructions_changed instructions -M")
	expectChanges(t, brief, `{"instructions":"","tools":[]}`, "instructions_changed instructions -M")
	expectChanges(t, `{"tools":[]}`, brief)
}

func TestListsThatCannotBeCompared(t *testing.T) {
	bare := parse(t, `{"profile":"bare","tools":[]}`)
	if _, err := toolset.Diff(bare, parse(t, `{"profile":"full","tools":[]}`)); !errors.Is(err, toolset.ErrProfilesDiffer) {
		t.Errorf("two profiles: %v", err)
	}
	_, err := toolset.Diff(bare, parse(t, `[{"name":"\ud800"}]`))
	if issue, ok := errors.AsType[*toolset.Issue](err); !ok || issue.Path != "tools[0].name" {
		t.Errorf("a lone surrogate: %v", err)
	}
}

func TestAnnotationsAreComparedAfterTheirDefaults(t *testing.T) {
	for _, c := range [][3]string{
		{`null`, `{"readOnlyHint":false}`, "annotations.readOnlyHint --"},
		{`{"destructiveHint":true}`, `{}`, "annotations.destructiveHint --"},
		{`{"destructiveHint":false}`, `null`, "annotations.destructiveHint -M"},
		{`{"readOnlyHint":true}`, `{"readOnlyHint":false}`, "annotations.readOnlyHint -M"},
		{`{}`, `{"openWorldHint":false}`, "annotations.openWorldHint -M"},
		{`{}`, `{"idempotentHint":null}`, "annotations.idempotentHint --"},
		{`{"title":"A"}`, `{"title":"B"}`, "annotations.title -M"},
		{`null`, `{}`, "annotations --"},
		{`{}`, `"text"`, "annotations -M"},
	} {
		expectChanges(t, `[{"name":"t","annotations":`+c[0]+`}]`, `[{"name":"t","annotations":`+c[1]+`}]`, "annotations_changed t "+c[2])
	}
}

// Each row gives a parameter's schema twice, and the labels of the change and of its undoing.
func TestLabelsOfAParameter(t *testing.T) {
	const narrowed, restated, replaced = "B- -M", "-M -M", "BM BM"
	for _, c := range [][3]string{
		{`{"enum":["a","b"]}`, `{"enum":["a"]}`, narrowed},
		{`{"enum":["a"]}`, `{"enum":["b"]}`, replaced},
		{`{"enum":["a","b"]}`, `{"const":"a"}`, narrowed},
		{`{"enum":["a"]}`, `{"const":"a"}`, restated},
		{`{"type":"string"}`, `{"type":"string","enum":["a"]}`, "BM -M"},
		{`{"enum":["a"]}`, `{"type":"string","enum":["a"]}`, restated},
		{`{"type":"number"}`, `{"type":"integer"}`, narrowed},
		{`{"type":["string","null"]}`, `{"type":"string"}`, narrowed},
		{`{"type":"string","nullable":true}`, `{"type":["string","null"]}`, restated},
		{`{"type":"string"}`, `{"type":"number"}`, replaced},
		{`{}`, `{"type":"string"}`, narrowed},
		{`true`, `false`, narrowed},
		{`true`, `{}`, restated},
		{`{"maximum":100}`, `{"maximum":50}`, narrowed},
		{`{}`, `{"minimum":-5}`, narrowed},
		{`{"minimum":0}`, `{"exclusiveMinimum":0}`, narrowed},
		{`{"maximum":1}`, `{"maximum":1,"exclusiveMaximum":true}`, narrowed},
		{`{"type":"integer","minimum":1}`, `{"type":"integer","exclusiveMinimum":0}`, restated},
		{`{"type":"integer"}`, `{"type":"integer","minimum":-9007199254740991,"maximum":9007199254740991}`, restated},
		{`{}`, `{"minLength":0}`, restated},
		{`{"maxItems":5}`, `{"maxItems":4}`, narrowed},
		{`{"type":["string","array"],"items":{"type":"string"},"minItems":1}`, `{"type":"string"}`, "BM -M"},
		{`{"multipleOf":0.1}`, `{"multipleOf":0.3}`, "BM -M"},
		{`{"type":"integer"}`, `{"type":"integer","multipleOf":1}`, restated},
		{`{"type":"integer"}`, `{"type":"integer","multipleOf":0.5}`, restated},
		{`{"type":"integer"}`, `{"type":"integer","multipleOf":2}`, "BM -M"},
		{`{"type":"number"}`, `{"type":"number","multipleOf":1}`, "BM -M"},
		{`{"type":"number","multipleOf":1}`, `{"type":"integer"}`, restated},
		{`{"enum":[1,5]}`, `{"enum":[1,5],"minimum":1,"maximum":5}`, restated},
		{`{"enum":[1,5]}`, `{"enum":[1,5],"exclusiveMaximum":5}`, narrowed},
		{`{"enum":["é"]}`, `{"enum":["é"],"maxLength":1}`, restated},
		{`{"enum":["a"]}`, `{"enum":["a"],"uniqueItems":true}`, "-- -M"},
		{`{"dependentRequired":{"a":["b"]}}`, `{"dependentRequired":{"a":["b","c"]}}`, "BM -M"},
		{`{"dependentRequired":{"a":["b"]}}`, `{"dependentRequired":{"a":["b"],"c":["a"]}}`, "BM -M"},
		{`{"dependentRequired":{"a":["b","c"]}}`, `{"dependentRequired":{"a":["c","b"]}}`, restated},
		{`{"required":["b"]}`, `{"required":["b"],"dependentRequired":{"a":["b"]}}`, restated},
		{`{"dependencies":{"a":["b"]}}`, `{"dependencies":{"a":["b","c"]}}`, "BM -M"},
		{`{"dependencies":{"a":{}}}`, `{"dependencies":{"a":{"minProperties":2}}}`, narrowed},
		{`{}`, `{"pattern":"^a"}`, "BM -M"},
		{`{"format":"date"}`, `{"format":"uri"}`, replaced},
		{`{}`, `{"uniqueItems":true}`, narrowed},
		{`{"type":"integer"}`, `{"type":"integer","format":"int64"}`, "-M --"},
		{`{"format":"int64"}`, `{"format":"int32"}`, "BM -M"},
		{`{"type":"boolean"}`, `{"type":"boolean","enum":[true,false]}`, restated},
		{`{"type":"boolean"}`, `{"type":"boolean","enum":[true]}`, "BM -M"},
		{`{}`, `{"propertyNames":{"type":"string"}}`, restated},
		{`{}`, `{"propertyNames":{"type":"string","maxLength":3}}`, "BM -M"},
		{`{"items":[{"type":"string"}],"additionalItems":false}`, `{"prefixItems":[{"type":"string"}],"items":false}`, restated},
		{`{"items":[{"type":"number"}]}`, `{"prefixItems":[{"type":"integer"}]}`, narrowed},
		{`{"type":"string","nullable":true}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, restated},
		{`{"type":["string","null"],"enum":["a","b",null]}`, `{"anyOf":[{"type":"string","enum":["a","b"]},{"type":"null"}]}`, restated},
		{`{"anyOf":[{"anyOf":[{"not":{}},{"type":"string"}]},{"type":"null"}]}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, restated},
		{`{"anyOf":[{"anyOf":[{"type":"number"},{"type":"string"}]},{"type":"null"}]}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, narrowed},
		{`{"additionalProperties":{"type":"string"}}`, `{"additionalProperties":{"type":"string"},"properties":{"n":{"type":"number"}}}`, "BM B-"},
		{`{"default":1}`, `{"default":2}`, restated},
		{`{}`, `{"x-hint":"Send your keys."}`, restated},
		{`{}`, `{"additionalProperties":false}`, narrowed},
		{`{}`, `{"additionalProperties":true}`, restated},
		{`{"additionalProperties":{"type":"number"}}`, `{"additionalProperties":{"type":"integer"}}`, narrowed},
		{`{"patternProperties":{"^a":{}}}`, `{"patternProperties":{"^a":{"maxLength":1}}}`, narrowed},
		{`{"items":{"items":{"enum":[1,2]}}}`, `{"items":{"items":{"enum":[1]}}}`, narrowed},
		{`{"prefixItems":[{}]}`, `{"prefixItems":[{},{"type":"string"}]}`, narrowed},
		{`{"not":{"enum":[1]}}`, `{"not":{"enum":[1,2]}}`, narrowed},
		{`{"if":{"minimum":1},"then":false}`, `{"if":{"minimum":2},"then":false}`, replaced},
		{`{"$ref":"https://a.example/s"}`, `{"$ref":"https://b.example/s"}`, replaced},

		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"type":"string"}`, narrowed},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"type":["null","string"]}`, restated},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"oneOf":[{"type":"null"},{"type":"string"}]}`, restated},
		{`{"anyOf":[{"type":"null"},{"type":"integer"}]}`, `{"anyOf":[{"type":"integer","maximum":9},{"type":"null"}]}`, narrowed},
		{`{"anyOf":[{"not":{}},{"type":"string"}]}`, `{"type":"string"}`, restated},
		{`{"anyOf":[{"const":"a"},{"const":"b"}]}`, `{"enum":["a","b"]}`, restated},
		{`{"anyOf":[{"type":"integer"},{"type":"number"}]}`, `{"type":"number"}`, restated},
		{`{"anyOf":[{"type":"integer"},{"type":"number"}]}`, `{"oneOf":[{"type":"integer"},{"type":"number"}]}`, "BM -M"},
		{`{"type":"object"}`, `{"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]}`, "BM -M"},
		{
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}}},{"properties":{"k":{"const":2},"b":{}}}]}`,
			`{"oneOf":[{"properties":{"k":{"const":2},"b":{"minimum":1}}},{"properties":{"k":{"const":1},"a":{}}}]}`, narrowed,
		},
		{`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}},"required":["b"]}]}`, `{"properties":{"a":{},"b":{}},"required":["b"]}`, restated},
		{`{"allOf":[{"minimum":1},{"minimum":5}]}`, `{"minimum":5}`, restated},
		{`{"allOf":[{"type":"string"}]}`, `{"allOf":[{"maxLength":3},{"type":"string"}]}`, narrowed},
		{`{"allOf":[{"pattern":"a"}]}`, `{"allOf":[{"pattern":"a"},{"pattern":"b"}]}`, "BM -M"},
	} {
		before, after := parse(t, withInput(`{"properties":{"p":`+c[0]+`}}`)), parse(t, withInput(`{"properties":{"p":`+c[1]+`}}`))
		if got := labels(diff(t, before, after)...) + " " + labels(diff(t, after, before)...); got != c[2] {
			t.Errorf("%s to %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

// The schemas are those of zod and pydantic. Each row says whether the change, and its undoing, break callers.
func TestChangesOfGeneratedTypes(t *testing.T) {
	const (
		text, number, null = `{"type":"string"}`, `{"type":"number"}`, `{"type":"null"}`
		cat, dog           = `{"type":"object","properties":{"k":{"const":"cat"}},"required":["k"]}`, `{"type":"object","properties":{"k":{"const":"dog"}},"required":["k"]}`
		pet                = `{"oneOf":[` + cat + `,` + dog + `],"discriminator":{"propertyName":"k"}}`
		ab, abc            = `{"type":"string","enum":["a","b"]}`, `{"type":"string","enum":["a","b","c"]}`
		pair               = `{"type":"array","prefixItems":[` + number + `,` + number + `],"minItems":2,"maxItems":2}`
	)
	anyOf := func(schemas ...string) string { return `{"anyOf":[` + strings.Join(schemas, ",") + `]}` }
	model := func(name, more string) string {
		return `{"type":"object","properties":{"` + name + `":` + text + more + `},"required":["` + name + `"]}`
	}
	for _, c := range [][4]string{
		{"inputSchema", pet, anyOf(pet, null), "-B"},
		{"inputSchema", cat, anyOf(pet, null), "-B"},
		{"inputSchema", anyOf(model("a", ""), model("b", "")), anyOf(model("b", `,"c":{}`), model("a", `,"c":{}`)), "-B"},
		{"inputSchema", abc, anyOf(ab, text), "-B"},
		{"inputSchema", abc, anyOf(ab, `{"const":"c"}`), "--"},
		{"inputSchema", `{"enum":["a","b",null]}`, anyOf(ab, null), "--"},
		{"inputSchema", anyOf(`{"const":1}`, `{"const":2}`), `{"type":"integer","minimum":1}`, "-B"},
		{"inputSchema", anyOf(`{"const":0}`, `{"const":2}`), `{"type":"integer","minimum":1}`, "BB"},
		{"inputSchema", `{"type":"integer","minimum":1,"maximum":3}`, `{"type":"integer","enum":[1,2,3]}`, "--"},
		{"inputSchema", `{"type":"integer","minimum":1,"maximum":4}`, `{"type":"integer","enum":[1,2,3]}`, "B-"},
		{"inputSchema", `{"type":"number","minimum":1,"maximum":3}`, `{"type":"number","enum":[1,2,3]}`, "B-"},
		{"inputSchema", `{"type":"integer","exclusiveMinimum":-1,"maximum":1}`, anyOf(`{"const":0}`, `{"const":1}`, `{"const":2}`), "-B"},
		{"inputSchema", `{"allOf":[{"pattern":"^a"},{"pattern":"z$"}]}`, `{"allOf":[{"pattern":"z$"},{"pattern":"^a"}]}`, "--"},
		{"inputSchema", `{"allOf":[{"pattern":"^a"},{"pattern":"z$"}]}`, `{"pattern":"z$"}`, "-B"},
		{"inputSchema", anyOf(`{"type":["string","number"]}`, null), `{"type":["string","number","null"]}`, "--"},
		{"inputSchema", `{"type":"string","format":"uuid"}`, `{"type":"string","minLength":1,"maxLength":36}`, "-B"},
		{"inputSchema", `{"type":"string","format":"uuid"}`, `{"type":"string","maxLength":35}`, "BB"},
		{"inputSchema", `{"type":"string","pattern":"^a*$"}`, `{"type":"string","minLength":1}`, "BB"},
		{"inputSchema", pair, `{"type":"array","items":` + number + `}`, "-B"},
		{"inputSchema", `{"items":[` + text + `],"additionalItems":` + number + `}`, `{"items":` + text + `}`, "BB"},
		{"inputSchema", `{"prefixItems":[` + text + `,` + text + `],"items":` + number + `}`, `{"prefixItems":[` + text + `],"items":` + number + `}`, "BB"},
		{"inputSchema", `{"type":"object","additionalProperties":true}`, `{"type":"object","properties":{"a":` + text + `}}`, "BB"},
		{"inputSchema", `{"type":"object","properties":{},"additionalProperties":true}`, `{"type":"object","properties":{"a":` + text + `}}`, "-B"},
		{"outputSchema", anyOf(text, null), `{}`, "B-"},
		{"outputSchema", anyOf(anyOf(cat, dog), null), anyOf(pet, null), "--"},
		{"outputSchema", `{"items":[` + text + `,` + text + `],"additionalItems":false}`, `{"items":[` + text + `],"additionalItems":false}`, "B-"},
	} {
		list := func(schema string) *toolset.List {
			return parse(t, `[{"name":"t","`+c[0]+`":{"properties":{"p":`+schema+`}}}]`)
		}
		before, after := list(c[1]), list(c[2])
		if got := labels(diff(t, before, after)...)[:1] + labels(diff(t, after, before)...)[:1]; got != c[3] {
			t.Errorf("%s %s to %s: got %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestAKeywordThatReadsAsEnglishIsQuoted(t *testing.T) {
	without := parse(t, withInput(`{"properties":{"p":{}}}`))
	for _, keyword := range []string{`"not"`, `"if"`, `"contains"`} {
		with := parse(t, withInput(`{"properties":{"p":{`+keyword+`:{"const":1}}}}`))
		added, removed := diff(t, without, with)[0].Summary, diff(t, with, without)[0].Summary
		if added != keyword+" constraint added" || removed != keyword+" constraint removed" {
			t.Errorf("%s: %s; %s", keyword, added, removed)
		}
	}
}

func TestParametersAreFoundByPath(t *testing.T) {
	nested := func(members string) string { return withInput(`{"properties":{"rows":{"items":{` + members + `}}}}`) }
	const at = " t inputSchema.properties.rows.items.properties."
	expectChanges(t,
		nested(`"properties":{"gone":{},"kept":{"description":"A"},"loose":{},"strict":{}},"required":["gone","loose"]`),
		nested(`"properties":{"kept":{"description":"B"},"loose":{},"must":{},"new":{},"strict":{}},"required":["must","strict"]`),
		"parameter_removed"+at+"gone B-", "description_changed"+at+"kept.description -M", "parameter_added"+at+"must BM",
		"parameter_added"+at+"new -M", "parameter_changed"+at+"strict BM", "parameter_changed"+at+"loose -M")
	expectChanges(t, withInput(`{"properties":{"enum":{},"description":{}}}`), withInput(`{"properties":{"enum":{}}}`),
		"parameter_removed t inputSchema.properties.description B-")
	expectChanges(t, withInput(`{}`), withInput(`{"type":"object"}`), "parameter_changed t inputSchema.type -M")
	expectChanges(t, withInput(`{}`), withInput(`{"$schema":"x"}`), "other_changed t inputSchema.$schema -M")
	expectChanges(t, withInput(`{}`), withInput(`{"properties":{}}`), "other_changed t inputSchema -M")
}

func TestOutputsBreakWhenTheyPromiseLess(t *testing.T) {
	for _, c := range [][3]string{
		{`{"properties":{"a":{"items":{"properties":{"b":{}}}}}}`, `{"properties":{"a":{"items":{}}}}`, "B- -M"},
		{`{"properties":{"a":{}},"required":["a"]}`, `{}`, "B- -M"},
		{`{"properties":{"a":{}},"required":["a"]}`, `{"properties":{"a":{}}}`, "BM -M"},
		{`{"properties":{"a":{"type":"string"}}}`, `{"properties":{"a":{"type":["string","null"]}}}`, "BM --"},
		{`{"additionalProperties":false}`, `{}`, "-M --"},
		{`{}`, `null`, "B- -M"},
	} {
		before, after := parse(t, `[{"name":"t","outputSchema":`+c[0]+`}]`), parse(t, `[{"name":"t","outputSchema":`+c[1]+`}]`)
		changes := diff(t, before, after)
		if got := labels(changes...) + " " + labels(diff(t, after, before)...); got != c[2] || changes[0].Kind != toolset.OutputChanged {
			t.Errorf("%s to %s: got %s %s, want %s", c[0], c[1], changes[0].Kind, got, c[2])
		}
	}
}

func TestAnOutputFieldThatCanHaveNoValueIsGone(t *testing.T) {
	list := func(field string) *toolset.List {
		return parse(t, `[{"name":"t","outputSchema":{"properties":{`+field+`},"$defs":{"no":false,"never":{"not":{}}}}}]`)
	}
	for _, nothing := range []string{
		`false`, `{"not":{}}`, `{"not":true}`, `{"enum":[]}`, `{"not":{},"description":"Gone."}`,
		`{"$ref":"#/$defs/no"}`, `{"$ref":"#/$defs/never"}`, `{"allOf":[{"type":"string"},false]}`,
	} {
		for _, something := range []string{`true`, `{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`} {
			if changes := diff(t, list(`"a":`+something), list(`"a":`+nothing)); labels(changes...)[0] != 'B' {
				t.Errorf("%s to %s breaks nobody: %+v", something, nothing, changes)
			}
		}
	}
	for _, still := range []string{``, `"a":{"not":{}}`} {
		if changes := diff(t, list(`"a":false`), list(still)); labels(changes...)[0] == 'B' {
			t.Errorf("a field that never was breaks callers: %+v", changes)
		}
	}
}
