package lock

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/mcplookout/lookout/client/config"
)

// pair is a server as the configs name it and as the lock has it. Either may be missing.
type pair struct {
	wanted *wanted
	locked *lockedServer
	// large is set once the server is known to need a visit of its own.
	large bool
}

// wanted is one server, which several configs may name alike.
type wanted struct {
	entry   config.Entry
	sources []Source
	shown   pin
	// pin is shown with the digests, which are slow by design.
	pin func() pin
	// plan is nil but for a stdio server or a bridge, and projectFiles what stdioPin holds of its surroundings.
	plan         func() *plan
	projectFiles func() map[string]string
	// identity is equal for entries that are written alike and mean the same to their clients.
	identity string
}

func (p *project) newWanted(e config.Entry) *wanted {
	parts, shown := partsOf(p.Places, e), shownOf(e)
	planned := sync.OnceValue(func() *plan { return planOf(p.Places, e) })
	return &wanted{
		entry: e, shown: shown, plan: planned,
		projectFiles: sync.OnceValue(func() map[string]string { return p.projectFilesOf(e, planned()) }),
		identity:     fmt.Sprintf("%q %q %q %q %q %q %q %q %#v", e.Name, parts, shown.Public, e.URL, e.Command, e.Skip, e.File.PluginRoot, shown.Kind, e.Inherited),
		pin: sync.OnceValue(func() pin {
			whole := shown
			whole.Digests = digestsOf(p.lock.Salt, e.Name, parts)
			return whole
		}),
	}
}

func (w *wanted) configs() []string {
	var names []string
	for _, source := range w.sources {
		names = append(names, source.File)
	}
	return names
}

func (p *pair) name() string {
	if p.wanted != nil {
		return p.wanted.entry.Name
	}
	return p.locked.Name
}

// asLocked reports whether the entry is in the lock, and has not changed.
func (p *pair) asLocked() bool {
	return p.wanted != nil && p.locked != nil && len(p.locked.changesTo(p.wanted)) == 0
}

// match pairs servers of the same name, the most alike first, since two configs may use one name
// for different servers.
func match(all []*wanted, locked []lockedServer) []*pair {
	pairs, namesakes := make([]*pair, len(all)), map[string]int{}
	for i, w := range all {
		pairs[i] = &pair{wanted: w}
		namesakes[w.entry.Name]++
	}
	free := map[string][]*lockedServer{}
	for i := range locked {
		free[locked[i].Name] = append(free[locked[i].Name], &locked[i])
	}
	for _, need := range []struct{ entry, config bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		for _, p := range pairs {
			if p.locked != nil || !p.wanted.entry.Applies() {
				continue
			}
			candidates := free[p.name()]
			at := slices.IndexFunc(candidates, func(l *lockedServer) bool {
				if len(candidates) == 1 && namesakes[l.Name] == 1 {
					return true // No digest is needed yet.
				}
				shared := slices.ContainsFunc(p.wanted.sources, func(s Source) bool { return slices.Contains(l.Configs, s.File) })
				return (shared || !need.config) && (!need.entry || len(l.changesTo(p.wanted)) == 0)
			})
			if at >= 0 {
				p.locked = candidates[at]
				free[p.name()] = slices.Delete(candidates, at, at+1)
			}
		}
	}
	for i := range locked {
		if slices.Contains(free[locked[i].Name], &locked[i]) {
			pairs = append(pairs, &pair{locked: &locked[i]})
		}
	}
	slices.SortStableFunc(pairs, func(a, b *pair) int { return cmp.Compare(a.name(), b.name()) })
	return pairs
}
