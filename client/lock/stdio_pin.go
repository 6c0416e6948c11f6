package lock

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	packageChanged      = "package_changed"
	dependenciesChanged = "dependencies_changed"
	versionNotPinned    = "version_not_pinned"

	viewsDiffer = "differs_in_sandbox"
)

// stdioPin is what the lock holds of a stdio server beside its entry and its surface.
type stdioPin struct {
	// ProjectFiles has a digest of each file of the project that the package's runner would read, or
	// from which the client takes variables.
	ProjectFiles map[string]string `json:"project_files,omitempty"`
	// Sandboxed says where the surface was read.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Stale says that the surface was read before the entry or the package last changed.
	Stale    bool           `json:"stale,omitempty"`
	Resolved *packages.Tree `json:"resolved,omitempty"`
}

// projectFilesOf uses the entry's slow digest, since an .npmrc may hold a secret.
func (p *project) projectFilesOf(e config.Entry, plan *plan) map[string]string {
	files := map[string]string{}
	if plan != nil && plan.surroundings != nil {
		maps.Copy(files, plan.surroundings.Pins)
		// Settings that git ignores are the user's own, and no other checkout has them.
		maps.DeleteFunc(files, func(name, _ string) bool {
			return !strings.Contains(name, "node_modules/") && p.Places.GitIgnores(filepath.Join(p.Places.Root, name))
		})
	}
	for _, from := range e.Inherited {
		files[from.File] = from.Meaning
	}
	for name, meaning := range files {
		digest, _ := p.fileDigests.LoadOrStore([2]string{name, meaning}, sync.OnceValue(func() string {
			return digestsOf(p.lock.Salt, name, config.Parts{Settings: meaning}).Settings
		}))
		files[name] = digest.(func() string)()
	}
	return files
}

func (s *lockedServer) projectFileChanges(w *wanted) (c changes) {
	was, is := s.ProjectFiles, w.projectFiles()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))))) {
		switch {
		case was[name] == "":
			c.add(settingsChanged, "the project has gained "+name+", which bears on how the server is reached")
		case is[name] == "":
			c.add(settingsChanged, "the project has lost "+name+", which bore on how the server was reached")
		case was[name] != is[name]:
			c.add(settingsChanged, "the project's "+name+" changed")
		}
	}
	return c
}

// pinStdio completes next, whose surface is settled.
func (r *reading) pinStdio(next *lockedServer, pair *pair) {
	next.stdioPin = stdioPin{ProjectFiles: pair.wanted.projectFiles(), Resolved: r.tree, Sandboxed: r.sandboxed && r.surface != nil}
	locked := pair.locked
	if locked == nil || pair.wanted.shown.Kind != kindStdio && pair.wanted.plan() == nil {
		return
	}
	// Another machine's npm must not rewrite the lock for the same tree.
	if r.tree.Same(locked.Resolved) {
		next.Resolved = locked.Resolved
	}
	// What was approved stays so while the registry cannot be asked.
	if reason := packages.ReasonOf(r.unresolved); r.tree == nil && pair.wanted.plan() != nil && pair.upgraded() &&
		reason != packages.Redirected && (reason != packages.Unsupported || r.surface == nil) {
		next.Resolved = locked.Resolved
	}
	if pair.wanted.entry.Remote() {
		return // A bridge's tools do not come from its package, and so are never stale.
	}
	if r.surface == nil && next.Surface != nil {
		next.Sandboxed = locked.Sandboxed
		next.Stale = next.Resolved != nil && (locked.Stale || !pair.asLocked() || !next.Resolved.Same(locked.Resolved))
	} else if r.tree == nil && next.Resolved != nil {
		next.Stale = true
	}
}

func (s stdioPin) equal(other stdioPin) bool {
	return s.Sandboxed == other.Sandboxed && s.Stale == other.Stale && s.Resolved.Same(other.Resolved)
}

