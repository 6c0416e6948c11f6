package site

import (
	"encoding/json"
	"html/template"
	"net/mail"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/report"
)

// functions are those that every template may call. None of them makes HTML.
func functions(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"moment":      text.Moment,
		"span":        text.Span,
		"count":       text.Count[int],
		"iso":         func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"day":         date,
		"ago":         func(t time.Time) string { return text.Ago(t, now()) },
		"linkable":    linkable,
		"refPath":     report.TargetPath,
		"yes":         isTrue,
		"number":      text.Number,
		"capital":     capital,
		"join":        func(items []string) string { return strings.Join(items, ", ") },
		"trim":        strings.TrimSpace,
		"brief":       func(content string) string { return text.Line(content, 280) },
		"float":       func(value float64) float64 { return value }, // printf would show a pointer's address
		"estimate":    text.Estimate,
		"percent":     text.Percent,
		"mebibytes":   func(bytes int) int { return bytes >> 20 },
		"contactLink": contactLink,
		"badgePath":   badgePath,
		"groupPath":   groupPath,
		"stateMark":   func(state string) mark { return stateMark(check.State(state)) },
		"reveal":      func(text string, findings []report.Finding) []piece { return reveal(text, len(findings) > 0) },
		"headline":    headline,
		"indented":    indented,
		"json":        json.Marshal,
		"outcome":     func(r report.Resource) string { return r.Outcome(now()) },
	}
}

func date(t time.Time) string { return t.UTC().Format("2 Jan 2006") }

// contactLink is empty for a contact that is neither a web address nor an e-mail address.
func contactLink(contact string) string {
	if linkable(contact) {
		return contact
	}
	if address, err := mail.ParseAddress(strings.TrimPrefix(contact, "mailto:")); err == nil {
		return "mailto:" + address.Address
	}
	return ""
}

// sentence makes one of an error's text.
func sentence(text string) string { return strings.TrimSuffix(capital(text), ".") + "." }

func capital(text string) string {
	initial, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(initial)) + text[size:]
}

// linkable reports an http or https address that is shown whole, as it was declared.
func linkable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && !strings.ContainsAny(address, `\… `)
}
