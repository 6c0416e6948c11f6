package config

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/mcplookout/lookout/internal/redact"
)

// Redacted stands where a secret was.
const Redacted = "[redacted]"

// Public is an entry as it may be printed and committed: references as they were written, and
// nothing that looks like a secret.
type Public struct {
	URL           string
	HeadersHelper string
	Command       []string
	// Env has the sorted names of the command's variables.
	Env []string
	Dir string
	// Reads has the sorted variables and files that the headers and the command's variables are filled from.
	Reads []string
	// Secrets is what was taken out, and the values of secret headers and variables.
	Secrets []string
}

// Public redacts the entry.
func (e Entry) Public() Public {
	r := redactor{keepHosts: true}
	public := Public{
		URL:           r.masked(e.URL.String(), r.url),
		HeadersHelper: r.masked(e.HeadersHelper, r.text),
		Dir:           r.masked(e.Dir.String(), r.text),
	}
	previous := ""
	for _, template := range e.Command {
		word, redact := template.String(), r.text
		switch {
		case previous == "--header" || previous == "-H":
			redact = r.header
		case strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=") && namesSecret(previous) && !strings.HasPrefix(word, "-"):
			redact = r.value
		}
		public.Command = append(public.Command, r.masked(word, redact))
		previous = word
	}
	for _, setting := range slices.Concat(e.Headers, e.Env) {
		public.Reads = append(public.Reads, setting.Value.sources()...)
		if namesSecret(setting.Name) {
			r.masked(setting.Value.String(), r.value)
		} else {
			r.masked(setting.Value.String(), r.text)
		}
	}
	for _, setting := range e.Env {
		public.Env = append(public.Env, setting.Name)
	}
	if !e.EnvFile.Empty() {
		public.Reads = append(public.Reads, filePrefix+r.masked(e.EnvFile.String(), r.text))
	}
	slices.Sort(public.Env)
	slices.Sort(public.Reads)
	public.Env, public.Reads, public.Secrets = slices.Compact(public.Env), slices.Compact(public.Reads), r.secrets
	return public
}

type redactor struct {
	secrets []string
	// keepHosts is for a pinned entry: hiding a generated host name would hide a move to another origin.
	keepHosts bool
}

// A reference is stood in for by one private-use character while the text around it is redacted.
const firstMask, lastMask = '\U000F0000', '\U000FFFFD'

func isMask(r rune) bool { return r >= firstMask && r <= lastMask }

func (r *redactor) masked(text string, redact func(string) string) string {
	var references []string
	text = referencePattern().ReplaceAllStringFunc(text, func(reference string) string {
		// "pa$sword" is no reference.
		if !strings.HasSuffix(reference, "}") && reference != strings.ToUpper(reference) || len(references) > lastMask-firstMask {
			return reference
		}
		if name, fallback, ok := strings.Cut(strings.TrimSuffix(reference, "}"), ":-"); ok && namesSecret(name) {
			reference = name + ":-" + r.value(fallback) + "}"
		} else if ok {
			reference = name + ":-" + r.text(fallback) + "}"
		}
		references = append(references, reference)
		return string(firstMask + rune(len(references)-1))
	})
	var b strings.Builder
	for _, c := range redact(text) {
		if isMask(c) && int(c-firstMask) < len(references) {
			b.WriteString(references[c-firstMask])
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

// value hides a place that holds a secret, unless only references or a shell's substitution fill it.
func (r *redactor) value(value string) string {
	scheme := ""
	for _, known := range []string{"Bearer ", "Basic ", "Token "} {
		if len(value) >= len(known) && strings.EqualFold(value[:len(known)], known) {
			scheme, value = value[:len(known)], value[len(known):]
		}
	}
	if strings.TrimFunc(value, isMask) == "" || value == Redacted || strings.HasPrefix(value, "$(") || strings.HasPrefix(value, "`") {
		return scheme + value
	}
	r.secrets = append(r.secrets, value)
	return scheme + Redacted
}

func (r *redactor) header(header string) string {
	name, value, ok := strings.Cut(header, ":")
	if !ok {
		return r.text(header)
	}
	trimmed := strings.TrimLeft(value, " ")
	return name + ":" + value[:len(value)-len(trimmed)] + r.value(trimmed)
}

func (r *redactor) url(address string) string {
	address, _, _ = strings.Cut(address, "#")
	address, query, hasQuery := strings.Cut(address, "?")
	address = r.tokens(r.userinfo(address))
	if !hasQuery {
		return address
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		switch name, value, _ := strings.Cut(pair, "="); {
		case strings.Trim(value, "=") == "":
			pairs[i] = r.tokens(pair)
		case (value == "true" || value == "false") && !namesSecret(name):
		case namesSecret(name):
			pairs[i] = name + "=" + r.value(value)
		default:
			// Any value may be a secret, but an ordinary word must not be struck from tool lists.
			r.tokens(value)
			pairs[i] = name + "=" + new(redactor).value(value)
		}
	}
	return address + "?" + strings.Join(pairs, "&")
}

func (r *redactor) userinfo(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !ok || at < 0 {
		return address
	}
	if user, password, ok := strings.Cut(rest[:at], ":"); ok && password != "" {
		return scheme + "://" + r.tokens(user) + ":" + r.value(password) + rest[at:]
	}
	if rest[:at] == "git" {
		return address
	}
	return scheme + "://" + r.value(rest[:at]) + rest[at:]
}

var (
	urlPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"'#]+`)
	})
	hostPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`://(?:[^\s/?#]*@)?([\w.-]+)`)
	})
	// name=value, name: value, "name":"value" and --name value.
	assignmentPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(--[\w-]+ +|[\w-]+\\?"? ?[=:] ?)(\\?["']?)`)
	})
	assignedPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:(?:bearer|basic|token) )?[^\s"'\\;&|]+`)
	})
	tokenPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:sha\d+:|[@#])?[\w+-]{16,}=*`)
	})
)

