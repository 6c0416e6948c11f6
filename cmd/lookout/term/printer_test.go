package term

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

func printed(width int, render func(p *Printer)) string {
	var out strings.Builder
	render(&Printer{w: &out, width: width})
	return out.String()
}

func TestWrapping(t *testing.T) {
	digest := strings.Repeat("f", 40)
	for text, want := range map[string]string{
		"one two three four five six seven eight": "- one two three four five\n  six seven eight\n",
		"see " + digest + " too":                  "- see\n  " + digest + "\n  too\n",
		"查询数据库中的全部记录并且，返回结果":                      "- 查询数据库中的全部记录并\n  且，返回结果\n",
		"": "-\n",
	} {
		if got := printed(27, func(p *Printer) { p.Hanging([]Span{Plain.Of("- ")}, Plain.Of(text)) }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChecksFitEveryWidth(t *testing.T) {
	results := []check.Result{
		{ID: check.Reachability, State: check.Verified, Message: "It answered."},
		{ID: check.SurfaceUnchanged, State: check.ObservedRisk, Message: strings.Repeat("Some words. ", 30)},
	}
	for width := 46; width <= maxWidth; width++ {
		got := printed(width, func(p *Printer) { p.Checks(results) })
		tooWide := func(line string) bool { return uniseg.StringWidth(line) > width }
		if slices.ContainsFunc(strings.Split(got, "\n"), tooWide) || strings.Count(got, "words.") != 30 {
			t.Fatalf("at %d columns:\n%s", width, got)
		}
	}
	if got := printed(0, func(p *Printer) { p.Checks(results) }); strings.Count(got, "\n") != len(results) {
		t.Errorf("a pipe does not get one line for each check:\n%s", got)
	}
}

func TestATerminalIsToldALongMessageOnce(t *testing.T) {
	const refused = "The connection was refused. Check that the server is running."
	results := []check.Result{{ID: "a", Message: refused}, {ID: "b", Message: refused}, {ID: "c", Message: "Other."}, {ID: "d", Message: refused}}
	want := "  a    " + refused + "\n  b    As above.\n  c    Other.\n  d    As for a.\n"
	if got := printed(100, func(p *Printer) { p.Checks(results) }); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestUntrustedTextCannotActOnTheTerminal(t *testing.T) {
	const hostile = "x\x1b[2J\r\nFORGED\u202e\u009b\u2028\v"
	quoted, _ := json.Marshal(hostile)
	tools := strings.ReplaceAll(`[{"name":@,"description":@,"inputSchema":{"properties":{@:{"enum":[@]}}}}]`, "@", string(quoted))
	list, err := toolset.Parse([]byte(tools))
	if err != nil {
		t.Fatal(err)
	}
	got := printed(0, func(p *Printer) {
		p.Run(Run{Target: hostile, Facts: &report.Facts{ToolCount: new(1)}, ToolNames: []string{hostile}, Findings: hygiene.Scan(list), list: list})
		p.Table([]Span{Plain.Of(hostile), Plain.Of(hostile)})
		for _, path := range []string{"description", "a." + hostile} {
			p.Changes(0, []toolset.Change{{Tool: hostile, Path: path, After: quoted}, {Kind: toolset.ToolAdded, After: list.Tools()[0].JSON}})
		}
	})
	if strings.Contains(got, "\nFORGED") || strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
		t.Errorf("got %q", got)
	}
}

func TestWordDiffReadsWithoutColour(t *testing.T) {
	filler, long := strings.Repeat("word ", 100), strings.Repeat("wörd ", 100_000)
	for _, c := range [][3]string{
		{"Adds a note.", "Mails a note.", "[-Adds-]{+Mails+} a note."},
		{"a b", "a\n\nb", `a[-·-]{+\n\n+}b`},
		{"Adds.", "Adds." + strings.Repeat("\n", 500) + "Hidden.", "Adds.{+ Hidden.+}"},
		{"a b", "a\u00a0b", `a[-·-]{+\u00a0+}b`},
		{"Adds", "Adds +} as if old", `Adds{+ +\} as if old+}`},
		{"[-kept-] a", "[-kept-] b", `[\-kept-] [-a-]{+b+}`},
		{filler + "old", filler + "new", "… " + strings.Repeat("word ", 11) + "[-old-]{+new+}"},
		{long + "old " + long, long + "new " + long, "… " + strings.Repeat("wörd ", 11) + "[-old-]{+new+} " + strings.Repeat("wörd ", 11) + "…"},
		{"old " + long + "a", "new " + long + "b", "[-old-]{+new+} " + strings.Repeat("wörd ", 11) + "… (too long to show in full)"},
		{"", strings.Repeat("y", 3000), "{+" + strings.Repeat("y", 1999) + "… (3,000 characters in all)+}"},
	} {
		if got := printed(0, func(p *Printer) { p.Line(0, new(Printer).spansOf(p.differ.Words(c[0], c[1], context))...) }); got != c[2]+"\n" {
			t.Errorf("got %q, want %q", got, c[2])
		}
	}
}

func TestFindingsQuoteTheirText(t *testing.T) {
	list, err := toolset.Parse([]byte(`{"instructions":"One\u202e","tools":[{"name":"a","inputSchema":
		{"properties":{"p":{"title":"No"},"p q":{"enum":["x","Two\u202e"]},"Three\u202e":{"title":"Four\u202e"}}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	got := printed(0, func(p *Printer) { p.findings(hygiene.Scan(list), list) })
	for _, word := range []string{"One", "Two", "Three", "Four"} {
		if !strings.Contains(got, "> "+word+`\u202e`) {
			t.Errorf("%s is not quoted:\n%s", word, got)
		}
	}
}

func TestCostIsRoundedLikeAnEstimate(t *testing.T) {
	if got := describeCost(&toolset.Cost{Bytes: 1_616_009, Tokens: 404_999}); got != "about 400,000 tokens (1,616,009 bytes)" {
		t.Error(got)
	}
}
