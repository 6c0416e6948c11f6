package promise

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestARecordOnlyGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.txt")
	for _, step := range []struct {
		facts      string
		record     bool
		fails, has string
	}{
		{"b", false, "+ b", ""},
		{"b", true, "", "b\n"},
		{"b b", false, "", "b\n"},
		{"b a", false, "make promise", "b\n"},
		{"b a", true, "", "a\nb\n"},
		{"a c", false, "- b", "a\nb\n"},
		{"a c", true, "- b", "a\nb\n"},
	} {
		err := hold(path, strings.Fields(step.facts), step.record)
		if (err == nil) != (step.fails == "") || err != nil && !strings.Contains(err.Error(), step.fails) {
			t.Errorf("%+v: %v", step, err)
		}
		if text, _ := os.ReadFile(path); string(text) != step.has {
			t.Errorf("%+v: the record is %q", step, text)
		}
	}
}

func TestSchemaFactsTellBreaksFromGrowth(t *testing.T) {
	const schema = `{"type":"object","required":["a"],"additionalProperties":false,"$defs":{"leaf":{"type":"object","properties":{"c":{"type":"integer"}}}},
		"properties":{"a":{"type":"string","description":"words","enum":["x"]},"b":{"type":"array","items":{"$ref":"#/$defs/leaf"}}}}`
	for _, edit := range []struct {
		old, new      string
		input, output bool
	}{
		{`"words"`, `"other words"`, false, false},
		{`["x"]`, `["x","y"]`, false, false},
		{`"b":`, `"new":{"type":"string"},"b":`, false, false},
		{`["x"]`, `["y"]`, true, true},
		{`"b":`, `"renamed":`, true, true},
		{`"c":`, `"renamed":`, true, true},
		{`"integer"`, `["integer","null"]`, true, true},
		{`"required":["a"]`, `"required":["a","new"]`, true, false},
		{`"required":["a"]`, `"required":[]`, true, true},
		{`"array"`, `"array","maxItems":3`, true, false},
		{`"integer"`, `"integer","enum":[1]`, true, false},
	} {
		var before, after jsonschema.Schema
		for text, into := range map[string]*jsonschema.Schema{schema: &before, strings.Replace(schema, edit.old, edit.new, 1): &after} {
			if err := json.Unmarshal([]byte(text), into); err != nil {
				t.Fatal(err)
			}
		}
		input, output := without(Input("in", &before), Input("in", &after)), without(Output("out", &before), Output("out", &after))
		if len(input) > 0 != edit.input || len(output) > 0 != edit.output {
			t.Errorf("%+v loses %q and %q", edit, input, output)
		}
	}
}
