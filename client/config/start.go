package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxStartTimeout keeps a config from holding an audit up for hours.
const maxStartTimeout = 10 * time.Minute

// StartTimeout returns the time that the entry gives its server to start, or zero. Other clients'
// "timeout" is for calls.
func (e Entry) StartTimeout() time.Duration {
	units := map[string]time.Duration{"startup_timeout_sec": time.Second, "startup_timeout_ms": time.Millisecond}
	switch e.File.Client {
	case Gemini, OpenCode:
		units["timeout"] = time.Millisecond
	case Zed, Cline:
		units["timeout"] = time.Second
	default:
	}
	var longest time.Duration
	for key, unit := range units {
		if count, err := strconv.ParseFloat(strings.ReplaceAll(e.written.get(key).text, "_", ""), 64); err == nil && count > 0 {
			longest = max(longest, time.Duration(min(count*float64(unit), float64(maxStartTimeout))))
		}
	}
	return longest
}

// Fill resolves part of a command without reading a variable or a file: what has no written fallback
// gets the placeholder for its name.
func (r *Resolver) Fill(t Template, placeholder func(name string) string) string {
	var b strings.Builder
	for _, p := range t {
		var value string
		switch {
		case p.kind == literal, p.kind == foreign:
			b.WriteString(p.text)
			continue
		case p.kind == place && (p.name == "/" || p.name == "pathSeparator"):
			value = "/"
		case p.kind == place:
			value, _ = r.places.lookup(p.name)
		case p.fallback != nil:
			b.WriteString(*p.fallback)
			continue
		case p.name == "HOME", p.name == "USERPROFILE":
			value = r.places.Home
		case p.name == "PWD":
			value = r.places.Project
		}
		b.WriteString(cmp.Or(value, placeholder(cmp.Or(p.name, p.text))))
	}
	return b.String()
}

// WithoutOverridden returns the text less each fallback in whose place this machine's client has another value.
func (r *Resolver) WithoutOverridden(t Template) Template {
	t = slices.Clone(t)
	for i, p := range t {
		if p.fallback != nil && !r.fallsBack(p, true) {
			t[i].fallback = nil
		}
	}
	return t
}
