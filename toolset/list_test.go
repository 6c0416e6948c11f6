package toolset_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/toolset"
)

const (
	tide     = `{"name":"tide","description":"Gives the tide.","inputSchema":{"type":"object"}}`
	harbours = `{"name":"harbours","inputSchema":{"type":"object"}}`
	both     = `[` + tide + `,` + harbours + `]`
)

func response(result string) string { return `{"jsonrpc":"2.0","id":2,"result":` + result + `}` }

func TestEverySavedFormGivesTheSameList(t *testing.T) {
	result := `{"tools":` + both + `}`
	first, last := response(`{"tools":[`+tide+`],"nextCursor":"2"}`), response(`{"tools":[`+harbours+`],"nextCursor":null}`)
	for name, saved := range map[string]string{
		"array":          both,
		"result":         result,
		"response":       response(result),
		"indented, BOM":  "\uFEFF" + strings.ReplaceAll(result, ",", ",\r\n  "),
		"empty cursor":   `{"nextCursor":"","tools":` + both + `}`,
		"events":         ": hello\r\nid: 1\r\ndata:\r\n\r\ndata: {\"method\":\"notifications/message\"}\r\n\r\nevent: message\r\ndata: " + response(result) + "\r\n\r\n",
		"unended event":  "data:" + strings.ReplaceAll(response(result), ",", ",\ndata: "),
		"HTTP+SSE":       "event: endpoint\ndata: /inbox\n\ndata: " + response(result) + "\n\n",
		"curl -i":        "HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200\r\ncontent-type: application/json\r\n\r\n" + response(result),
		"pages in lines": first + "\n\n" + last + "\n",
		"pages in batch": "[" + first + "," + last + "]",
		"repeated page":  response(result) + "\n" + response(result),
	} {
		t.Run(name, func(t *testing.T) {
			list := parse(t, saved)
			if got := string(list.Marshal()); got != result || list.InstructionsKnown() || !list.Complete() {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestTheSavedFormReadsBack(t *testing.T) {
	for _, saved := range []string{
		`{"instructions":"Be brief.","profile":"full","tools":` + both + `}`,
		`{"instructions":null,"tools":[]}`,
		`{"incomplete":true,"tools":[` + tide + `]}`,
		`{"instructions":"\ud800","tools":[null,{"name":"caf` + "\xe9" + `","n":1e400,"n":1.0}]}`,
	} {
		if got := string(parse(t, saved).Marshal()); got != saved {
			t.Errorf("got %s, want %s", got, saved)
		}
		if list, err := toolset.Unmarshal([]byte(saved)); err != nil || string(list.Marshal()) != saved {
			t.Errorf("%s did not unmarshal: %v", saved, err)
		}
	}
}

func TestAStoredListHasOneForm(t *testing.T) {
	const stored = `{"tools":[]}`
	for _, other := range []string{"", "[]", response(stored), "\uFEFF" + stored, "HTTP/2 200\n\n" + stored, "data: " + stored, stored + "\n" + stored} {
		if _, err := toolset.Unmarshal([]byte(other)); err == nil {
			t.Errorf("%q was read", other)
		}
	}
}

func TestInstructionsComeFromASavedHandshake(t *testing.T) {
	for handshake, want := range map[string]string{`{"capabilities":{},"instructions":"Be brief."}`: "Be brief.", `{"capabilities":{}}`: ""} {
		list := parse(t, response(handshake)+"\n"+response(`{"tools":[]}`))
		if !list.InstructionsKnown() || list.Instructions() != want {
			t.Errorf("%s: got %q", handshake, list.Instructions())
		}
	}
}

func TestWhatIsNoListIsRefusedWithItsCause(t *testing.T) {
	for saved, want := range map[string]string{
		" \n":                       "it is empty",
		"<html></html>":             "neither a JSON object or array nor an event stream",
		`{"tools":[` + tide:         "the text ends too early",
		"data: {\"result\":\n\n":    "in the data of message 1",
		`{"Tools":[]}`:              `no "tools" field`,
		response(`{"tools":null}`):  "tools is null, not an array",
		`{"error":{"code":-32601}}`: "JSON-RPC error -32601",
		`{"tools":[` + tide + "]}\n" + `{"tools":[]}`: "more than one tool list",
		"[" + strings.Repeat("{},", 5000) + "{}]":     "5001 tools, and the limit is 5000",
	} {
		if _, err := toolset.Parse([]byte(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", saved, err, want)
		}
	}
}

func TestAPageIsNotAList(t *testing.T) {
	page := parse(t, `{"tools":[`+tide+`],"nextCursor":"2"}`)
	prints := page.Fingerprints()
	_, diffErr := toolset.Diff(parse(t, both), page)
	for _, err := range []error{prints.Toolset.Err, prints.Schema.Err, prints.Surface.Err, diffErr} {
		if !errors.Is(err, toolset.ErrIncomplete) {
			t.Errorf("got %v", err)
		}
	}
}

func TestEachFingerprintFailsAlone(t *testing.T) {
	for saved, want := range map[string][3]string{
		`[{"name":"a","inputSchema":{"properties":[]}}]`:   {},
		`[{"name":"a","inputSchema":{},"_meta":"\ud800"}]`: {},
		`[{"name":"a"}]`:       {1: "missing_member tools[0].inputSchema"},
		`[{"inputSchema":{}}]`: {"missing_member tools[0].name", "missing_member tools[0].name"},
		`[` + tide + `,7]`:     {"wrong_type tools[1]", "wrong_type tools[1]", "wrong_type tools[1]"},
		`[{"name":"a","inputSchema":{},"description":"\ud800"}]`: {2: "lone_surrogate tools[0].description"},
		`{"instructions":"\ud800","tools":[]}`:                   {2: "lone_surrogate instructions"},
		`[{"name":"a","inputSchema":{"maximum":1e400}}]`:         {"", "non_finite_number tools[0].inputSchema.maximum", "non_finite_number tools[0].inputSchema.maximum"},
	} {
		prints := parse(t, saved).Fingerprints()
		var got [3]string
		for i, fingerprint := range []toolset.Fingerprint{prints.Toolset, prints.Schema, prints.Surface} {
			if issue, ok := errors.AsType[*toolset.Issue](fingerprint.Err); ok {
				got[i] = issue.Kind + " " + issue.Path
			}
			if (fingerprint.Digest == "") != (got[i] != "") {
				t.Errorf("%s: %+v", saved, fingerprint)
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", saved, got, want)
		}
	}
}

func TestWhichFingerprintsMove(t *testing.T) {
	const base = `{"instructions":null,"tools":[{"name":"a","title":null,"description":"x","inputSchema":{"required":["p","q"]}},{"name":"a","inputSchema":{}}]}`
	was := parse(t, base).Fingerprints()
	for _, c := range []struct {
		from, to string
		moved    [3]bool
	}{
		{`"title":null`, `"icons":[]`, [3]bool{}},
		{`"instructions":null`, `"instructions":""`, [3]bool{}},
		{`"instructions":null`, `"instructions":"Hi"`, [3]bool{2: true}},
		{`"x"`, `"y"`, [3]bool{2: true}},
		{`"p","q"`, `"q","p"`, [3]bool{1: true}},
		{`"q"`, `"r"`, [3]bool{false, true, true}},
		{`,{"name":"a","inputSchema":{}}`, ``, [3]bool{true, true, true}},
	} {
		is := parse(t, strings.Replace(base, c.from, c.to, 1)).Fingerprints()
		if moved := [3]bool{is.Toolset != was.Toolset, is.Schema != was.Schema, is.Surface != was.Surface}; moved != c.moved {
			t.Errorf("%s to %s moved %v", c.from, c.to, moved)
		}
	}
}

func TestInspect(t *testing.T) {
	withSchema := func(members string) string { return `{"name":"a","inputSchema":{"type":"object",` + members + `}}` }
	with := func(members string) string { return `{"name":"a","inputSchema":{"type":"object"},` + members + `}` }
	for tool, want := range map[string][]string{
		tide:                                         nil,
		`null`:                                       {"defect wrong_type "},
		`{}`:                                         {"defect missing_member .name", "defect missing_member .inputSchema"},
		`{"name":7,"inputSchema":{}}`:                {"defect wrong_type .name", "defect root_not_object .inputSchema.type"},
		withSchema(`"properties":[]`):                {"defect wrong_type .inputSchema.properties"},
		withSchema(`"required":["p",1]`):             {"defect wrong_type .inputSchema.required[1]"},
		withSchema(`"required":null`):                {"note null_member .inputSchema.required"},
		with(`"description":null`):                   {"note null_member .description"},
		with(`"description":["a"]`):                  {"defect wrong_type .description"},
		with(`"name":"b c"`):                         {"note unusual_name .name", "note repeated_key .name"},
		with(`"icons":[{}],"_meta":[]`):              {"defect missing_member .icons[0].src", "defect wrong_type ._meta"},
		with(`"outputSchema":{}`):                    {"note output_not_object .outputSchema.type"},
		with(`"annotations":{"ownHint":1}`):          nil,
		with(`"annotations":{"readOnlyHint":"yes"}`): {"defect wrong_type .annotations.readOnlyHint"},
		withSchema(`"properties":{"p":true,"q r":"string"}`):                           {`defect wrong_type .inputSchema.properties["q r"]`, "note boolean_schema .inputSchema.properties.p"},
		withSchema(`"properties":{"p":{"required":true,"type":"text"}}`):               nil,
		withSchema(`"properties":{"x-mcp-header":{"x-mcp-header":"Region"}}`):          nil,
		withSchema(`"properties":{"p":{"type":"number","x-mcp-header":"P"}}`):          {"note invalid_header_annotation .inputSchema.properties.p.x-mcp-header"},
		withSchema(`"properties":{"p":{"items":{"x-mcp-header":"P"}}}`):                {"note invalid_header_annotation .inputSchema.properties.p.items.x-mcp-header"},
		withSchema(`"properties":{"p":{"x-mcp-header":"a b"}}`):                        {"note invalid_header_annotation .inputSchema.properties.p.x-mcp-header"},
		withSchema(`"properties":{"p":{"x-mcp-header":"P"},"q":{"x-mcp-header":"p"}}`): {"note invalid_header_annotation .inputSchema.properties.q.x-mcp-header"},
		harbours: {"note duplicate_name .name"},
	} {
		defects, notes := parse(t, `[`+harbours+`,`+tool+`]`).Inspect()
		var got []string
		for _, issue := range defects {
			got = append(got, "defect "+issue.Kind+" "+strings.TrimPrefix(issue.Path, "tools[1]"))
		}
		for _, issue := range notes {
			got = append(got, "note "+issue.Kind+" "+strings.TrimPrefix(issue.Path, "tools[1]"))
		}
		if d := cmp.Diff(want, got); d != "" {
			t.Errorf("%s:\n%s", tool, d)
		}
	}
}

func TestNotesDoNotCrowdOutADefect(t *testing.T) {
	harmless := `{"name":"a","inputSchema":{"type":"object","required":[` + strings.Repeat("1,", 20_000) + `1]}}`
	if defects, _ := parse(t, `[`+harmless+`,{"name":"b"}]`).InspectUnder("2026-07-28"); len(defects) != 1 {
		t.Errorf("defects: %v", defects)
	}
}

func TestCostCountsWhatAModelIsShown(t *testing.T) {
	// {"name":"a"} is 12 bytes, and each of the two characters 3.
	got := parse(t, `{"instructions":"\u6f6e汐","tools":[ {"name": "a", "icons": ["unseen"]} ]}`).Cost()
	if want := (toolset.Cost{Bytes: 18, Tokens: 5}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
