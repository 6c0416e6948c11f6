package toolset_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcplookout/lookout/toolset"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		both, "data: " + response(`{"tools":[`+tide+`],"instructions":"x"}`), "HTTP/2 200\n\n[" + response(`{"tools":[7,{}],"nextCursor":"2"}`) + "]",
		response(`{"capabilities":{}}`) + "\n" + response(`{"profile":"full","tools":[{"name":"\ud800","name":"e\u0301"}]}`), "\xff\xfe[\x00]\x00",
		withInput(`{"type":"object","required":["b","a"],"properties":{"a":{"x-mcp-header":"A","enum":[1e400]}}}`),
		`[{"jsonrpc":"2.0","name":"a"},` + strings.Repeat("[", 120) + strings.Repeat("]", 120) + "]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		list, err := toolset.Parse(saved)
		if err != nil {
			return
		}
		again, err := toolset.Unmarshal(list.Marshal())
		if errors.Is(err, toolset.ErrTooLarge) && !bytes.Contains(saved, []byte("tools")) {
			return // the saved form of a bare array is one level deeper
		}
		if err != nil || !bytes.Equal(again.Marshal(), list.Marshal()) {
			t.Fatalf("%s did not read back: %v", list.Marshal(), err)
		}
		var entries []string
		for _, tool := range list.Tools() {
			var members map[string]json.RawMessage
			var name string
			if _ = json.Unmarshal(tool.JSON, &members); json.Unmarshal(members["name"], &name) == nil && name != tool.Name && utf8.Valid(tool.JSON) {
				t.Fatalf("the name of %s is %q, and %q to encoding/json", tool.JSON, tool.Name, name)
			}
			entries = append(entries, string(tool.JSON))
		}
		inOrder := digests(parse(t, `{"tools":[`+strings.Join(entries, ",")+`]}`))
		slices.Reverse(entries)
		if reversed := digests(parse(t, `{"tools":[`+strings.Join(entries, " , ")+`]}`)); reversed != inOrder {
			t.Fatalf("the order of the tools moved %v to %v", inOrder, reversed)
		}
		// A tool's shape can cost it a fingerprint only where it is a defect.
		issue, lost := errors.AsType[*toolset.Issue](list.Fingerprints().Schema.Err)
		if defects, _ := list.Inspect(); lost && len(defects) == 0 && (issue.Kind == "missing_member" || issue.Kind == "wrong_type") {
			t.Fatalf("no defect, yet %v", issue)
		}
	})
}

func digests(list *toolset.List) [3]string {
	f := list.Fingerprints()
	return [3]string{f.Toolset.Digest, f.Schema.Digest, f.Surface.Digest}
}

// FuzzDiff takes each text as a list if it is one, and else as the schemas of a tool.
func FuzzDiff(f *testing.F) {
	f.Add(both, "data: "+response(`{"tools":[`+tide+`,`+tide+`],"instructions":"x"}`))
	f.Add(chain(2, `{"enum":[1,2]}`), chain(3, `{"allOf":[{"$ref":"#"},{"anyOf":[{"const":1},{"type":["null"]}]}]}`))
	f.Add(`{"enum":[1,"a"],"multipleOf":2,"dependencies":{"a":["b"]}}`, `{"enum":["a",1],"multipleOf":2.0,"dependencies":{"a":["b"]}}`)
	f.Add(`{"items":[{}],"properties":{"a":false},"oneOf":[true]}`, `{"prefixItems":[{"not":{}}],"nullable":true,"type":"string","if":{},"$ref":"#/if"}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		read := func(text string) *toolset.List {
			list, err := toolset.Parse([]byte(text))
			if err != nil {
				list, _ = toolset.Parse([]byte(`[{"name":"t","inputSchema":` + text + `,"outputSchema":` + text + `}]`))
			}
			return list
		}
		before, after := read(first), read(second)
		if before == nil || after == nil {
			return
		}
		was, is := before.Fingerprints().Surface, after.Fingerprints().Surface
		for _, lists := range [][2]*toolset.List{{before, after}, {after, before}} {
			changes, err := toolset.Diff(lists[0], lists[1])
			if errors.Is(err, toolset.ErrProfilesDiffer) || err != nil && (was.Err != nil || is.Err != nil) {
				return
			}
			alike := before.InstructionsKnown() == after.InstructionsKnown() || before.Instructions() == after.Instructions()
			if err != nil || alike && (was == is) != (len(changes) == 0) {
				t.Fatalf("surfaces %v and %v, changes %+v, %v", was, is, changes, err)
			}
			if _, err := json.Marshal(changes); err != nil {
				t.Fatalf("a change holds no JSON: %v", err)
			}
		}
	})
}
