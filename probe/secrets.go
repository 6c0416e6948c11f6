package probe

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/internal/wire"
)

const redacted = "REDACTED"

// secrets are the values that are taken out of all that is recorded, in case a
// server echoes them.
type secrets struct {
	list []secret // longest first
	// fromUser is false while there are only session ids, which need no search for escaped forms.
	fromUser bool
}

type secret struct {
	value string
	// wordOnly is for a value that could be part of ordinary text. It is taken
	// out only where it stands alone, and never from a member's name.
	wordOnly bool
	fromUser bool
}

func (s *secrets) addHeader(header http.Header) {
	for name, values := range header {
		switch name {
		case "Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "Host", "Origin", "User-Agent":
			continue
		}
		for _, value := range values {
			s.add(value, netguard.IsSecretName(name))
			if _, token, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "Authorization") {
				s.add(strings.TrimSpace(token), true)
			}
			if cookies, err := http.ParseCookie(value); err == nil && name == "Cookie" {
				for _, cookie := range cookies {
					s.add(cookie.Value, true)
				}
			}
		}
	}
}

func (s *secrets) addURL(u *url.URL) {
	if password, set := u.User.Password(); set {
		s.add(password, true)
	} else {
		s.add(u.User.Username(), true)
	}
	for name, values := range u.Query() {
		if netguard.IsSecretName(name) {
			for _, value := range values {
				s.add(value, true)
			}
		}
	}
}

func (s *secrets) addEnv(env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if netguard.IsSecretName(name) {
			s.add(value, true)
		} else if u, err := url.Parse(value); err == nil {
			s.addURL(u)
		}
	}
}

// add skips what cannot be told from the protocol's own words or from prose:
// taking "test" or "1" out of a tool list would change the list.
func (s *secrets) add(value string, credential bool) {
	short, hasDigit := len(value) < 8, strings.ContainsAny(value, "0123456789")
	if len(value) < 4 || short && (!credential || !hasDigit) || wire.IsDate(value) || value == "complete" {
		return
	}
	s.fromUser = true
	wordOnly := short || !hasDigit && (!credential || len(value) < 16)
	s.insert(secret{value, wordOnly, true})
	s.insert(secret{url.QueryEscape(value), wordOnly, true})
}

func (s *secrets) addSession(id string) {
	if len(id) >= 8 && !wire.IsDate(id) {
		// A server without sessions may send a word such as "stateless".
		if strings.ContainsAny(id, "0123456789") || len(id) >= 20 {
			s.insert(secret{value: id})
		}
	}
}

func (s *secrets) insert(added secret) {
	if !slices.Contains(s.list, added) {
		s.list = append(s.list, added)
		slices.SortFunc(s.list, func(a, b secret) int {
			return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.value, b.value))
		})
	}
}

func (s *secrets) scrub(text string) string {
	text, _ = s.replace(text, false)
	return text
}

// replace also reports whether it took out a secret of the user's.
func (s *secrets) replace(text string, isName bool) (scrubbed string, echoed bool) {
	for _, secret := range s.list {
		before := text
		if !secret.wordOnly {
			text = strings.ReplaceAll(text, secret.value, redacted)
		} else if !isName {
			text = replaceWord(text, secret.value)
		}
		echoed = echoed || secret.fromUser && text != before
	}
	return text, echoed
}

func replaceWord(text, word string) string {
	if !strings.Contains(text, word) {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		if out.WriteString(before); !found {
			return out.String()
		}
		if before != "" && inWord(before[len(before)-1]) || after != "" && inWord(after[0]) {
			out.WriteString(word)
		} else {
			out.WriteString(redacted)
		}
		text = after
	}
}

func inWord(b byte) bool { return b == '_' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' }

// scrubJSON scrubs the strings of a JSON text, however they are escaped, and
// leaves every other byte as it was.
func (s *secrets) scrubJSON(text []byte) (scrubbed []byte, echoed bool) {
	if !s.fromUser && !slices.ContainsFunc(s.list, func(s secret) bool { return bytes.Contains(text, []byte(s.value)) }) {
		return text, false
	}
	for {
		start := bytes.IndexByte(text, '"')
		end := start + 1
		for start >= 0 && end < len(text) && text[end] != '"' {
			if end++; text[end-1] == '\\' {
				end++
			}
		}
		if start < 0 || end >= len(text) {
			return append(scrubbed, text...), echoed
		}
		literal, rest := text[start:end+1], text[end+1:]
		scrubbed = append(scrubbed, text[:start]...)
		value, _ := canon.Parse(literal)
		clean, found := s.replace(value.Text(), bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(":")))
		if clean == value.Text() {
			scrubbed = append(scrubbed, literal...)
		} else {
			scrubbed = canon.AppendString(scrubbed, clean)
		}
		text, echoed = rest, echoed || found
	}
}
