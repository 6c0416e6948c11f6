package site

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/report"
)

func TestRevealMarksOnlyWhatWasHidden(t *testing.T) {
	for text, want := range map[string][]piece{
		`a\u200b\u202eb`:              {{Text: "a"}, {Kind: "hidden", Text: `\u200b\u202e`}, {Text: "b"}},
		`\U000e0068\U000e0069`:        {{Kind: "hidden", Text: "2 hidden characters", Spells: "hi"}},
		`C:\users\u00e9 \u20 \Uzz é\`: {{Text: `C:\users\u00e9 \u20 \Uzz é\`}},
	} {
		if diff := cmp.Diff(want, reveal(text, true)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
		if diff := cmp.Diff([]piece{{Text: text}}, reveal(text, false)); diff != "" {
			t.Errorf("%s, not flagged:\n%s", text, diff)
		}
	}
}

func TestADiffKeepsTheChangeInALongText(t *testing.T) {
	same := strings.Repeat("très long ", 200)
	side := func(word string) json.RawMessage { return json.RawMessage(`"` + same + word + " " + same + `"`) }
	var kinds []string
	for _, p := range changesOf(new(report.Differ), report.Event{Before: side("feet"), After: side("metres")})[0].Detail {
		if kinds = append(kinds, p.Kind); len(p.Parts[0].Text) > 200 {
			t.Errorf("%d bytes of unchanged text are shown", len(p.Parts[0].Text))
		}
	}
	if diff := cmp.Diff([]string{"gap", "", "removed", "added", "", "gap"}, kinds); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyWholeWebAddressesAreLinks(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.com/a?b=c": true, "HTTP://example.com": true,
		"javascript:alert(1)": false, "data:text/html,x": false, "//example.com": false, "https:example.com": false, "/keys": false,
		"https://bank.example@example.com": false, `https://exam\u200bple.com`: false, "https://example.com/cut…": false,
	} {
		if linkable(address) != want {
			t.Errorf("linkable(%q) is not %t", address, want)
		}
	}
}

func TestAPlotBreaksAtAMissingDay(t *testing.T) {
	p := plotDays("Grade", []dated{{Day: "2026-02-27", Value: 1000}, {Day: "2026-02-28", Value: 500}, {Day: "2026-03-02"}}, 1000, "")
	if want := "M125.0 0.0L375.0 50.0M875.0 100.0"; p.Line != want {
		t.Errorf("the line is %s, want %s", p.Line, want)
	}
}

func TestABadgeHasRoomForCapitals(t *testing.T) {
	for _, grade := range []string{"NR", "A", "B", "C", "D", "E"} {
		if textWidth(grade) <= textWidth(strings.ToLower(grade)) {
			t.Errorf("%s is squeezed into %d px", grade, textWidth(grade))
		}
	}
}
