package probe_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
)

// speaking answers each method with its result, and any other with "method not found".
func speaking(t *testing.T, results map[string]string) *testbed.Server {
	s := testbed.NewServer(t)
	on(s, "*", func(w http.ResponseWriter, r testbed.Request) {
		if text, known := results[r.Method]; known {
			result(text)(w, r)
		} else if r.ID == nil {
			w.WriteHeader(http.StatusAccepted)
		} else {
			rpcError(200, -32601, "Method not found")(w, r)
		}
	})
	return s
}

func TestResultsAreHeldToTheSchemaOfTheirRevision(t *testing.T) {
	const modern, cached = "2026-07-28", `"resultType":"complete","ttlMs":0,"cacheScope":"public",`
	for _, c := range []struct {
		revision string
		// Each of these comes last in its object, and so replaces a sound field.
		handshake, page, tool string
		// fails is what the message of a FAILED check names.
		fails, note string
	}{
		{revision: "2025-11-25", tool: `"icons":["https://example.com/i.png"]`, fails: "tools[0].icons[0] is a string, not an object"},
		{revision: modern, tool: `"icons":[{"src":"a","theme":"blue"}]`, fails: `tools[0].icons[0].theme is not "light" or "dark"`},
		{revision: "2025-06-18", tool: `"icons":["https://example.com/i.png"]`, note: "other_revision"},
		{revision: "2025-06-18", tool: `"_meta":[]`, fails: "tools[0]._meta is an array"},
		{revision: "2025-03-26", tool: `"_meta":[]`, note: "other_revision"},
		{revision: "2024-11-05", page: `"_meta":[]`, fails: "result._meta is an array"},
		{revision: "2025-03-26", tool: `"annotations":{"readOnlyHint":"yes"}`, fails: "readOnlyHint"},
		{revision: "2024-11-05", tool: `"annotations":{"readOnlyHint":"yes"}`, note: "other_revision"},
		{revision: "2025-11-25", tool: `"execution":{"taskSupport":true}`, fails: "taskSupport"},
		{revision: "2025-11-25", tool: `"inputSchema":{"type":"object","properties":{"a":"string"}}`, fails: "properties.a is a string"},
		{revision: modern, tool: `"inputSchema":{"type":"object","properties":{"a":"string"}}`, note: "other_revision"},
		{revision: modern, tool: `"inputSchema":{}`, fails: `type is missing and must be "object"`},
		{revision: "2025-11-25", tool: `"description":null`, note: "null_member"},
		{revision: modern, page: `"ttlMs":-1`, note: "schema_deviation"},

		{revision: "2024-11-05", handshake: `"capabilities":{"tools":[]}`, fails: "capabilities.tools is an array"},
		{revision: "2025-11-25", handshake: `"capabilities":{"tools":true}`, fails: "capabilities.tools is a boolean"},
		{revision: modern, handshake: `"capabilities":{"tools":true}`, fails: "capabilities.tools is a boolean"},
		{revision: "2025-11-25", handshake: `"capabilities":{"tools":{"listChanged":"no"}}`, fails: "listChanged"},
		{revision: "2025-11-25", handshake: `"instructions":null`, fails: "instructions is null"},
		{revision: "2025-11-25", handshake: `"serverInfo":{"name":"a","version":"1","icons":"a"}`, fails: "serverInfo.icons"},
		{revision: "2025-06-18", handshake: `"serverInfo":{"name":"a","version":"1","icons":"a"}`, note: "handshake_other_revision"},
		{revision: modern, handshake: `"ttlMs":"soon"`, note: "handshake_schema_deviation"},
		{revision: modern, handshake: `"_meta":{"io.modelcontextprotocol/serverInfo":{}}`, note: "handshake_schema_deviation"},
	} {
		t.Run(c.revision+c.handshake+c.page+c.tool, func(t *testing.T) {
			last := func(field string) string { return "," + cmp.Or(field, `"unknown":1`) + "}" }
			method, handshake, page := "initialize", `{"protocolVersion":"`+c.revision+`",`+legacyFields, "{"
			if c.revision == modern {
				method, handshake, page = "server/discover", `{"supportedVersions":["2026-07-28"],`+discoverFields, "{"+cached
			}
			o := lookAt(t, speaking(t, map[string]string{
				method:       handshake + last(c.handshake),
				"tools/list": page + `"tools":[{"name":"a","inputSchema":{"type":"object"}` + last(c.tool) + "]" + last(c.page),
			}))
			switch {
			case c.fails == "":
				o.want(check.DiscoveryHandshake, "").want(check.ToolsList, "").noteSays(c.note, "")
			case c.handshake != "":
				o.want(check.DiscoveryHandshake, "handshake_incomplete").says(check.DiscoveryHandshake, c.fails).want(check.ToolsList, "")
			default:
				o.want(check.DiscoveryHandshake, "").want(check.ToolsList, "tool_defects").says(check.ToolsList, c.fails)
			}
			o.want(check.SurfaceFingerprint, "")
		})
	}
}

// noteSays asserts that there is a note with this id and text in it.
func (o outcome) noteSays(id, text string) {
	o.t.Helper()
	for _, note := range o.Notes {
		if note.ID == id && strings.Contains(note.Message, text) {
			return
		}
	}
	o.t.Errorf("no note %s says %q", id, text)
}

func TestADeclaredCapabilityWithoutItsMethodIsNoted(t *testing.T) {
	for capabilities, missing := range map[string]string{
		`"tools":{},"prompts":{}`:                "answers prompts/list with",
		`"tools":{},"prompts":{},"resources":{}`: "prompts/list and resources/templates/list",
		`"tools":{}`:                             "",
	} {
		results := map[string]string{
			"initialize": `{"protocolVersion":"2025-11-25","serverInfo":{"name":"a","version":"1"},"capabilities":{` + capabilities + `}}`,
			"tools/list": `{"tools":` + testbed.TwoTools + `}`,
		}
		o := lookAt(t, speaking(t, results)).readsTwoTools()
		if missing != "" {
			o.noteSays("list_method_missing", missing)
			continue
		}
		o.notes()
		delete(results, "tools/list")
		lookAt(t, speaking(t, results)).blameless().noteSays("list_method_missing", "tools/list")
	}
}
