package jsonc

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
)

func TestSetChangesOnlyWhatItMust(t *testing.T) {
	const fresh = "{\n  \"a\": {\n    \"b\": 1\n  }\n}"
	for _, c := range []struct{ before, after string }{
		{"", fresh + "\n"},
		{"{}", fresh},
		{"// only", "// only\n" + fresh + "\n"},
		{"{\n  \"a\": null\n}", fresh},
		{`{"a": {"b": /* old */ 0}}`, `{"a": {"b": /* old */ 1}}`},
		{"{\r\n\t\"x\": 0 // why\r\n}", "{\r\n\t\"x\": 0, // why\r\n\t\"a\": {\r\n\t\t\"b\": 1\r\n\t}\r\n}"},
		{"{\n    \"a\": {\n        \"x\": 0,\n    },\n} // end", "{\n    \"a\": {\n        \"x\": 0,\n        \"b\": 1,\n    },\n} // end"},
		{"{\n  \"a\": {\n    // none\n  }\n}", "{\n  \"a\": {\n    // none\n    \"b\": 1\n  }\n}"},
		{`{"a":0,"a":{"x":0}}`, "{\"a\":0,\"a\":{\"x\":0,\n  \"b\": 1\n}}"},
	} {
		got, err := Set([]byte(c.before), []string{"a", "b"}, []byte("1"))
		if string(got) != c.after || err != nil {
			t.Errorf("%q:\ngot  %q, %v\nwant %q", c.before, got, err, c.after)
		}
	}
	if _, err := Set([]byte("{\n\"a\": []}"), []string{"a", "b"}, []byte("1")); err == nil || err.Error() != `line 2: an object is needed here, to hold "b"` {
		t.Errorf("an array in the way: got %v", err)
	}
}

// plain returns the object that a text holds, as encoding/json reads it.
func plain(text []byte) (object map[string]any, err error) {
	standard, err := hujson.Standardize(append(slices.Clone(text), '\n'))
	if err == nil {
		err = json.Unmarshal(standard, &object)
	}
	return object, err
}

// FuzzSet holds that an edit sets the one value, keeps all others, and needs no repeating.
func FuzzSet(f *testing.F) {
	for _, seed := range []string{"", "// c", "/* c", "//\x88", `{"a": {"x": [1,], /* } */ }, }`, "{\r\n\t\"x\": 0 // why\r\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := Set([]byte(text), []string{"a", "b"}, []byte("1"))
		if err != nil {
			return
		}
		if twice, err := Set(once, []string{"a", "b"}, []byte("1")); err != nil || string(twice) != string(once) {
			t.Fatalf("%q became %q, and then %q, %v", text, once, twice, err)
		}
		want, err := plain([]byte(text))
		if err != nil || want == nil {
			return
		}
		inner, _ := want["a"].(map[string]any)
		if _, replaced := inner["b"]; !replaced && strings.Count(string(once), "/") != strings.Count(text, "/") {
			t.Errorf("%q lost a comment: %q", text, once)
		}
		if inner == nil {
			inner = map[string]any{}
		}
		inner["b"], want["a"] = 1.0, inner
		if got, err := plain(once); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q became %q, %v", text, once, err)
		}
	})
}
