package lock

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcplookout/lookout/client/config"
)

const (
	maxIgnores = 200
	// Matching can take time that is exponential in the number of wildcards and alternatives.
	maxGlobWildcards = 12
)

// Ignore leaves files, such as fixtures and examples, out of the search of the checkout.
type Ignore struct {
	// Glob is relative to the project. One that names a folder covers all in it.
	Glob   string `json:"glob"`
	Reason string `json:"reason"`
}

// Ignored is an Ignore and the configs that it covered.
type Ignored struct {
	Ignore
	Files []string `json:"files"`
}

func (i Ignore) validate() error {
	switch {
	case i.Glob == "" || !doublestar.ValidatePattern(i.Glob) || path.IsAbs(i.Glob):
		return fmt.Errorf("%q is no glob that starts at the project's folder, such as 'examples/**'", i.Glob)
	case strings.Count(i.Glob, "*")+strings.Count(i.Glob, "{") > maxGlobWildcards:
		return fmt.Errorf("the glob %q has more than %d of * and {", i.Glob, maxGlobWildcards)
	case strings.TrimSpace(i.Reason) == "":
		return fmt.Errorf("ignoring %q needs a written reason", i.Glob)
	}
	return nil
}

func (i Ignore) covers(name string) bool {
	return doublestar.MatchUnvalidated(i.Glob, name) || doublestar.MatchUnvalidated(i.Glob+"/**", name)
}

var errTooManyIgnores = errors.New("a lock is limited to 200 ignored globs; use wider ones")

// ignores reports whether the lock excuses a file, and tells the report so.
func (p *project) ignores(name string) bool {
	at := slices.IndexFunc(p.report.Ignored, func(i Ignored) bool { return i.covers(name) })
	if at >= 0 && !slices.Contains(p.report.Ignored[at].Files, name) {
		p.report.Ignored[at].Files = append(p.report.Ignored[at].Files, name)
	}
	return at >= 0
}

// addIgnore also forgets the servers that only the ignored files had.
func (l *lockFile) addIgnore(places config.Places, ignore Ignore) error {
	if ignore.Glob != "" {
		ignore.Glob = path.Clean(filepath.ToSlash(ignore.Glob))
	}
	if err := ignore.validate(); err != nil {
		return err
	}
	l.Ignored = append(slices.DeleteFunc(l.Ignored, func(i Ignore) bool { return i.Glob == ignore.Glob }), ignore)
	known := places.KnownFiles()
	for i := range l.Servers {
		l.Servers[i].Configs = slices.DeleteFunc(l.Servers[i].Configs, func(name string) bool {
			_, shared := places.Shared(name)
			return shared && ignore.covers(name) && !slices.ContainsFunc(known, func(f config.File) bool { return f.Name == name })
		})
	}
	l.Servers = slices.DeleteFunc(l.Servers, func(s lockedServer) bool { return len(s.Configs) == 0 })
	return nil
}
