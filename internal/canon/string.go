package canon

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The two-character escapes of JSON, and what they stand for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

const unicodeEscapeLen = len(`\u0000`)

func (p *parser) string() (Value, error) {
	text, start := p.text, p.at
	var escaped bool
	var bits byte
	for i := start + 1; i < len(text); i++ {
		c := text[i]
		bits |= c
		switch {
		case c > '\\' || c > '"' && c < '\\':
		case c == '"':
			p.at = i + 1
			v, body := Value{raw: text[start:p.at]}, text[start+1:i]
			if valid := bits < utf8.RuneSelf || utf8.ValidString(body); escaped || !valid {
				v.node = unescape(body, valid)
			}
			return v, nil
		case c == '\\':
			_, size := readEscape(text[i:])
			if size == 0 {
				p.at = i + 1
				return Value{}, p.expected(`an escape such as \n, \\ or \u00e9`)
			}
			escaped = true
			i += size - 1
		case c < ' ':
			p.at = i
			return Value{}, p.refuse(Syntax, "a line break or control character inside a string")
		}
	}
	p.at = len(text)
	return Value{}, p.expected(`'"'`)
}

// readEscape decodes the escape that s starts with to a UTF-16 code unit. The size is 0 if there is none.
func readEscape(s string) (unit rune, size int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(escapeLetters, s[1]); i >= 0 {
		return rune(escapedBytes[i]), 2
	}
	if s[1] != 'u' || len(s) < unicodeEscapeLen {
		return 0, 0
	}
	n, err := strconv.ParseUint(s[2:unicodeEscapeLen], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(n), unicodeEscapeLen
}

// unescape decodes the inside of a string whose escapes are known to be well formed.
func unescape(body string, validUTF8 bool) *node {
	n := &node{}
	if !validUTF8 {
		n.flaw, body = InvalidUTF8, strings.ToValidUTF8(body, "\uFFFD")
	}
	var text strings.Builder
	text.Grow(len(body))
	for i := strings.IndexByte(body, '\\'); i >= 0; i = strings.IndexByte(body, '\\') {
		text.WriteString(body[:i])
		r, size := readEscape(body[i:])
		body = body[i+size:]
		if utf16.IsSurrogate(r) {
			low, size := readEscape(body)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				body = body[size:]
			} else if validUTF8 {
				n.flaw = LoneSurrogate
			}
		}
		text.WriteRune(r)
	}
	text.WriteString(body)
	n.text = text.String()
	return n
}

// AppendString appends valid UTF-8 as a JSON string with RFC 8785's escapes. It does not normalise.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		if j := strings.IndexByte(escapedBytes, c); j >= 0 {
			dst = append(dst, '\\', escapeLetters[j])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(append(dst, s[start:]...), '"')
}

// CompareUTF16 orders two valid UTF-8 strings by UTF-16 code unit, as JavaScript's sort does.
func CompareUTF16[T string | []byte](a, b T) int {
	for i := range min(len(a), len(b)) {
		x, y := a[i], b[i]
		if x == y {
			continue
		}
		// Byte order is right except that U+E000 to U+FFFF (first byte EE or EF) follow the
		// surrogate pairs (first byte F0 and up).
		if x >= 0xEE && y >= 0xEE && (x >= 0xF0) != (y >= 0xF0) {
			x, y = y, x
		}
		return int(x) - int(y)
	}
	return len(a) - len(b)
}
