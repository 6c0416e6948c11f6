// Package safetext makes a stranger's text safe to show in a terminal, a page or an agent's context.
package safetext

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/canon/invisible"
)

const ellipsis = "…"

// Escape writes control characters, invisible characters and invalid UTF-8 as visible escapes
// such as \u200b. Tabs, line ends, and the joiners and marks that emoji and scripts need stay.
func Escape(s string) string {
	var b strings.Builder
	done := 0
	for at, r := range invisible.Unexplained(s) {
		b.WriteString(s[done:at])
		_, size := utf8.DecodeRuneInString(s[at:])
		switch {
		case r == utf8.RuneError:
			fmt.Fprintf(&b, `\x%02x`, s[at])
		case r > 0xffff:
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
		done = at + size
	}
	if done == 0 {
		return s
	}
	b.WriteString(s[done:])
	return b.String()
}

// Line returns s escaped, with each run of white space as one space, in at most maxRunes runes.
func Line(s string, maxRunes int) string {
	return Cap(strings.Join(strings.Fields(Escape(s)), " "), maxRunes)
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
