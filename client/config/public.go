package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcplookout/lookout/internal/redact"
)

// Public is what may be printed and committed of an entry: names, and none of its values but the
// program, the package and the plain parts of the URL. Locks are compared on it, so it never changes.
type Public struct {
	URL     string `json:"url,omitempty"`
	Program string `json:"program,omitempty"`
	Package string `json:"package,omitempty"`
	// Keys, Headers and Env hold sorted names.
	Keys    []string `json:"keys,omitempty"`
	Headers []string `json:"headers,omitempty"`
	Env     []string `json:"env,omitempty"`
	// Reads has the variables and files that the entry is filled from.
	Reads []string `json:"reads,omitempty"`
}

const filePrefix = "file:"

// Public returns the part of the entry that is safe by construction.
func (e Entry) Public() Public {
	public := Public{URL: e.URL.showURL()}
	public.Program, public.Package = showCommand(e.Command)
	for _, field := range e.written.fields() {
		public.Keys = append(public.Keys, field.name)
	}
	filled := slices.Concat([]Template{e.URL, e.Dir}, e.Command)
	for _, header := range e.Headers {
		public.Headers, filled = append(public.Headers, strings.ToLower(header.Name)), append(filled, header.Value)
	}
	for _, setting := range e.Env {
		name := setting.Name
		if setting.Value.String() == variable(name).String() {
			name = showVariable(name) // It was written as a value.
		}
		public.Env, filled = append(public.Env, name), append(filled, setting.Value)
	}
	for _, path := range []Template{e.EnvFile, e.HeadersFile} {
		if !path.Empty() {
			filled = append(filled, Template{{kind: fileContent, name: path.String()}})
		}
	}
	reads := map[string]bool{}
	for _, t := range filled {
		for _, p := range t {
			if (p.kind == environment || p.kind == fileContent) && !reads[p.name] {
				reads[p.name], public.Reads = true, append(public.Reads, p.label())
			}
		}
	}
	for _, names := range []*[]string{&public.Keys, &public.Headers, &public.Env, &public.Reads} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	return public
}

// Sources names, as they were written, the variables and files that the text is filled from.
func (t Template) Sources() (names []string) {
	for _, p := range t {
		switch p.kind {
		case environment:
			names = append(names, p.name)
		case fileContent:
			names = append(names, filePrefix+p.name)
		default:
		}
	}
	return names
}

// label names a reference, without its fallback.
func (p part) label() string {
	switch p.kind {
	case environment:
		return showVariable(p.name)
	case fileContent:
		return filePrefix + redact.Path(p.name)
	case place:
		return p.name
	default:
		inner, _, _ := strings.Cut(strings.Trim(p.text, "${} "), ":-")
		// After a bare $ may stand the rest of a password.
		if scheme, name, ok := strings.Cut(inner, ":"); ok && redact.PlainSegment(scheme) {
			return "${" + scheme + ":" + showVariable(name) + "}"
		} else if !strings.HasSuffix(p.text, "}") {
			inner = redact.Mark
		}
		return "${" + showVariable(inner) + "}"
	}
}

// showVariable hides a token that was pasted where its variable's name belongs.
func showVariable(name string) string {
	if strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" || redact.PlainSegment(name) {
		return name
	}
	return redact.Mark
}

func (t Template) showURL() string {
	if t.Empty() {
		return ""
	}
	lead := ""
	if first := t[0]; first.kind != literal {
		lead, t = first.braced(), t[1:]
		if first.fallback != nil && strings.Contains(*first.fallback, "://") {
			lead = strings.TrimSuffix(lead, "}") + ":-" + redact.URL(*first.fallback) + "}"
		}
	}
	var rest strings.Builder
	for _, p := range t {
		if p.kind != literal {
			p.text = "$" // It is neither a host nor a plain segment.
		}
		rest.WriteString(p.text)
	}
	switch {
	case lead != "":
		return lead + redact.Path(rest.String())
	case strings.Contains(rest.String(), "://"):
		return redact.URL(rest.String())
	}
	return redact.Mark
}

func (p part) braced() string {
	if label := p.label(); strings.HasPrefix(label, "$") {
		return label
	}
	return "${" + p.label() + "}"
}

var (
	programPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Za-z]:\\)?(/@|[\pL\pM\pN_.+~/\\-])*$`) })
	windowsProgram = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^[a-z]:\\[^.:]* [^.:]*\\([\w-]+\.(?:exe|cmd|bat))$`)
	})
	packagePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*((@|==)(\d+(\.[0-9a-z-]+)*|[a-z]{1,10}))?$`)
	})
)

// showCommand returns the program, and the package if the program is a launcher that is given one first.
func showCommand(command []Template) (shown, name string) {
	if len(command) == 0 {
		return "", ""
	}
	// The first word may be a whole command line, or a path in "C:\Program Files".
	first := command[0]
	if match := windowsProgram().FindStringSubmatch(first.String()); match != nil {
		first = plain(match[1])
	}
	for _, p := range first {
		text, _, ended := strings.Cut(strings.TrimLeft(p.text, " "), " ")
		switch {
		case p.kind != literal:
			text, ended = p.braced(), false
		case shown != "" && strings.HasPrefix(p.text, " "):
			text, ended = "", true
		case !programPattern().MatchString(text):
			return redact.Mark, ""
		}
		if shown += text; ended {
			break
		}
	}
	words := launchWords(command)
	for len(words) > 2 && program(words[0]) == "cmd" && strings.EqualFold(words[1], "/c") {
		words = words[2:]
	}
	switch {
	case len(words) > 1 && slices.Contains([]string{"npx", "bunx", "pnpx", "uvx"}, program(words[0])):
		words = words[1:]
	case len(words) > 2 && slices.Contains([]string{"npm exec", "pnpm dlx", "yarn dlx", "bun x", "pipx run"}, program(words[0])+" "+words[1]):
		words = words[2:]
	default:
		return shown, ""
	}
	at := slices.IndexFunc(words, func(word string) bool { return !slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--"}, word) })
	if at >= 0 && packagePattern().MatchString(words[at]) {
		name = words[at]
	}
	return shown, name
}
