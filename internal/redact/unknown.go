package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// minPassword is the length from which a word with a number in it is no longer taken for one like "sqlite3".
const minPassword = 8

var (
	// assignment finds name=value and name: value, as in a connection string, a header or JSON.
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w-]+)["']?\s*(?:=|:\s|["']:)\s*["']?(?:Bearer\s+|Basic\s+)?([^\s"';&,=]+)`)
	})
	// userInfo finds the password of user:password@host, which need not be a valid URL.
	userInfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|://|=)[\w.-]*:([^\s/@]+)@`) })
)

// AddNamed adds the value of an option or a variable whose name says that it is secret, even an ordinary word.
func (s *Values) AddNamed(name, value string) {
	if isSecretName(name) {
		s.AddCredential(value)
	}
}

// AddUnknown adds a value that may be or hold a secret, such as an argument or a whole URL: all of
// it, and each piece of it, unless that is made of ordinary words.
func (s *Values) AddUnknown(value string) {
	pieces := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n/\\?&=:@,;\"'()[]{}", r) })
	if pieces = slices.DeleteFunc(pieces, ordinary); len(pieces) > 0 {
		s.add(value, strings.ToLower(value) != strings.ToUpper(value))
	}
	for _, piece := range pieces {
		s.add(piece, false)
		if decoded, err := url.PathUnescape(piece); err == nil {
			s.add(decoded, false)
		}
		// A short option takes its value without a space, as in -pPASSWORD.
		if len(piece) > 2 && piece[0] == '-' && piece[1] != '-' && !ordinary(piece[2:]) {
			s.add(piece[2:], false)
		}
		// A server may split its argument at any mark.
		for word := range strings.FieldsFuncSeq(piece, isMark) {
			if likePassword(word) {
				s.add(word, false)
			}
		}
	}
	if name, assigned, ok := strings.Cut(value, "="); ok {
		s.AddNamed(name, assigned)
	}
	// The search goes on within each value, since that of --dsn=password=x starts another assignment.
	for rest := value; ; {
		at := assignment().FindStringSubmatchIndex(rest)
		if at == nil {
			break
		}
		s.AddNamed(rest[at[2]:at[3]], rest[at[4]:at[5]])
		rest = rest[at[4]:]
	}
	if match := userInfo().FindStringSubmatch(value); match != nil {
		s.AddCredential(match[1])
	}
	if u, err := url.Parse(value); err == nil {
		s.AddURL(u)
	}
	if at := strings.Index(value, "Basic "); at >= 0 {
		s.addBasic(value[at:])
	}
}

// ordinary reports whether a piece could stand in any sentence or be an option's name.
func ordinary(piece string) bool {
	piece = strings.TrimLeft(piece, "-.")
	return piece == "" || PlainSegment(strings.ToLower(piece[:1])+piece[1:]) && !slices.ContainsFunc(strings.FieldsFunc(piece, isMark), likePassword)
}

func isMark(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func likePassword(word string) bool {
	return len(word) >= minPassword && strings.ContainsAny(word, digits) && strings.ContainsFunc(word, unicode.IsLetter)
}
