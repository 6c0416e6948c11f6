package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
)

// Echoed stands where a server repeated one of the Values. Fingerprints cover it.
const Echoed = "REDACTED"

// Values are the values that a server was given, to be taken out of what it says.
// The zero Values has none.
type Values struct {
	list []secret // longest first
	// fromUser is false while there are only session ids, which need no search for escaped forms.
	fromUser bool
}

type secret struct {
	value string
	// wordOnly is for a value that could be part of ordinary text. It is taken
	// out only where it stands alone, and never from a field's name.
	wordOnly bool
	fromUser bool
}

// AddHeader adds the values of request headers, with the tokens, passwords and cookies in them.
func (s *Values) AddHeader(header http.Header) {
	for name, values := range header {
		switch name {
		case "Accept", "Accept-Encoding", "Accept-Language", "Content-Type", "Host", "Origin", "User-Agent":
			continue
		}
		for _, value := range values {
			s.add(value, isSecretName(name))
			if _, token, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "Authorization") {
				s.AddCredential(strings.TrimSpace(token))
			}
			s.addBasic(value)
			if cookies, err := http.ParseCookie(value); err == nil && name == "Cookie" {
				for _, cookie := range cookies {
					s.add(cookie.Value, true)
				}
			}
		}
	}
}

// addBasic adds what a server reads from "Basic dXNlcjpwYXNz". A key often stands in the user's place.
func (s *Values) addBasic(value string) {
	scheme, encoded, _ := strings.Cut(value, " ")
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	if user, password, _ := strings.Cut(string(decoded), ":"); err == nil && strings.EqualFold(scheme, "Basic") {
		s.AddCredential(password)
		if password == "" || !ordinary(user) {
			s.AddCredential(user)
		}
	}
}

// AddCredential adds a value that is known to be one, such as an access token.
func (s *Values) AddCredential(value string) { s.add(value, true) }

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// AddURL adds a URL's password, and the query values whose names say that they are secret.
func (s *Values) AddURL(u *url.URL) {
	if password, set := u.User.Password(); set {
		s.add(password, true)
	} else {
		s.add(u.User.Username(), true)
	}
	for name, values := range u.Query() {
		if isSecretName(name) {
			for _, value := range values {
				s.add(value, true)
			}
		}
	}
}

// AddEnv adds the credentials among NAME=value pairs.
func (s *Values) AddEnv(env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if isSecretName(name) {
			s.add(value, true)
		} else if u, err := url.Parse(value); err == nil {
			s.AddURL(u)
		}
	}
}

// add skips what cannot be told from the protocol's own words or from prose:
// taking "test" or "1" out of a tool list would change the list.
func (s *Values) add(value string, credential bool) {
	short, hasDigit := len(value) < 8, strings.ContainsAny(value, "0123456789")
	if len(value) < 4 || short && (!credential || !hasDigit) || isDate(value) || value == "complete" {
		return
	}
	s.fromUser = true
	wordOnly := short || !hasDigit && (!credential || len(value) < 16)
	s.insert(secret{value, wordOnly, true})
	s.insert(secret{url.QueryEscape(value), wordOnly, true})
}

// AddSession adds a session id.
func (s *Values) AddSession(id string) {
	if len(id) >= 8 && !isDate(id) {
		// A server without sessions may send a word such as "stateless".
		if strings.ContainsAny(id, "0123456789") || len(id) >= 20 {
			s.insert(secret{value: id})
		}
	}
}

func (s *Values) insert(added secret) {
	at, found := slices.BinarySearchFunc(s.list, added, func(a, b secret) int {
		return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.value, b.value))
	})
	if !found {
		s.list = slices.Insert(s.list, at, added)
		return
	}
	known := &s.list[at]
	known.wordOnly, known.fromUser = known.wordOnly && added.wordOnly, known.fromUser || added.fromUser
}

// Remove returns text with Echoed in place of each value.
func (s *Values) Remove(text string) string {
	text, _ = s.replace(text, false)
	return text
}

// replace also reports whether it took out a secret of the user's.
func (s *Values) replace(text string, isName bool) (scrubbed string, echoed bool) {
	for _, secret := range s.list {
		before := text
		if !secret.wordOnly {
			text = strings.ReplaceAll(text, secret.value, Echoed)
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
			out.WriteString(Echoed)
		}
		text = after
	}
}

func inWord(b byte) bool { return b == '_' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' }

// RemoveJSON is Remove for the strings of a JSON text, however they are escaped. It leaves
// every other byte as it was, and reports whether it took out a value of the user's.
func (s *Values) RemoveJSON(text []byte) (scrubbed []byte, echoed bool) {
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