// packageChanges compares what the entry would run now with what is locked.
func (r *reading) packageChanges(locked *lockedServer) (c changes) {
	was, is := locked.Resolved, r.tree
	if was == nil || is == nil {
		return nil
	}
	was, is = r.command.Compared(was, is)
	diff := is.Since(was)
	gained := ""
	if len(diff.InstallScripts) > 0 {
		gained = "; it has gained an install script, in " + strings.Join(diff.InstallScripts, ", ")
	}
	switch {
	case diff.Release:
		c.compare(packageChanged, "it would now run another version"+gained, was.Ref(), is.Ref())
	case diff.Bytes:
		c.compare(packageChanged, is.Ref()+" now has other bytes"+gained, was.Digest, is.Digest)
	case len(diff.Dependencies) > 0:
		const shown = 10
		listed := strings.Join(diff.Dependencies[:min(shown, len(diff.Dependencies))], "; ")
		if more := len(diff.Dependencies) - shown; more > 0 {
			listed += "; and " + text.Number(more) + " more"
		}
		c.add(dependenciesChanged, "its dependencies changed"+gained+": "+listed)
	}
	return c
}

// describeStdio adds the package, and notes one whose version can move.
func (r *reading) describeStdio(row *Server, pair *pair, approved *packages.Tree) {
	row.Stderr = r.stderr
	bridge := pair.wanted.entry.Remote()
	if r.unresolved != nil && (r.surface != nil || bridge) {
		row.Message += " (its package was not compared: " + valuesOf(pair.wanted, nil).Remove(r.unresolved.Error()) + ")"
	}
	if r.tree == nil {
		return
	}
	row.Package = &r.tree.Package
	if r.surface != nil && bridge {
		row.Message += ", through " + r.tree.Ref()
	} else if r.surface != nil {
		row.Message += ", from " + r.tree.Ref()
	}
	if r.skipped {
		row.Message += " (not started: every package is as locked)"
	}
	if command := pair.wanted.plan().command; !command.Spec.Exact() {
		written, pinned := command.Pin(cmp.Or(approved, r.tree).Package)
		row.Findings = append(row.Findings, Finding{
			Rule: versionNotPinned, Before: written, After: pinned, Message: fmt.Sprintf("a new release would run unreviewed; to pin this one, write %s", pinned),
		})
	}
}

// settleStdio corrects an audit's row, whose tools have been compared, for what only a stdio server has.
func (r *reading) settleStdio(row *Server, locked *lockedServer) {
	isTools := func(f Finding) bool { return f.Change != nil }
	otherPackage := slices.ContainsFunc(row.Findings, func(f Finding) bool { return f.Rule == packageChanged })
	unsettled := func(reason, message string) {
		row.mark(NotCompared, notCompared, message)
		row.Reason = reason
	}
	switch {
	// The sandbox's view is not held against a server that was approved with the user's files and network.
	case r.sandboxed && !locked.Sandboxed && !otherPackage && slices.ContainsFunc(row.Findings, isTools):
		row.Findings, row.compared = slices.DeleteFunc(row.Findings, isTools), false
		unsettled(viewsDiffer, "it was locked outside the sandbox, and shows other tools inside it")
	// This still fails: it is what the client is shown, and a server could behave only in the sandbox.
	case !r.sandboxed && locked.Sandboxed && slices.ContainsFunc(row.Findings, isTools):
		row.Message += " (it was locked in the sandbox and now read outside, where it may always have differed; lock it with --run-commands to compare alike)"
	case r.tree != nil && locked.Resolved == nil:
		row.Message += " (its package is not pinned yet)"
	case r.tree != nil && r.tree.Since(locked.Resolved).Incomparable:
		unsettled("digests_differ_in_kind", "this registry gives another kind of digest than the lock has, so the package's bytes were not compared")
	}
}

// settleBridge keeps a bridge whose tools were read from passing while its own code was not compared.
func (r *reading) settleBridge(row *Server, locked *lockedServer) {
	switch reason := packages.ReasonOf(r.unresolved); {
	case row.Kind != kindRemote:
	case r.unresolved != nil:
		row.mark(NotCompared, notCompared, row.Message)
		row.Reason, row.unpinned = string(reason), locked.Resolved == nil
		row.hopeless = reason == packages.Redirected || reason == packages.Unsupported
	case r.tree != nil && locked.Resolved == nil:
		row.mark(NotCompared, notCompared, "the lock has its tools, but its package is not pinned yet")
		row.Reason = notPinnedReason
	}
}

// needsCommands reports whether a stdio server that was not compared might be with --run-commands.
func needsCommands(row *Server) bool {
	registry := []packages.Reason{packages.RegistryUnavailable, packages.NotFound, packages.DigestMismatch}
	return row.Kind == kindStdio && row.Reason != notPinnedReason && !slices.Contains(registry, packages.Reason(row.Reason))
}
