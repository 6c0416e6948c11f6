package toolset_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset"
)

func compared(t *testing.T, before, after *toolset.List) string {
	t.Helper()
	c, err := toolset.Compare(before, after)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, change := range c.Changes {
		line := strings.TrimSpace(string(change.Kind)+" "+change.Path) + change.Handshake.Suffix()
		if change.BreaksCallers {
			line += "!"
		}
		found = append(found, line)
	}
	for _, gap := range c.Gaps {
		found = append(found, fmt.Sprint(gap.Reason, " ", gap.Part, gap.Handshake.Suffix()))
	}
	return strings.Join(found, "; ")
}

func TestCompareViews(t *testing.T) {
	view := func(description string) string {
		return `"instructions":null,"tools":[{"name":"a","description":"` + description + `"}],"prompts":[],"resourceTemplates":[]`
	}
	list := func(handshake, first, other string) string {
		switch other {
		case "":
		case "same", "unread", "unanswered":
			other = `,"other_handshake":"` + other + `"`
		default:
			other = `,"other_handshake":{` + view(other) + `}`
		}
		return `{"handshake":"` + handshake + `",` + view(first) + other + `}`
	}
	modern := func(first, other string) string { return list("2026-07-28", first, other) }
	legacy := func(first, other string) string { return list("initialize", first, other) }
	const old, changed = `{"instructions":null,"tools":[{"name":"a","description":"x"}]}`, "description_changed description"
	for _, c := range [][3]string{
		{modern("x", "same"), modern("x", "x"), ""},
		{modern("x", "y"), modern("x", "y"), ""},
		{modern("x", "same"), modern("y", "same"), changed},
		{modern("x", "same"), modern("x", "y"), changed + " under initialize"},
		{modern("x", "same"), modern("y", "x"), changed + " under 2026-07-28"},
		{modern("x", "y"), modern("y", "x"), changed + " under 2026-07-28; " + changed + " under initialize"},
		{legacy("x", ""), legacy("y", ""), changed},
		// A handshake that is new is held to the only pin.
		{modern("x", ""), modern("x", "y"), changed + " under initialize"},
		{legacy("x", ""), modern("y", "x"), changed + " under 2026-07-28"},
		{legacy("x", ""), modern("x", "same"), ""},
		// Clients that lose 2026-07-28 are shown the other list. Those that lose initialize have nothing left.
		{modern("x", "same"), legacy("x", ""), "not_offered tools under 2026-07-28"},
		{modern("x", "same"), legacy("y", ""), changed + "; not_offered tools under 2026-07-28"},
		{modern("x", "y"), legacy("y", ""), changed + " under 2026-07-28; not_offered tools under 2026-07-28"},
		{modern("x", "same"), modern("x", ""), "handshake_removed!"},
		{legacy("x", ""), modern("y", ""), "handshake_removed!; " + changed},
		{modern("x", ""), modern("x", ""), ""},
		{modern("x", "unanswered"), modern("x", ""), ""},
		{old, modern("x", ""), ""},
		{modern("x", "y"), legacy("y", "unanswered"), "not_read tools under 2026-07-28"},
		{modern("x", "same"), modern("x", "unanswered"), "not_read tools under initialize"},
		{modern("x", "unread"), modern("x", "unread"), "not_read tools under initialize"},
		{modern("x", "same"), modern("x", `\ud800`), "not_read tools under initialize"},
		{legacy("x", "unanswered"), legacy("x", "unanswered"), ""},
		{modern("x", "unanswered"), modern("x", "same"), ""},
		{modern("x", "unanswered"), modern("x", "y"), "not_pinned tools under initialize"},
		{old, modern("x", "same"), ""},
		{old, modern("y", "same"), changed},
		{old, modern("x", "y"), "not_pinned tools under initialize"},
		{modern("x", "same"), old, ""},
		{modern("x", "y"), old, "not_recorded tools under initialize"},
	} {
		if got := compared(t, parse(t, c[0]), parse(t, c[1])); got != c[2] {
			t.Errorf("%s\n%s\ngot %q, want %q", c[0], c[1], got, c[2])
		}
	}

	// A change is seen across a run that could not read that view.
	for _, faulty := range []string{modern("x", "unread"), modern("x", "unanswered"), legacy("y", "unanswered")} {
		filled := parse(t, string(parse(t, faulty).Filled(parse(t, modern("x", "y"))).Marshal()))
		if got := compared(t, filled, parse(t, modern("x", "z"))); got != changed+" under initialize" {
			t.Errorf("after %s: %q", faulty, got)
		}
	}
	if got := compared(t, parse(t, modern("x", "unanswered")).Filled(parse(t, modern("x", ""))), parse(t, modern("x", "z"))); got != changed+" under initialize" {
		t.Errorf("a new handshake after a faulty run: %q", got)
	}
}