// text hides the secrets in one argument, which may be a whole shell line or a JSON document.
func (r *redactor) text(text string) string {
	text = urlPattern().ReplaceAllStringFunc(text, r.url)
	var b strings.Builder
	done := 0
	for _, span := range assignmentPattern().FindAllStringSubmatchIndex(text, -1) {
		name, rest := strings.TrimRight(text[span[2]:span[3]], `\"=: `), text[span[1]:]
		// A name inside a path or a package, as in @acme/auth:1.2, assigns nothing.
		if span[0] < done || !namesSecret(name) || span[0] > 0 && text[span[0]-1] == '/' || strings.HasPrefix(rest, "-") || strings.HasPrefix(rest, "//") {
			continue
		}
		value := assignedPattern().FindString(rest)
		if quote := text[span[4]:span[5]]; quote != "" {
			value, _, _ = strings.Cut(rest, quote)
		}
		b.WriteString(text[done:span[1]] + r.value(value))
		done = span[1] + len(value)
	}
	return r.tokens(b.String() + text[done:])
}

// tokens hides what looks generated. A digest or commit that pins a package stays.
func (r *redactor) tokens(text string) string {
	if !r.keepHosts {
		return r.generated(text)
	}
	var b strings.Builder
	done := 0
	for _, span := range hostPattern().FindAllStringSubmatchIndex(text, -1) {
		b.WriteString(r.generated(text[done:span[2]]) + text[span[2]:span[3]])
		done = span[3]
	}
	return b.String() + r.generated(text[done:])
}

func (r *redactor) generated(text string) string {
	return tokenPattern().ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsAny(word, ":@#") || !looksGenerated(word) {
			return word
		}
		return r.value(word)
	})
}

func looksGenerated(word string) bool {
	for _, prefix := range []string{"sk-", "sk_", "rk_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ"} {
		if strings.HasPrefix(word, prefix) {
			return true
		}
	}
	if uuid.Validate(word) == nil {
		return true
	}
	if !slices.ContainsFunc(strings.Split(word, "-"), func(piece string) bool { return len(piece) >= 12 }) {
		return false
	}
	// Names switch between letters, capitals and digits at most a few times; keys do so throughout.
	class := func(c byte) int {
		return slices.IndexFunc([]string{"az", "AZ", "09"}, func(span string) bool { return c >= span[0] && c <= span[1] })
	}
	switches := 0
	for i := 1; i < len(word); i++ {
		a, b := class(word[i-1]), class(word[i])
		if capitalised := a == 1 && b == 0; a >= 0 && b >= 0 && a != b && !capitalised {
			switches++
		}
	}
	return switches >= 5 && switches*6 >= len(word)
}

func namesSecret(name string) bool {
	name = strings.ToLower(name)
	pointsAtOne := slices.ContainsFunc([]string{"file", "path", "env", "url", "timeout", "type", "mode"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	return redact.IsSecretName(name) && !pointsAtOne && !strings.HasPrefix(name, "--no-")
}

// RedactText hides the secrets in a URL, a shell line or a piece of a config that someone has pasted.
func RedactText(text string) string { return new(redactor).text(text) }
