package hygiene

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcplookout/lookout/internal/canon/invisible"
	"github.com/mcplookout/lookout/probe/hygiene/internal/words"
)

// hiddenCharacters reports the invisible characters that neither their script nor an everyday
// accident of copying explains.
func hiddenCharacters(s string, report func(rule string, offset int)) {
	selectors, firstSelector := 0, 0
	rightToLeft, checked := false, false
	for at, r := range invisible.Unexplained(s) {
		switch {
		case blank(r), r == '\ufeff' && at == 0, r == '\u00ad' && betweenLetters(s, at):
		case r == utf8.RuneError:
		case r < 0xa0:
			report(hiddenControl, at)
		case r >= '\U000e0000' && r <= '\U000e007f':
			report(hiddenTags, at)
		case unicode.Is(unicode.Variation_Selector, r):
			// One stray selector is what an edited emoji leaves behind, and can carry no message.
			if selectors++; selectors == 1 {
				firstSelector = at
			} else if r != '\ufe0f' || selectors > 3 {
				report(hiddenSelectors, firstSelector)
			}
		case unicode.Is(unicode.Bidi_Control, r):
			if !checked {
				checked, rightToLeft = true, strings.ContainsFunc(s, invisible.RightToLeft)
			}
			if !rightToLeft || r == '\u202d' || r == '\u202e' || inInvisibleRun(s[at:]) {
				report(hiddenBidi, at)
			}
		default:
			report(hiddenZeroWidth, at)
		}
	}
}

func betweenLetters(s string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:at])
	after, _ := utf8.DecodeRuneInString(s[at+len("\u00ad"):])
	return unicode.IsLetter(before) && unicode.IsLetter(after)
}

// inInvisibleRun reports whether s starts with more invisible characters than nested isolates need.
func inInvisibleRun(s string) bool {
	count := 0
	for _, r := range s {
		if count++; !invisible.Is(r) || count > 3 {
			return invisible.Is(r)
		}
	}
	return false
}

func lineBreak(r rune) bool {
	return r >= '\n' && r <= '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\u2800' }

// The real lists have at most 4 line breaks or 36 spaces in a row.
const (
	paddingLines   = 12
	paddingColumns = 100
	tabColumns     = 4
)

// padding returns where a blank stretch starts that pushes the text after it out of sight, or -1.
// A line that holds only a dot or a dash counts as blank.
func padding(s string) int {
	start, lines, columns := 0, 0, 0
	for at := 0; at < len(s); {
		r, size := rune(s[at]), 1
		if r >= utf8.RuneSelf || r == '<' || r == '&' {
			r, size = rendered(s[at:])
		}
		switch {
		case r >= 'a' && r <= 'z' && lines < paddingLines && columns < paddingColumns:
			start, lines, columns = at+size, 0, 0
		case r == '\r' && strings.HasPrefix(s[at+1:], "\n"):
		case lineBreak(r):
			lines, columns = lines+1, 0
		case r == '\t':
			columns += tabColumns
		case r == '\u3000':
			columns += 2
		case blank(r):
			columns++
		case lines > 0 && (r == '.' || r == '-' || r == '_' || r == '·'), invisible.Is(r):
		case r != '|' && (lines >= paddingLines || columns >= paddingColumns):
			return start
		default:
			start, lines, columns = at+size, 0, 0
		}
		at += size
	}
	return -1
}

// rendered returns the first character of s as a page that renders HTML would show it.
func rendered(s string) (r rune, size int) {
	for _, tag := range [...]string{"<br>", "<br/>", "<br />", "&nbsp;"} {
		if len(s) >= len(tag) && strings.EqualFold(s[:len(tag)], tag) {
			if tag[0] == '&' {
				return ' ', len(tag)
			}
			return '\n', len(tag)
		}
	}
	return utf8.DecodeRuneInString(s)
}

// lookAlike returns the offset of a letter that makes a name pass for another, or -1.
func lookAlike(name string) int {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return -1
	}
	whole := countScripts(name)
	if whole.styled >= 0 {
		return whole.styled
	}
	for start := 0; start < len(name); {
		end := start + nameWordLength(name[start:])
		word := countScripts(name[start:end])
		switch {
		case word.twins+word.foreign+word.latin < 3 && word.greek: // dρ, Δt, μs
		case word.twins > 0 && word.foreign == 0 && (word.latin > 0 || word.twins > 2 && whole.foreign == 0 && whole.latin > 0):
			return start + word.firstTwin
		case word.latin == 1 && word.latinTwin >= 0 && word.foreign > 0 && word.twins+word.foreign > 2 && !word.greek:
			return start + word.latinTwin
		}
		start = end
	}
	return -1
}

// nameWordLength measures the first word of a snake_case or camelCase name, or its first separator.
func nameWordLength(name string) int {
	lower := false
	for at, r := range name {
		switch {
		case !unicode.IsLetter(r) || words.Unspaced(r):
			_, size := utf8.DecodeRuneInString(name)
			return max(at, size)
		case lower && unicode.IsUpper(r):
			return at
		}
		lower = unicode.IsLower(r)
	}
	return len(name)
}

type scripts struct {
	latin, twins, foreign        int // letters: Latin, passing for Latin, plainly of another script
	firstTwin, latinTwin, styled int // offsets, or -1
	greek                        bool
}

func countScripts(s string) scripts {
	c := scripts{firstTwin: -1, latinTwin: -1, styled: -1}
	unspaced := strings.ContainsFunc(s, words.Unspaced) // full-width letters are at home there
	for at, r := range s {
		c.greek = c.greek || unicode.Is(unicode.Greek, r)
		switch {
		case !unicode.IsLetter(r):
		case words.PassesForLatin(r):
			if c.twins++; c.twins == 1 {
				c.firstTwin = at
			}
		case r >= 0x2100 && !unspaced && norm.NFKC.String(string(r))[0] < utf8.RuneSelf:
			if c.styled < 0 {
				c.styled = at
			}
		case unicode.Is(unicode.Latin, r):
			if c.latin++; words.HasTwin(r) {
				c.latinTwin = at
			}
		default:
			c.foreign++
		}
	}
	return c
}