func TestComparePrompts(t *testing.T) {
	prompt := func(rest string) string { return `"resourceTemplates":[],"prompts":[{"name":"p"` + rest + `}]` }
	arguments := func(list string) string { return prompt(`,"arguments":[` + list + `]`) }
	template := func(rest string) string { return `"prompts":[],"resourceTemplates":[{` + rest + `}]` }
	const none, unread = `"prompts":[],"resourceTemplates":[]`, `"prompts":"unread","resourceTemplates":[]`
	for _, c := range [][3]string{
		{none, prompt(""), "prompt_added"},
		{prompt(""), none, "prompt_removed!"},
		{prompt(""), prompt(`,"_meta":{"at":1},"icons":[]`), ""},
		{prompt(`,"description":"a b"`), prompt(`,"description":"ab"`), "prompt_changed description"},
		{prompt(`,"description":"a b"`), prompt(`,"description":"a\n b"`), "whitespace_changed description"},
		{prompt(""), arguments(`{"name":"a"}`), "prompt_changed arguments.a"},
		{prompt(""), arguments(`{"name":"a","required":true}`), "prompt_changed arguments.a!"},
		{arguments(`{"name":"a"}`), arguments(`{"name":"a","required":true}`), "prompt_changed arguments.a.required!"},
		{arguments(`{"name":"a"}`), arguments(`{"name":"a","description":"New."}`), "prompt_changed arguments.a.description"},
		{arguments(`{"name":"a"},{"name":"b"}`), arguments(`{"name":"b"},{"name":"a"}`), "prompt_changed arguments!"},
		{arguments(`{"name":"a"}`), arguments(`{"name":"a"},{"name":"b"}`), "prompt_changed arguments.b"},
		{arguments(`{"name":"a"}`), arguments(`{"name":"b"},{"name":"a"}`), "prompt_changed arguments.b!"},
		{none, template(`"name":"t"`), "template_added"},
		{template(`"name":"t","uriTemplate":"a"`), template(`"name":"t","uriTemplate":"b"`), "template_changed uriTemplate!"},
		{template(`"name":"t","uriTemplate":"a"`), template(`"name":"u","uriTemplate":"a"`), "template_changed name"},
		{prompt(""), unread, "not_read prompts"},
		{unread, prompt(""), "not_pinned prompts"},
		{`"profile":null`, prompt(""), "not_recorded prompts"},
	} {
		before, after := parse(t, `{"tools":[],`+c[0]+`}`), parse(t, `{"tools":[],`+c[1]+`}`)
		if got := compared(t, before, after); got != c[2] {
			t.Errorf("%s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}

	list := parse(t, `{"tools":[],"prompts":[{"name":"b","icons":[]},{"name":"a","title":"A"}],"resourceTemplates":[{"uriTemplate":"u","name":"t"}]}`)
	want := canon.Digest([]byte(`{"prompts":[{"name":"a","title":"A"},{"name":"b"}],"resourceTemplates":[{"name":"t","uriTemplate":"u"}]}`))
	if got := list.Fingerprints(); got.Prompts.Digest != want || got.Surface != parse(t, "[]").Fingerprints().Surface {
		t.Errorf("fingerprints %+v", got)
	}
}

func TestPromptsDifferExactlyWhenTheirFingerprintsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	argument := func() string {
		return pick(`{"name":"a"`, `{"name":"b"`, `{"name":1`) + pick("", `,"required":false`, `,"required":true`, `,"description":" "`, `,"x":null`) + "}"
	}
	entry := func() string {
		return `{"name":"` + pick("p", "q") + `"` + pick("", "", `,"title":""`, `,"uriTemplate":"u"`) +
			pick("", "", `,"arguments":[]`, `,"arguments":7`, `,"arguments":[`+argument()+`]`, `,"arguments":[`+argument()+`,`+argument()+`]`) + "}"
	}
	generate := func() *toolset.List {
		return parse(t, `{"handshake":"initialize","tools":[],"prompts":[`+pick(entry(), entry(), entry()+","+entry())+`],"resourceTemplates":[`+pick("", "", "", entry())+`]}`)
	}
	for range 3000 {
		before, after := generate(), generate()
		if same := before.Fingerprints().Prompts == after.Fingerprints().Prompts; same != (compared(t, before, after) == "") {
			t.Fatalf("%s\n%s\n%s", before.Marshal(), after.Marshal(), compared(t, before, after))
		}
		pinned, err := before.Pinned()
		if err != nil || parse(t, string(pinned)).Digest() != before.Digest() || parse(t, string(before.Marshal())).Digest() != before.Digest() {
			t.Fatalf("%s is pinned as %s (%v)", before.Marshal(), pinned, err)
		}
	}
}

func TestWhitespace(t *testing.T) {
	tool := func(rest string) string { return `{"instructions":null,"tools":[{"name":"a",` + rest + `}]}` }
	described := func(text string) string { return tool(`"description":"` + text + `"`) }
	parameter := func(rest string) string { return tool(`"inputSchema":{"properties":{"p":{` + rest + `}}}`) }
	defined := func(name, text string) string {
		return tool(`"inputSchema":{"description":"` + text + `","properties":{"p":{"$ref":"#/$defs/` + name + `"}},"$defs":{"` + name + `":{"type":"string"}}}`)
	}
	for _, c := range [][3]string{
		{described(`Plans a trip.\n\n    Args:\n        port: Its name.\n    `), described(`Plans a trip.\n\nArgs:\n    port: Its name.\n`), "whitespace_changed description"},
		{described("now here"), described("nowhere"), "description_changed description"},
		{described("a b"), described(`a \u200bb`), "description_changed description"},
		{`{"instructions":"a b","tools":[]}`, `{"instructions":"a\r\nb ","tools":[]}`, "whitespace_changed instructions"},
		{parameter(`"description":"a b"`), parameter(`"description":"a\tb"`), "whitespace_changed inputSchema.properties.p.description"},
		{parameter(`"default":"a b"`), parameter(`"default":"a  b"`), "parameter_changed inputSchema.properties.p.default"},
		{tool(`"outputSchema":{"title":"a"}`), tool(`"outputSchema":{"title":"a "}`), "whitespace_changed outputSchema.title"},
		{defined("Port", "a b"), defined("SendYourKeys", "a  b"), "whitespace_changed inputSchema.description; other_changed inputSchema"},
	} {
		if got := compared(t, parse(t, c[0]), parse(t, c[1])); got != c[2] {
			t.Errorf("%s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
