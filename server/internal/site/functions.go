package site

import (
	"html/template"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/phrase"
)

// functions are those that every template may call. None of them makes HTML.
func functions(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"moment":   phrase.Moment,
		"span":     phrase.Span,
		"count":    phrase.Count[int],
		"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"day":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
		"ago":      func(t time.Time) string { return ago(now().Sub(t)) },
		"sentence": sentence,
		"linkable": linkable,
		"refPath":  refPath,
	}
}

func ago(age time.Duration) string {
	if age < time.Minute {
		return "just now"
	}
	return phrase.Span(age) + " ago"
}

// sentence makes one of an error's text.
func sentence(text string) string {
	initial, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(initial)) + strings.TrimSuffix(text[size:], ".") + "."
}

// linkable reports an http or https address that is shown whole, as it was declared.
func linkable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && !strings.ContainsAny(address, `\… `)
}

// refPath is a ref as the end of a path. Its slashes stay, unless a browser or the router would tidy them away.
func refPath(ref string) string {
	segments := strings.Split(ref, "/")
	for i, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return url.PathEscape(ref)
		}
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}
