package text

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/canon/invisible"
)

const ellipsis = "…"

// Escape writes control characters, invisible characters and invalid UTF-8 as visible escapes
// such as \u200b. Tabs, line ends, and the joiners and marks that emoji and scripts need stay.
func Escape(s string) string {
	var b strings.Builder
	for piece := range escaped(s) {
		if b.Len() == 0 && piece == s {
			return s
		}
		b.WriteString(piece)
	}
	return b.String()
}

// escaped yields s in pieces: by turns what stays as it is, and an escape.
func escaped(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		done := 0
		for at, r := range invisible.Unexplained(s) {
			if !yield(s[done:at]) || !yield(escapeOf(r, s[at])) {
				return
			}
			_, size := utf8.DecodeRuneInString(s[at:])
			done = at + size
		}
		yield(s[done:])
	}
}

func escapeOf(r rune, firstByte byte) string {
	switch {
	case r == utf8.RuneError:
		return fmt.Sprintf(`\x%02x`, firstByte)
	case r > 0xffff:
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// Line returns s escaped, with each run of white space as one space, in at most maxRunes runes.
// It takes memory only for what it returns.
func Line(s string, maxRunes int) string {
	var b strings.Builder
	b.Grow(max(0, min(len(s), maxRunes)))
	count, gap := 0, false
	for piece := range escaped(s) {
		for _, r := range piece {
			if unicode.IsSpace(r) {
				gap = count > 0
				continue
			}
			if gap {
				b.WriteByte(' ')
				count, gap = count+1, false
			}
			b.WriteRune(r)
			if count++; count > maxRunes {
				return Cap(b.String(), maxRunes)
			}
		}
	}
	return b.String()
}

// Quote keeps untrusted text on one line and inside its quotes, so that it cannot pass for ours.
func Quote(untrusted string, maxRunes int) string {
	return `"` + strings.ReplaceAll(Line(untrusted, maxRunes), `"`, `'`) + `"`
}

// Cap cuts s to at most maxRunes runes, the last of them an ellipsis if anything was cut.
// It does not escape: cap what Escape returned.
func Cap(s string, maxRunes int) string {
	if maxRunes <= 0 {
		return ""
	}
	if len(s) <= maxRunes {
		return s
	}
	count, cut := 0, 0
	for at := range s {
		if count == maxRunes {
			// A cut inside an emoji or a flag would strand its joiners and tags.
			return strings.TrimRightFunc(s[:cut], invisible.Is) + ellipsis
		}
		count, cut = count+1, at
	}
	return s
}
