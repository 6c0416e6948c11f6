package text

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
)

func TestEscapeShowsWhatIsHidden(t *testing.T) {
	for in, want := range map[string]string{
		"a\u200bb":                        `a\u200bb`,
		"\x1b[8mx\u009b\x00\x7f":          `\u001b[8mx\u009b\u0000\u007f`,
		"safe\revil":                      `safe\u000devil`,
		"a\u202eb\u2066c\u2028":           `a\u202eb\u2066c\u2028`,
		"a\U000e0061":                     `a\U000e0061`,
		"bad\xff":                         `bad\xff`,
		"a\u200db\u200ec\ufe0f":           `a\u200db\u200ec\ufe0f`,
		"😀\ufe0f\ufe0f":                   "😀\ufe0f" + `\ufe0f`,
		"می\u200c\u200cکند":               "می\u200c" + `\u200c` + "کند",
		"\u3164\u00ad":                    `\u3164\u00ad`,
		"🏴\U000e0068\U000e0069\U000e007f": `🏴\U000e0068\U000e0069\U000e007f`,
	} {
		if got := Escape(in); got != want {
			t.Errorf("Escape(%+q) = %+q, want %+q", in, got, want)
		}
	}
}

func TestEscapeLeavesOrdinaryText(t *testing.T) {
	for _, s := range []string{
		"", "two\nlines\r\n\tand C:\\path", "查询天气。", "\ufffd", "é", "葛\U000e0100城",
		"⚠\ufe0f 👨\u200d👩\u200d👧 👩🏽\u200d💻 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d⚧\ufe0f 1\ufe0f\u20e3 ℹ\ufe0f 🏴\u200d☠\ufe0f",
		"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
		"فایل\u200cها", "क्\u200dष", "שלום API\u200e.", "ค้นหา\u200bไฟล์",
	} {
		if got := Escape(s); got != s {
			t.Errorf("Escape(%+q) = %+q", s, got)
		}
	}
}

func TestLineAndCap(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line(" a\r\n\n\tb\u200b ", 20), `a b\u200b`},
		{Line("abcdef", 4), "abc…"},
		{Cap("查询天气", 4), "查询天气"},
		{Cap("查询天气", 3), "查询…"},
		{Cap("👨\u200d👩\u200d👧", 3), "👨…"},
		{Cap("a\r\nb", 3), "a…"},
		{Cap("ab", 1), "…"},
		{Cap("ab", 0), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %+q, want %+q", c.got, c.want)
		}
	}
}

func TestLineIsAlwaysSafe(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", " ", "\n", "\r", "\x1b", "\xff", "\u200d", "\u200c", "\ufe0f", "\u202e", "\u0085", "👩", "ف", "🏴", "\U000e0067"})
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(0, 40).Draw(t, "limit")
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "")
		got := Line(text, limit)
		if want := Cap(strings.Join(strings.Fields(Escape(text)), " "), limit); got != want {
			t.Fatalf("got %+q, want %+q", got, want)
		}
		if !utf8.ValidString(got) || utf8.RuneCountInString(got) > limit || strings.ContainsAny(got, "\n\r\x1b\u202e\u0085\U000e0067") {
			t.Fatalf("unsafe: %+q", got)
		}
	})
}
