package lock

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/redact"
)

// formatOne is what format 1 held of an entry beside its url, headers, env, reads and disabled: the
// text as written, with redact.Mark for what looked secret. It may hold a secret all the same, so
// no report shows it.
type formatOne struct {
	HeadersHelper string   `json:"headers_helper,omitempty"`
	Command       []string `json:"command,omitempty"`
	Dir           string   `json:"cwd,omitempty"`
}

const formatOneNote = "The lock has entries of format 1. Not pinned yet: the values of their headers and variables, " +
	"their " + redact.Mark + " parts, their other keys, and their prompts. `lookout lock` pins them."

// notInFormatOne is what format 1 did not hold of x402 terms.
const notInFormatOne = "XRPL's issuers, tags and decimal amounts, and offers without a timeout"

func (s *lockedServer) formatOneChangesTo(w *wanted) []Finding {
	var c changes
	e, headers := w.entry, w.shown.Headers
	if s.URL == "" && e.Command != nil { // Format 1 saw no bridge behind env, and has its address in the command.
		e.URL, e.Headers, headers = nil, nil, nil
	}
	if address := e.URL.String(); !fitsURL(s.URL, address) {
		c = append(c, Finding{Rule: addressChanged, Message: "the address changed", Before: s.shown().URL, After: w.shown.URL})
	}
	if !slices.EqualFunc(s.Command, e.Command, func(was string, is config.Template) bool { return fits(was, is.String()) }) {
		c.add(commandChanged, "the launch command changed")
	}
	// Or a file that nobody approved could say where the credentials go.
	if slices.ContainsFunc(slices.Concat([]config.Template{e.URL, e.Dir}, e.Command), config.Template.Provided) {
		c.add(settingsChanged, "the project's "+e.Inherited[0].File+" fills in its address or command, and is not pinned yet")
	}
	if !fits(s.Dir, e.Dir.String()) {
		c.add(commandChanged, "the command's folder changed")
	}
	if !fits(s.HeadersHelper, e.HeadersHelper) {
		c.add(commandChanged, "the command that prints the headers changed")
	}
	c.compare(settingsChanged, "the headers changed", words(s.Headers), words(headers))
	var env, reads []string
	for _, setting := range e.Env {
		env = append(env, setting.Name)
	}
	for _, setting := range slices.Concat(e.Headers, e.Env) {
		reads = append(reads, setting.Value.Sources()...)
	}
	if !e.EnvFile.Empty() {
		reads = append(reads, "file:"+e.EnvFile.String())
	}
	if !slices.Equal(s.Env, slices.Compact(slices.Sorted(slices.Values(env)))) {
		c.add(settingsChanged, "the command's variables changed")
	}
	if !slices.EqualFunc(s.Reads, slices.Compact(slices.Sorted(slices.Values(reads))), fits) {
		c.add(settingsChanged, "the variables and files that the entry reads changed")
	}
	c.compare(settingsChanged, "the entry was switched", switchWord(s.Disabled), switchWord(e.MarkedOff()))
	return c
}

// divideFormatOne gives each of several entries its own copy of a server that format 1 held once for
// all their configs, since it saw none of the keys in which they differ.
func (l *lockFile) divideFormatOne(all []*wanted) {
	for i := range l.Servers {
		for _, w := range all {
			whole := l.Servers[i]
			if whole.Digests != nil || whole.Name != w.entry.Name || !w.entry.Applies() {
				continue
			}
			part, its := whole, w.configs()
			part.Configs, whole.Configs = nil, nil
			for _, name := range l.Servers[i].Configs {
				if slices.Contains(its, name) {
					part.Configs = append(part.Configs, name)
				} else {
					whole.Configs = append(whole.Configs, name)
				}
			}
			hasRest := func(other *wanted) bool {
				return other.entry.Name == whole.Name && slices.ContainsFunc(other.configs(), func(name string) bool { return slices.Contains(whole.Configs, name) })
			}
			if part.Configs != nil && slices.ContainsFunc(all, hasRest) {
				l.Servers[i] = whole
				l.Servers = append(l.Servers, part)
			}
		}
	}
}

// shown returns what a report may say of a locked entry.
func (s *lockedServer) shown() pin {
	switch {
	case s.Digests != nil:
		return s.pin
	case s.URL == "":
		return pin{Kind: kindStdio}
	}
	return pin{Kind: kindRemote, Public: config.Public{URL: redact.URL(s.URL)}}
}

// fitsURL is fits, except that a mark in the user's place cannot stand for another host.
func fitsURL(locked, address string) bool {
	address, _, _ = strings.Cut(address, "#")
	locked, _, _ = strings.Cut(locked, "#")
	host := func(url string) string {
		_, rest, _ := strings.Cut(url, "://")
		rest = rest[:strings.IndexAny(rest+"/", `/\?`)]
		return rest[strings.LastIndexByte(rest, '@')+1:]
	}
	return fits(locked, address) && fits(host(locked), host(address))
}

// fits reports whether text is what was locked, with anything in the place of each mark.
func fits(locked, text string) bool {
	pieces := strings.Split(locked, redact.Mark)
	rest, ok := strings.CutPrefix(text, pieces[0])
	if len(pieces) == 1 || !ok {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, rest, ok = strings.Cut(rest, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, pieces[len(pieces)-1])
}
