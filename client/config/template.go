package config

import (
	"regexp"
	"strings"
	"sync"
)

// Template is a config's string, split into plain text and references.
type Template []part

type part struct {
	kind partKind
	// text is the part as it was written.
	text string
	// name is the variable, file or folder that is meant.
	name     string
	fallback *string
	// provided is the value that a file of the project gives the variable. It may be a secret.
	provided string
}

type partKind int

const (
	literal partKind = iota
	environment
	fileContent
	// place is a folder or separator that the client knows, such as ${workspaceFolder}.
	place
	// prompt is a value that only the client has, such as ${input:token}.
	prompt
	// foreign looks like a reference, but this client leaves it as it is.
	foreign
)

// Empty reports whether nothing was written.
func (t Template) Empty() bool { return len(t) == 0 }

// String returns the text as it was written.
func (t Template) String() string {
	var b strings.Builder
	for _, p := range t {
		b.WriteString(p.text)
	}
	return b.String()
}

func plain(text string) Template {
	if text == "" {
		return nil
	}
	return Template{{text: text}}
}

func variable(name string) Template {
	return Template{{kind: environment, text: "${" + name + "}", name: name}}
}

// dialect is the set of forms that a client expands.
type dialect struct {
	braces  bool // ${V} and ${V:-fallback}
	bare    bool // $V
	prefix  bool // ${env:V} and ${file:path}
	noSigil bool // {env:V} and {file:path}
	places  bool // ${workspaceFolder} and its kin
}

var referencePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{\{[^{}]*\}\}|\$\{[^{}]*\}|\{(?:env|file):[^{}]*\}|\$[A-Za-z_][A-Za-z0-9_]*`)
})

func (d dialect) parse(text string) Template {
	if !strings.ContainsAny(text, "${") {
		return plain(text)
	}
	var t Template
	done := 0
	for _, span := range referencePattern().FindAllStringIndex(text, -1) {
		reference := d.reference(text[span[0]:span[1]], text[:span[0]])
		if reference.kind == literal {
			continue
		}
		t = append(append(t, plain(text[done:span[0]])...), reference)
		done = span[1]
	}
	return append(t, plain(text[done:])...)
}

func (d dialect) reference(text, before string) part {
	p := part{kind: foreign, text: text}
	if !strings.HasSuffix(text, "}") {
		name := text[1:]
		startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], " =/:")
		switch {
		case d.bare:
			p.kind, p.name = environment, name
		case !startsWord || name != strings.ToUpper(name):
			p.kind = literal
		}
		return p
	}
	sigil := text[0] == '$'
	inner := text[strings.IndexByte(text, '{')+1 : len(text)-1]
	scheme, argument, _ := strings.Cut(inner, ":")
	prefixed := (sigil && d.prefix || !sigil && d.noSigil) && !strings.HasPrefix(argument, "-")
	switch {
	case prefixed && scheme == "env":
		p.kind, p.name = environment, strings.TrimSpace(argument)
	case prefixed && scheme == "file":
		p.kind, p.name = fileContent, strings.TrimSpace(argument)
	case !sigil:
	case strings.HasPrefix(inner, "{"), scheme == "input", scheme == "command", scheme == "config", strings.HasPrefix(inner, "user_config."):
		p.kind = prompt
	case d.places && Places{}.knows(inner):
		p.kind, p.name = place, inner
	case d.braces:
		name, fallback, hasFallback := strings.Cut(inner, ":-")
		if !strings.Contains(name, ":") && name != "" {
			p.kind, p.name = environment, name
			if hasFallback {
				p.fallback = &fallback
			}
		}
	}
	return p
}
