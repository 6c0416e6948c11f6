package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/costly"
	"github.com/mcplookout/lookout/toolset"
)

// e2e/compat has a case for each rule and client, and puts it to the client.

func scan(saved string) Report { return Scan(Server{List: testbed.Must(toolset.Parse([]byte(saved)))}) }

func withSchemas(input, output string) string {
	return `[{"name":"t","inputSchema":{"type":"object"` + input + `},"outputSchema":{"type":"object"` + output + `}}]`
}

func places(r Report) (all []string) {
	for _, f := range r.Findings {
		line := f.Rule + " " + f.Path
		for _, refusal := range f.Refusals {
			line += " " + string(refusal.Client)
		}
		all = append(all, line)
	}
	return all
}

func TestAFindingSaysWhereWhoWhatAndHowToFixIt(t *testing.T) {
	found := scan(withSchemas(`,"properties":{"day":{"type":"string","required":true}}`, "")).Findings
	if len(found) != 1 || found[0].Tool != "t" || found[0].Path != "tools[0].inputSchema.properties.day.required" || found[0].Fix == "" {
		t.Fatalf("got %+v", found)
	}
	const want = "In Claude Code and Codex, the tool is dropped. In VS Code (not run), the tool is dropped. " +
		"In Anthropic's API (not run), every request that offers the tool fails."
	if got := found[0].Consequence(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestEachClientIsJudgedByTheListThatItIsShown(t *testing.T) {
	const sound, broken = `{"name":"t","inputSchema":{"type":"object"}}`, `{"name":"t","inputSchema":{"type":"object"},"title":null}`
	for saved, want := range map[string][]string{
		`"tools":[` + sound + `],"other_handshake":{"tools":[` + broken + `]}`: {"null_field initialize.tools[0].title typescript-sdk-1 gemini-cli opencode"},
		`"tools":[` + broken + `],"other_handshake":{"tools":[` + sound + `]}`: {"null_field tools[0].title typescript-sdk-2"},
		`"tools":[` + sound + `]`:                                 {"no_initialize initialize typescript-sdk-1 python-sdk codex gemini-cli opencode"},
		`"tools":[` + broken + `],"other_handshake":"unanswered"`: {"null_field tools[0].title typescript-sdk-2"},
	} {
		if diff := cmp.Diff(want, places(scan(`{"handshake":"2026-07-28",`+saved+`}`))); diff != "" {
			t.Errorf("%s:\n%s", saved, diff)
		}
	}
}

func TestValidSchemasAreNotFlagged(t *testing.T) {
	for _, keywords := range []string{
		`"properties":{"type":{"type":"string"},"required":{"type":"boolean"},"id":{"enum":[1,null]},"pattern":{"const":"("}}`,
		`"properties":{"a":{"default":{"type":"array","$ref":"#/gone"},"examples":[{"pattern":"("}]}}`,
		`"$id":"https://a.example/s","$defs":{"b":{"$id":"b","$defs":{"c":{}},"items":{"$ref":"#/$defs/c"}}},"properties":{"a":{"$ref":"b"}}`,
		`"$defs":{"a b":{},"c":{"anyOf":[{}]}},"properties":{"a":{"$ref":"#/$defs/a%20b"},"b":{"$ref":"#/$defs/c/anyOf/0"}}`,
		`"properties":{"a":{"type":"array","items":{}},"b":{"type":["array","null"],"items":true},"c":{"pattern":"^\\\\p\\{[^]{1,99999999999}$"}}`,
	} {
		if r := scan(withSchemas(","+keywords, ","+keywords)); r.Count > 0 || r.Partial {
			t.Errorf("%s: %v", keywords, places(r))
		}
	}
}

func TestManyFindingsOfOneRuleHideNoOther(t *testing.T) {
	var tools []string
	for i := range 200 {
		tools = append(tools, fmt.Sprintf(`{"name":"t%d","inputSchema":{"type":"object","properties":{"a":{"type":"array"}}}}`, i))
	}
	r := scan("[" + strings.Join(tools, ",") + `,{"name":"last","inputSchema":{"type":"object"},"title":null}]`)
	if r.Count != 201 || len(r.Findings) != maxFindingsOfRule+1 || r.Findings[0].Tool != "last" {
		t.Errorf("%d findings, of which: %v", r.Count, places(r))
	}
}

func TestPatternsOverTheLimitsAreNeitherPassedNorAccused(t *testing.T) {
	broken := func(length int) string { return `,"pattern":"(` + strings.Repeat("a", length-1) + `"` }
	if r := scan(withSchemas("", broken(MaxPattern))); r.Count != 1 || r.Partial {
		t.Errorf("at the limit: %+v", r)
	}
	if r := scan(withSchemas("", broken(MaxPattern+1))); r.Count != 0 || !r.Partial {
		t.Errorf("past the limit: %+v", r)
	}
	var branches []string
	for i := range MaxPatterns/1000 + 1 {
		branches = append(branches, fmt.Sprintf(`{"pattern":"%01000d"}`, i))
	}
	if r := scan(withSchemas("", `,"allOf":[`+strings.Join(branches, ",")+`]`)); r.Count != 0 || !r.Partial {
		t.Errorf("past the limit of all: %+v", r)
	}
}

// The log has the figures of the docs.
func TestRealLists(t *testing.T) {
	files := testbed.Must(filepath.Glob(filepath.Join(testbed.Data(t, "tools/lists"), "*.json")))
	lists := map[string]int{}
	for _, file := range files {
		r := scan(string(testbed.Must(os.ReadFile(file))))
		if r.Partial {
			t.Errorf("%s is over the limits", filepath.Base(file))
		}
		var keys []string
		for _, f := range r.Findings {
			if keys = append(keys, "any rule", f.Rule); slices.ContainsFunc(f.Refusals, func(r Refusal) bool { return r.Ran }) {
				keys = append(keys, "a client that was run")
			}
		}
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			lists[key]++
		}
	}
	if t.Logf("of %d lists: %v", len(files), lists); lists["any rule"] == 0 || lists["any rule"] > len(files)/5 {
		t.Error("that is no likely share")
	}
}

func BenchmarkScan(b *testing.B) {
	for _, shape := range costly.Shapes() {
		b.Run(shape.Name, func(b *testing.B) {
			saved, _ := shape.Lists(100)
			list := testbed.Must(toolset.Parse(saved))
			for b.Loop() {
				Scan(Server{List: list})
			}
		})
	}
}

func FuzzScan(f *testing.F) {
	f.Add(`,"anyOf":[{"properties":{"a":{"type":"str","x-mcp-header":1}}}],"$defs":{"a":{"$ref":"#/$defs/a"}},"items":{"$ref":"#/$defs/a","pattern":"(?<"}`)
	f.Fuzz(func(t *testing.T, keywords string) {
		list, err := toolset.Parse([]byte(withSchemas(keywords, keywords)))
		if err != nil {
			return
		}
		for _, found := range Scan(Server{List: list}).Findings {
			if len(found.Refusals) == 0 || found.Path == "" || found.Problem == "" {
				t.Errorf("%+v", found)
			}
		}
	})
}
