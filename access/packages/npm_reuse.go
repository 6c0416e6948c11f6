package packages

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxFreshness = 5 * time.Minute
	// maxKeptDependencies is how long Store.KeepDependencies keeps them.
	maxKeptDependencies = 24 * time.Hour
)

// resolution is an earlier answer of npm's, which takes seconds to give one.
type resolution struct {
	Tree *Tree
	At   time.Time
	// FreshFor is how long the registry allowed all of its answers to be cached.
	FreshFor time.Duration
}

func (r *Resolved) resolveNPMOrReuse(ctx context.Context) (*Tree, error) {
	name := r.store.notePath(r.command.specs(), npmSettings())
	var earlier resolution
	if readJSON(name, &earlier) == nil && earlier.Tree != nil && earlier.At.Before(time.Now()) {
		switch age := time.Since(earlier.At); {
		case !r.store.KeepDependencies && age < earlier.FreshFor:
			return earlier.Tree, nil
		case r.store.KeepDependencies && age < maxKeptDependencies && r.command.With == nil:
			if same, err := r.stillOffered(ctx, earlier.Tree.Package); same || err != nil {
				return earlier.Tree, err
			}
		}
	}
	began := time.Now()
	tree, err := r.resolveNPM(ctx)
	if err == nil {
		_ = writeJSON(name, resolution{tree, began, freshness(filepath.Join(r.work.dir, "npm"))}) // it only saves time
	}
	return tree, err
}

// stillOffered asks the registry about the package alone, as npx does before it runs its copy.
func (r *Resolved) stillOffered(ctx context.Context, release Package) (bool, error) {
	spec := r.command.Spec
	output, err := r.npm(ctx, r.work.dir, "view", spec.Name+"@"+cmp.Or(spec.Version, "latest"), "version", "dist.integrity")
	var offered struct {
		Version string
		Digest  string `json:"dist.integrity"`
	}
	// A range that several versions meet gives a list, and is resolved anew.
	return json.Unmarshal(output, &offered) == nil && offered.Version == release.Version && offered.Digest == release.Digest, err
}

// npmSettings is what decides which registry npm asks.
func npmSettings() []string {
	home, _ := os.UserHomeDir()
	own, _ := os.ReadFile(cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")))
	settings := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !strings.HasPrefix(strings.ToLower(name), "npm_config_") && name != "PATH" && !bytes.Contains(own, []byte("${"+name))
	})
	slices.Sort(settings)
	return append(settings, string(own))
}

// freshness returns the least max-age of the answers in npm's cache: the time for which npm itself
// would not ask again. It is zero if any has none, or cannot be read.
func freshness(cache string) time.Duration {
	least, answers := maxFreshness, 0
	err := filepath.WalkDir(filepath.Join(cache, "_cacache", "index-v5"), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		lines, err := os.ReadFile(name)
		var last struct {
			Metadata struct{ ResHeaders map[string]string }
		}
		_ = json.Unmarshal(lines[bytes.LastIndexByte(lines, '\t')+1:], &last)
		least, answers = min(least, maxAge(last.Metadata.ResHeaders["cache-control"])), answers+1
		return err
	})
	if err != nil || answers == 0 {
		return 0
	}
	return least
}

func maxAge(cacheControl string) (age time.Duration) {
	for directive := range strings.SplitSeq(strings.ToLower(cacheControl), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "no-cache", "no-store":
			return 0
		case "max-age":
			seconds, _ := strconv.ParseUint(value, 10, 31)
			age = time.Duration(seconds) * time.Second
		}
	}
	return age
}
