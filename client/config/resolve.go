package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

const maxReferencedFile = 64 << 10

// Resolver fills in the references of one entry, and remembers what it filled in.
type Resolver struct {
	places Places
	// consent allows reading variables and files. Without it no value of theirs is used.
	consent bool
	// resolved is every text so far and every value in them.
	resolved []string
	reads    int
}

// NewResolver returns a resolver for the entries of file.
func NewResolver(places Places, file File, consent bool) *Resolver {
	places.Project, places.pluginRoot = cmp.Or(file.Dir, places.Project), file.PluginRoot
	return &Resolver{places: places, consent: consent}
}

// UnresolvedError names a reference that has no value.
type UnresolvedError struct {
	Reference string
	// NeedsConsent is true when the value was not even looked for.
	NeedsConsent bool
	// Hopeless is true when no flag or variable would give it a value.
	Hopeless bool
	why      string
}

func (e *UnresolvedError) Error() string { return text.Line(e.Reference, 80) + " " + e.why }

// Resolved returns each text that has been resolved, and each value that was read for one. Folders
// such as the project's are left out: they are no secret, and differ from one machine to the next.
func (r *Resolver) Resolved() []string { return r.resolved }

// Reads counts the values that have been taken from variables and files.
func (r *Resolver) Reads() int { return r.reads }

// ForNetwork resolves an address or a header. Anything that still looks like a reference is an
// error, so that none is ever sent.
func (r *Resolver) ForNetwork(t Template) (string, error) { return r.resolve(t, true) }

// ForCommand resolves part of a command. Text that the client would leave alone stays, since it
// may be meant for a shell.
func (r *Resolver) ForCommand(t Template) (string, error) { return r.resolve(t, false) }

func (r *Resolver) resolve(t Template, leavesMachine bool) (string, error) {
	var b, given strings.Builder
	for _, p := range t {
		value, err := r.value(p, leavesMachine)
		if err != nil {
			return "", err
		}
		if b.WriteString(value); p.kind != place || value == string(filepath.Separator) {
			given.WriteString(value)
		}
	}
	r.resolved = append(r.resolved, given.String())
	return b.String(), nil
}

func (r *Resolver) value(p part, leavesMachine bool) (string, error) {
	unresolved := func(why string) (string, error) { return "", &UnresolvedError{Reference: p.label(), why: why} }
	switch {
	case p.kind == literal, p.kind == foreign && !leavesMachine:
		return p.text, nil
	case p.kind == foreign:
		return "", &UnresolvedError{Reference: p.label(), Hopeless: true, why: "is not a form of variable that this client expands"}
	case p.kind == prompt:
		return "", &UnresolvedError{Reference: p.label(), Hopeless: true, why: "is known only to the client"}
	case p.kind == place && (r.consent || !leavesMachine):
		if value, _ := r.places.lookup(p.name); value != "" {
			return value, nil
		}
		return unresolved("has no value here")
	case !r.consent && p.fallback != nil && r.fallsBack(p, leavesMachine):
		return *p.fallback, nil
	case !r.consent:
		return "", &UnresolvedError{Reference: p.label(), NeedsConsent: true, why: "was not read"}
	case p.kind == fileContent:
		text, err := readRegular(r.path(p.name), maxReferencedFile)
		if err != nil {
			return unresolved(fmt.Sprintf("cannot be read, or is over the limit of %d bytes", maxReferencedFile))
		}
		return r.remember(strings.TrimSpace(string(text))), nil
	}
	if value := cmp.Or(r.places.Getenv(p.name), p.provided); value != "" {
		return r.remember(value), nil
	}
	if p.fallback != nil {
		return *p.fallback, nil
	}
	return unresolved("is not set")
}

// fallsBack reports whether a reference's fallback can stand for it unasked. An address that this
// machine's client would fill in otherwise is another server's.
func (r *Resolver) fallsBack(p part, leavesMachine bool) bool {
	return p.provided == "" && (!leavesMachine || cmp.Or(r.places.Getenv(p.name), *p.fallback) == *p.fallback)
}

func (r *Resolver) remember(value string) string {
	r.reads++
	r.resolved = append(r.resolved, value)
	return value
}

// Dir returns the folder in which an entry's command starts.
func (r *Resolver) Dir(t Template) (string, error) {
	dir, err := r.ForCommand(t)
	return r.path(dir), err
}

// EnvFile reads an entry's envFile as NAME=value strings. Without consent it reads nothing.
func (r *Resolver) EnvFile(t Template) ([]string, error) {
	text, err := r.file(t)
	settings := parseDotenv(text)
	for _, pair := range settings {
		_, value, _ := strings.Cut(pair, "=")
		r.remember(value)
	}
	return settings, err
}

// HeadersFile reads the "Name: value" lines of a file. Without consent it reads nothing.
func (r *Resolver) HeadersFile(t Template) ([]Setting, error) {
	text, err := r.file(t)
	var headers []Setting
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok && !strings.HasPrefix(name, "#") {
			headers = append(headers, Setting{strings.TrimSpace(name), dialect{braces: true}.parse(strings.TrimSpace(value))})
		}
	}
	return headers, err
}

func (r *Resolver) file(t Template) (string, error) {
	if t.Empty() || !r.consent {
		return "", nil
	}
	path, err := r.ForCommand(t)
	if err != nil {
		return "", err
	}
	text, err := readRegular(r.path(path), maxReferencedFile)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return string(text), err
}

func (r *Resolver) path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(r.places.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.places.Project, path)
}
