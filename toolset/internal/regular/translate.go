package regular

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Classes in the syntax of package regexp. The first two are for use within brackets.
const (
	spaces    = `\t-\r \x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}`
	nonSpaces = `\x00-\x08\x0E-\x1F!-\x{9F}\x{A1}-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`
	anyRune   = `[\x00-\x{10FFFF}]`
	noRune    = `[^\x00-\x{10FFFF}]`
	inLine    = `[^\n\r\x{2028}\x{2029}]`
)

// translator respells an ECMA-262 pattern for package regexp, where much of the same text means something else.
type translator struct {
	rest string
	// atMost makes what is not regular match wherever it might. Otherwise it matches nowhere.
	atMost bool
	// unknown is set by anything whose meaning is not certain, such as another dialect's syntax.
	unknown bool
}

func translate(source string, atMost bool) (translated string, ok bool) {
	t := translator{rest: source, atMost: atMost}
	translated = t.terms()
	return translated, !t.unknown && t.rest == ""
}

func (t *translator) skip(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if rest, found := strings.CutPrefix(t.rest, prefix); found {
			t.rest = rest
			return true
		}
	}
	return false
}

func (t *translator) rune() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest, t.unknown = t.rest[size:], t.unknown || size == 0
	return r
}

// until takes the text up to a closing mark, and the mark.
func (t *translator) until(mark string) string {
	text, rest, found := strings.Cut(t.rest, mark)
	t.rest, t.unknown = rest, t.unknown || !found
	return text
}

func literal(r rune) string { return fmt.Sprintf(`\x{%X}`, r) }

// terms translates up to a closing parenthesis.
func (t *translator) terms() string {
	var out strings.Builder
	for t.rest != "" && t.rest[0] != ')' {
		switch r := t.rune(); r {
		case '^', '$', '|', '*', '+', '?':
			out.WriteRune(r)
		case '.':
			out.WriteString(inLine)
		case '(':
			out.WriteString(t.group())
		case '[':
			out.WriteString(t.class())
		case '{':
			out.WriteString(t.repeat())
		case '\\':
			out.WriteString(t.escapedTerm())
		default:
			out.WriteString(literal(r))
		}
	}
	return out.String()
}

// irregular stands in for a term, which matches no more than most does.
func (t *translator) irregular(most string) string {
	if t.atMost {
		return "(?:" + most + ")"
	}
	return noRune
}

func (t *translator) group() string {
	looksAround := t.skip("?=", "?!", "?<=", "?<!")
	switch {
	case looksAround, t.skip("?:"):
	case t.skip("?<"):
		t.until(">")
	case t.skip("?"):
		t.unknown = true
	}
	inner := t.terms()
	if t.unknown = !t.skip(")") || t.unknown; looksAround {
		return t.irregular("")
	}
	return "(?:" + inner + ")"
}

// repeat follows a brace, which is a literal unless it begins a count.
func (t *translator) repeat() string {
	counts, rest, closed := strings.Cut(t.rest, "}")
	if !closed || counts == "" || strings.Trim(counts, "0123456789,") != "" {
		return literal('{')
	}
	t.rest = rest
	least, most, isRange := strings.Cut(counts, ",")
	number := func(digits string) string {
		n, err := strconv.ParseUint(digits, 10, 16)
		t.unknown = t.unknown || err != nil
		return strconv.FormatUint(n, 10)
	}
	switch {
	case !isRange:
		return "{" + number(least) + "}"
	case most == "":
		return "{" + number(least) + ",}"
	}
	return "{" + number(least) + "," + number(most) + "}"
}

func (t *translator) escapedTerm() string {
	switch {
	case t.skip("b"):
		return `\b`
	case t.skip("B"):
		return `\B`
	case t.skip("k<"):
		t.until(">")
		return t.irregular(anyRune + "*")
	case t.skip("1", "2", "3", "4", "5", "6", "7", "8", "9"):
		t.rest = strings.TrimLeft(t.rest, "0123456789")
		return t.irregular(anyRune + "*")
	}
	text, _ := t.escape()
	return "[" + text + "]"
}

func (t *translator) class() string {
	negated := t.skip("^")
	var members strings.Builder
	for !t.skip("]") && !t.unknown {
		first, single := t.member()
		members.WriteString(first)
		if strings.HasPrefix(t.rest, "-]") || !t.skip("-") {
			continue
		}
		if last, isEnd := t.member(); single && isEnd {
			members.WriteString("-" + last)
		} else { // as in [\w-.], the dash is itself
			members.WriteString(literal('-') + last)
		}
	}
	switch {
	case members.Len() == 0 && negated:
		return anyRune
	case members.Len() == 0:
		return noRune
	case negated:
		return "[^" + members.String() + "]"
	}
	return "[" + members.String() + "]"
}

// member takes one rune of a class, or a set of them.
func (t *translator) member() (text string, single bool) {
	switch {
	case t.skip(`\b`):
		return literal('\b'), true
	case t.skip(`\`):
		return t.escape()
	case strings.HasPrefix(t.rest, "[:"):
		t.unknown = true // a POSIX class
	}
	return literal(t.rune()), true
}

// escape follows a backslash, and gives text for use within brackets.
func (t *translator) escape() (text string, single bool) {
	r := t.rune()
	switch r {
	case 'd', 'D', 'w', 'W':
		return `\` + string(r), false
	case 's':
		return spaces, false
	case 'S':
		return nonSpaces, false
	case 'p', 'P':
		t.unknown = !t.skip("{") || t.unknown
		t.skip("Script=", "sc=", "General_Category=", "gc=")
		return `\` + string(r) + "{" + t.until("}") + "}", false
	case 'f', 'n', 'r', 't', 'v':
		return `\` + string(r), true
	case '0':
		t.unknown = t.unknown || t.rest != "" && unicode.IsDigit(rune(t.rest[0]))
		r = 0
	case 'x':
		r = t.hex(2)
	case 'u':
		r = t.codePoint()
	default:
		t.unknown = t.unknown || unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return literal(r), true
}

func (t *translator) codePoint() rune {
	var r rune
	if t.skip("{") {
		r = t.hex(strings.IndexByte(t.rest, '}'))
		t.skip("}")
	} else {
		r = t.hex(4)
	}
	// What half of a pair matches depends on a flag, which validators set differently.
	t.unknown = t.unknown || utf16.IsSurrogate(r)
	return r
}

func (t *translator) hex(digits int) rune {
	if digits < 0 || digits > len(t.rest) {
		t.unknown = true
		return 0
	}
	n, err := strconv.ParseUint(t.rest[:digits], 16, 21)
	t.rest, t.unknown = t.rest[digits:], t.unknown || err != nil
	return rune(n)
}
