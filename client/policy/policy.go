// Package policy reads an organisation's list of allowed servers, and holds config entries to it.
// What it cannot show to be on the list is not allowed.
package policy

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/file"
)

const (
	maxFile  = 1 << 20
	maxLines = 10_000
	// Matching a glob can take time that is exponential in its wildcards.
	maxGlobWildcards = 12
)

// List is a policy file.
type List struct {
	urls       []urlPattern
	packages   []packagePattern
	commands   []string
	extensions []string
	ignores    []string
}

// Read reads a policy: one URL, package, command, extension or ignored glob a line.
func Read(name string) (*List, error) {
	text, err := file.Read(name, maxFile)
	if err != nil {
		return nil, err
	}
	list, number, rules := new(List), 0, 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		number++
		words := strings.Fields(line)
		if at := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); at >= 0 {
			words = words[:at]
		}
		if len(words) == 0 {
			continue
		}
		if rules++; rules > maxLines {
			return nil, fmt.Errorf("%s has more than the limit of %d rules", file.Name(name), maxLines)
		}
		if err := list.add(strings.Join(words, " ")); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file.Name(name), number, err)
		}
	}
	if rules == 0 {
		return nil, fmt.Errorf("%s allows nothing; write one URL or package a line", file.Name(name))
	}
	return list, nil
}

func (l *List) add(rule string) error {
	kind, rest, _ := strings.Cut(rule, ":")
	switch rest = strings.TrimSpace(rest); {
	case rest == "" && !strings.HasPrefix(rule, "${"):
	case kind == "command":
		l.commands = append(l.commands, rest)
		return nil
	case kind == "extension":
		l.extensions = append(l.extensions, rest)
		return nil
	case kind == "ignore":
		if !doublestar.ValidatePattern(rest) || strings.Count(rest, "*")+strings.Count(rest, "{") > maxGlobWildcards {
			return fmt.Errorf("ignore: takes a glob with at most %d of * and {, such as examples/**", maxGlobWildcards)
		}
		l.ignores = append(l.ignores, path.Clean(rest))
		return nil
	case packages.IsSpec(rule):
		pattern, err := parsePackage(kind, rest)
		l.packages = append(l.packages, pattern)
		return err
	case strings.EqualFold(kind, "http"), strings.EqualFold(kind, "https"), strings.HasPrefix(rule, "${"):
		pattern, err := parseURL(rule)
		l.urls = append(l.urls, pattern)
		return err
	}
	return errors.New("a line holds one URL, or has npm:, pypi:, oci:, command:, extension: or ignore: at its start")
}

// Ignores reports whether the policy leaves a file out of the search of a checkout.
func (l *List) Ignores(name string) bool {
	return slices.ContainsFunc(l.ignores, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

// Objection says why an entry is not allowed, or is empty. It quotes only what is safe to show.
// All that the entry reaches or runs must be allowed: a bridge's URL, and its package too.
func (l *List) Objection(ctx context.Context, places config.Places, entry config.Entry) string {
	switch skip := entry.Skip; {
	case !entry.Applies(), entry.IsLookout(), skip != nil && skip.Reason == config.SkipDisabled:
		return ""
	case skip != nil && skip.Reason == config.SkipExtension && slices.Contains(l.extensions, entry.Name):
		return ""
	case !entry.Remote() && entry.Command == nil && entry.Live():
		return "what it connects to cannot be told from the config"
	case entry.Remote() && !slices.ContainsFunc(l.urls, func(p urlPattern) bool { return p.matches(entry.URL.String()) }):
		return entry.Public().URL + " is not on the list"
	case slices.ContainsFunc(entry.Headers, func(h config.Setting) bool { return strings.EqualFold(h.Name, "Host") }):
		return "its Host header can lead to another server than its URL"
	}
	for _, inherited := range entry.InheritedEnvs() {
		if entry.HeadersHelper != "" && !l.listsCommand(loadersIn(inherited, false), entry.HeadersHelper) {
			return "its headersHelper is a command that is not on the list, with any variable that can make it run other code before it"
		}
		if objection := l.commandObjection(ctx, places, entry, inherited); objection != "" {
			return objection
		}
	}
	return ""
}
