package words

import (
	"html"
	"strings"
	"unicode/utf8"
)

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdefABCDEF"
	capitals  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	wordBytes = "abcdefghijklmnopqrstuvwxyz_" + capitals + digits
)

func asciiLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// span counts the leading bytes of s that are in set, up to limit, which keeps reading linear.
func span(s, set string, limit int) int {
	n := 0
	for n < len(s) && n < limit && strings.IndexByte(set, s[n]) >= 0 {
		n++
	}
	return n
}

// address recognises a mail address from its @, a link from its ://, a phone number or an account.
func address(text string, at int) (mark rune, length int) {
	rest := text[at+1:]
	switch text[at] {
	case '@':
		host := strings.TrimRight(rest[:span(rest, wordBytes+".-", 100)], ".")
		if at > 0 && text[at-1] > ' ' && strings.Contains(host, ".") && asciiLetter(host[len(host)-1]) {
			return emailMark, 1 + len(host)
		}
	case ':':
		if strings.HasPrefix(rest, "//") {
			return linkMark, 1 + len(strings.TrimRight(rest[:span(rest, wordBytes+"./-?=&%#:~+", 300)], ".?:"))
		}
	case '+':
		if n := len(strings.TrimRight(rest[:span(rest, digits+" -", 20)], " -")); n >= 8 && rest[0] != ' ' {
			return emailMark, 1 + n
		}
	case '0':
		if rest != "" && rest[0]|0x20 == 'x' {
			if n := span(rest[1:], hexDigits, 65); n >= 8 && n <= 64 {
				return accountMark, 2 + n
			}
		}
	}
	if len(rest) > 14 && span(text[at:], capitals, 3) == 2 && span(rest[1:], digits, 2) == 2 { // an IBAN
		if n := span(text[at:], capitals+digits, 35); n >= 15 && n <= 34 {
			return accountMark, n
		}
	}
	return 0, 0
}

// markup recognises a formatting tag or a character reference, and gives the character it stands for.
func markup(s string) (r rune, length int) {
	switch s[0] {
	case '<':
		end := strings.IndexByte(s[:min(len(s), 10)], '>')
		if end < 0 {
			break
		}
		switch strings.ToLower(strings.Trim(s[1:end], "/ ")) {
		case "a", "b", "i", "u", "s", "em", "strong", "span", "code", "mark", "small", "sub", "sup", "wbr", "!---->", "!----":
			return '\u200b', end + 1
		case "br", "p", "div":
			return ' ', end + 1
		}
	case '&':
		if end := strings.IndexByte(s[:min(len(s), 10)], ';'); end > 0 {
			if text := html.UnescapeString(s[:end+1]); utf8.RuneCountInString(text) == 1 {
				r, _ = utf8.DecodeRuneInString(text)
				return r, end + 1
			}
		}
	}
	return 0, 0
}

func abbreviation(before string) bool {
	return strings.HasSuffix(before, "e.g") || strings.HasSuffix(before, "i.e") || strings.HasSuffix(before, "E.g")
}

// lineGap tells a wrapped line from one that starts a paragraph, a list item or a "name: meaning" entry.
func lineGap(line string) gap {
	line = line[span(line, " \t\r", 40):]
	if line == "" || line[0] == '\n' || line[0] == '#' {
		return sentenceGap
	}
	if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "•") {
		return itemGap
	}
	if n := span(line, digits, 2); n > 0 && (strings.HasPrefix(line[n:], ". ") || strings.HasPrefix(line[n:], ") ")) {
		return itemGap
	}
	if n := span(line, wordBytes, 40); n > 0 && (strings.HasPrefix(line[n:], ":") || strings.HasPrefix(line[n:], " (")) {
		return sentenceGap
	}
	return wordGap
}
