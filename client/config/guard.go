package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Guard is what an entry that starts `lookout guard` tells it, beside the server.
type Guard struct {
	Lock      Template
	Transport string
	// Headers maps the variable that holds a header to its name. Bearer is a variable with a token.
	Headers map[string]string
	Bearer  string
	// Words is how many words of the entry's command are the guard's own.
	Words int
}

// seeThroughGuard gives an entry that starts the guard under its own name the command, or the address
// and headers, of the server behind it. A program of the project's is no guard, whatever its name.
func seeThroughGuard(e Entry) Entry {
	words := e.Command
	if len(words) < 5 || words[1].String() != "guard" {
		return e
	}
	if first := words[0].String(); program(first) != "lookout" || strings.ContainsAny(first, `/\`) && !filepath.IsAbs(first) {
		return e
	}
	inner, guard, names := e, &Guard{Headers: map[string]string{}, Words: len(words)}, []string{}
	inner.Guard, inner.Command = guard, nil
	for at := 2; at < len(words); at++ {
		option, text, joined := strings.Cut(words[at].String(), "=")
		if words[at].String() == "--" {
			inner.Command, guard.Words = words[at+1:], at+1
			break
		}
		if !strings.HasPrefix(option, "--") {
			names = append(names, words[at].String())
			continue
		}
		if !joined && at+1 < len(words) {
			at++
			text = words[at].String()
		}
		switch value := e.File.Client.dialect().parse(text); option {
		case "--lock":
			guard.Lock = value
		case "--url":
			inner.URL = value
		case "--transport":
			guard.Transport = text
		case "--ca-file":
		case "--bearer-env":
			guard.Bearer = text
			inner.Headers = append(inner.Headers, Setting{"Authorization", slices.Concat(plain("Bearer "), e.valueOf(text))})
		case "--header-env":
			header, name, _ := strings.Cut(text, "=")
			guard.Headers[name] = header
			inner.Headers = append(inner.Headers, Setting{header, e.valueOf(name)})
		default:
			return e
		}
	}
	if !slices.Equal(names, []string{e.Name}) || inner.Remote() == (len(inner.Command) > 0) {
		return e
	}
	if inner.Remote() {
		inner.Command = nil
	}
	return inner
}

// valueOf returns what the entry's command finds in a variable.
func (e Entry) valueOf(name string) Template {
	for _, setting := range slices.Backward(e.Env) {
		if setting.Name == name {
			return setting.Value
		}
	}
	return variable(name)
}

// Matches reports whether a client could have made text of the template. A reference stands for
// anything, since only the client knows its value.
func (t Template) Matches(text string) bool {
	if t.String() == text {
		return true
	}
	var pattern strings.Builder
	for _, p := range t {
		if p.kind == literal || p.kind == foreign {
			pattern.WriteString(regexp.QuoteMeta(p.text))
		} else {
			pattern.WriteString(".*")
		}
	}
	matched, _ := regexp.MatchString("(?s)^"+pattern.String()+"$", text)
	return matched
}
