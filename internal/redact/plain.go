// Package redact keeps secrets out of what Lookout stores and shows. Of an address it shows only
// what is plain, and from a server's text it removes the values that the server was given.
package redact

import (
	"net/url"
	"slices"
	"strings"
)

// Mark stands for a part that is not shown.
const Mark = "[redacted]"

const (
	// maxWord is below the length of generated keys, and holds "infrastructure".
	maxWord = 14
	// maxDigits holds "v1" and "x402", and not a year.
	maxDigits = 3

	letters, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
)

// PlainSegment reports whether a segment of a path is lower-case words, each with at most a small
// number in it, as in "v1", "@acme", "n8n" and "tide-tables".
func PlainSegment(segment string) bool {
	words := strings.FieldsFunc(strings.TrimPrefix(segment, "@"), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return !slices.ContainsFunc(words, func(word string) bool {
		number := strings.TrimLeft(word, letters)
		after := strings.TrimLeft(number, digits)
		// Letters go on after a number only in short forms, such as "a2a" and "v1beta".
		return len(word) > maxWord || len(number)-len(after) > maxDigits || strings.Trim(after, letters) != "" || after != "" && len(word)-len(after) > 2
	})
}

// PlainURL reports whether all of a URL can be shown: it is an origin and plain segments.
func PlainURL(u *url.URL) bool {
	return u.User == nil && u.RawQuery == "" && u.Fragment == "" && u.Opaque == "" && Path(u.EscapedPath()) == u.EscapedPath()
}

// URL returns the origin and the plain segments of an address, which need be neither valid nor
// have a scheme. Mark stands for each other part.
func URL(address string) string {
	scheme := ""
	if name, rest, ok := strings.Cut(address, "://"); ok && strings.Trim(strings.ToLower(name), letters+"+") == "" {
		scheme, address = name+"://", rest
	}
	end := strings.IndexAny(address+"/", `/\?#`)
	host, user := address[:end], ""
	if at := strings.LastIndexByte(host, '@'); at >= 0 {
		host, user = host[at+1:], Mark+"@"
	}
	// What is no host may be the start of a password, of which the rest would pass for a path.
	if !isHost(host) {
		return scheme + Mark
	}
	return scheme + user + host + Path(address[end:])
}

func isHost(host string) bool {
	u, err := url.Parse("//" + host)
	return err == nil && !strings.ContainsAny(u.Hostname(), `=;,&$%!*'"()<>+~`) && (host == "" || host[0] == '[' || !strings.Contains(u.Hostname(), ":"))
}

// Path is URL for what follows the origin.
func Path(rest string) string {
	tail := ""
	if at := strings.IndexAny(rest, "?#"); at >= 0 {
		rest, tail = rest[:at], rest[at:at+1]+Mark
	}
	segments := strings.Split(rest, "/")
	for i, segment := range segments {
		if !PlainSegment(segment) {
			segments[i] = Mark
		}
	}
	return strings.Join(segments, "/") + tail
}

// Text returns what can be shown of something that was typed in place of a name or a URL, and may
// be a pasted command or header: names and plain URLs, up to the first thing that takes a value.
func Text(text string) string {
	var shown strings.Builder
	for first := true; ; first = false {
		rest := strings.TrimLeft(text, " \t\r\n")
		shown.WriteString(text[:len(text)-len(rest)])
		if rest == "" {
			return shown.String()
		}
		word := rest[:strings.IndexAny(rest+" ", " \t\r\n")]
		text = rest[len(word):]
		safe := showWord(word, first)
		shown.WriteString(safe)
		takesValue := word[0] == '-' && word != "-y" || strings.HasSuffix(word, ":") || strings.EqualFold(word, "Bearer")
		if (safe != word || takesValue) && strings.TrimSpace(text) != "" {
			return shown.String() + " " + Mark
		}
	}
}

func showWord(word string, first bool) string {
	pieces := strings.FieldsFunc(strings.ToLower(word), func(r rune) bool { return r == '/' || r == '@' })
	kind, name, _ := strings.Cut(word, ":")
	switch {
	case name != "" && slices.Contains([]string{"npm", "pypi", "oci"}, kind):
		return kind + ":" + showWord(name, first)
	case strings.ContainsAny(word, ":?#=") || strings.Count(word, "/") > 1:
		return URL(word)
	case first || !slices.ContainsFunc(pieces, func(piece string) bool { return !PlainSegment(piece) }):
		return word
	}
	return Mark
}
