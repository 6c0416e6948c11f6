package lock

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/mcplookout/lookout/client/config"
)

// Standing is how an entry stands to the lock.
type Standing struct {
	// AsLocked is false for an entry that is new or changed. Read says that the lock has its tools, and Gated
	// that it lists none without credentials.
	AsLocked, Read, Gated bool
	// Login says that it was read with a login.
	Login bool
	// UnpinnedBridge says that the lock lacks the package of its bridge, so a guard would refuse it.
	UnpinnedBridge bool

	pair *pair
}

// Standings are those of one config's entries.
type Standings []Standing

// Of returns the standing of an entry, whether guarded or not. It is false unless just one has that name and server.
func (all Standings) Of(e config.Entry) (Standing, bool) {
	same := func(a, b config.Template) bool { return a.String() == b.String() }
	found := slices.DeleteFunc(slices.Clone(all), func(s Standing) bool {
		other := s.pair.wanted.entry
		return other.Name != e.Name || !same(other.URL, e.URL) || !slices.EqualFunc(other.Command, e.Command, same)
	})
	if len(found) != 1 {
		return Standing{}, false
	}
	return found[0], true
}

// Rewrap lets edit put the entries of the config at path behind the guard, or take them out, and pins
// the result. No server is contacted: each that was as locked keeps all that was approved of it.
func Rewrap(ctx context.Context, options Options, path string, edit func(Standings) error) (written bool, err error) {
	if _, err := os.Stat(options.lockPath()); err != nil {
		return false, errors.New("there is no lock yet; run `lookout lock` first")
	}
	release, err := options.exclusive(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	p, err := open(ctx, options)
	if err != nil {
		return false, err
	}
	file := options.Places.File(path).Name
	var standings Standings
	for _, pair := range p.pairs {
		if pair.wanted == nil || !pair.wanted.entry.Applies() || !slices.Contains(pair.wanted.configs(), file) {
			continue
		}
		standing := Standing{AsLocked: pair.asLocked(), pair: pair}
		if locked := pair.locked; standing.AsLocked {
			standing.Read, standing.Gated, standing.Login = locked.Surface != nil || locked.Views != nil, locked.Gated, locked.usesLogin()
			standing.UnpinnedBridge = p.unpinnedBridge(pair.wanted, locked)
		}
		standings = append(standings, standing)
	}
	if err := edit(standings); err != nil || options.DryRun {
		return false, err
	}
	after, err := open(ctx, options)
	if err != nil {
		return false, err
	}
	var moved []lockedServer
	for _, now := range after.pairs {
		if now.wanted == nil || !slices.Contains(now.wanted.configs(), file) {
			continue
		}
		standing, _ := standings.Of(now.wanted.entry)
		was := standing.pair
		if !standing.AsLocked || now.wanted.shown.Guarded == was.wanted.shown.Guarded {
			continue
		}
		next := carriedOver(was)[0]
		next.pin, next.Configs = p.newWanted(now.wanted.entry).pin(), []string{file}
		moved = append(moved, next)
		was.locked.Configs = slices.DeleteFunc(slices.Clone(was.locked.Configs), func(name string) bool { return name == file })
	}
	if moved == nil {
		return false, nil
	}
	servers := slices.DeleteFunc(p.lock.Servers, func(s lockedServer) bool { return len(s.Configs) == 0 })
	for _, next := range moved {
		// Configs that write a server alike share it in the lock.
		at := slices.IndexFunc(servers, func(s lockedServer) bool {
			return s.Name == next.Name && s.Digests != nil && *s.Digests == *next.Digests && slices.Equal(s.Reads, next.Reads) &&
				maps.Equal(s.ProjectFiles, next.ProjectFiles)
		})
		if at < 0 {
			servers = append(servers, next)
		} else {
			servers[at].Configs = append(servers[at].Configs, file)
		}
	}
	p.lock.Servers = servers
	return p.lock.write(p.lockPath(), false)
}
