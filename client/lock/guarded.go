package lock

import (
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
)

const newerRelease, guardRemoved = "newer_release", "the guard was removed"

// guards reports whether the entry starts a guard that reads this lock.
func (p *project) guards(e config.Entry) bool {
	if e.Guard == nil {
		return false
	}
	own, _ := filepath.Abs(p.lockPath())
	if e.Guard.Lock.Empty() {
		return own == Find(p.Places)
	}
	named, err := config.NewResolver(p.Places, e.File, false).Dir(e.Guard.Lock)
	return err == nil && named == own
}

// heldBack replaces the reading of a guarded package with the locked tree, which is what runs whatever
// the registry has. It returns what to note of the registry.
func (p *project) heldBack(r *reading, pair *pair) []Finding {
	locked, bridge := pair.locked, pair.wanted.entry.Remote()
	if r.tree == nil || locked.Resolved == nil || locked.Surface == nil && !bridge || locked.Stale || !p.guards(pair.wanted.entry) {
		return nil
	}
	notes := r.packageChanges(locked)
	const newer = "there is another release; the guard runs the locked one until `lookout lock` is given this server's name"
	switch diff := r.tree.Since(locked.Resolved); {
	case diff.Release:
		notes = []Finding{{Rule: newerRelease, Message: newer, Before: locked.Resolved.Ref(), After: r.tree.Ref()}}
	case diff.Bytes && r.tree.Ecosystem == packages.OCI: // An image is released by moving its tag.
		notes = []Finding{{Rule: newerRelease, Message: newer, Before: locked.Resolved.Digest, After: r.tree.Digest}}
	case diff.Bytes, len(diff.Dependencies) == 0, packages.RunsItself(pair.wanted.plan().words, locked.Resolved):
		return nil
	}
	command := r.command
	if !bridge { // whose tools are the URL's, whichever release runs
		*r = notStarted(&access{values: valuesOf(pair.wanted, nil)}, *locked)
	}
	r.tree, r.command = locked.Resolved, command
	return notes
}

// unpinnedBridge reports whether a guard would have to take the entry's bridge from a registry unverified,
// with no exception that allows it.
func (p *project) unpinnedBridge(w *wanted, locked *lockedServer) bool {
	return w.entry.Remote() && w.plan() != nil && locked.Resolved == nil &&
		!slices.ContainsFunc(p.lock.Exceptions, func(e Exception) bool { return e.covers(locked.Name, Finding{Rule: notCompared}) })
}

// auditUnguarded fails a config that lost its guard, even if it now equals another config's entry.
func (p *project) auditUnguarded(row *Server, pair *pair) {
	if pair.wanted == nil || pair.wanted.shown.Guarded || pair.locked != nil && pair.locked.Guarded {
		return
	}
	for _, other := range p.pairs {
		if other.wanted == nil && other.locked.Name == pair.name() && other.locked.Guarded &&
			slices.ContainsFunc(pair.wanted.configs(), func(name string) bool { return slices.Contains(other.locked.Configs, name) }) {
			row.mark(Changed, commandChanged, guardRemoved)
			return
		}
	}
}

// noteGuarded drops the warning that a new release would run unreviewed, which none does behind a guard
// whose lock has the package.
func (p *project) noteGuarded(row *Server, pair *pair, locked *lockedServer) {
	if row.Guarded = pair.wanted != nil && p.guards(pair.wanted.entry); row.Guarded && locked != nil && locked.Resolved != nil {
		row.Findings = slices.DeleteFunc(row.Findings, func(f Finding) bool { return f.Rule == versionNotPinned })
	}
}
