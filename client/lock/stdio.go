package lock

import (
	"context"
	"strings"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// stdioReading is what a reading has only of a stdio server or a bridge.
type stdioReading struct {
	// tree is what a package's entry would run now, and unresolved why that is not known.
	tree       *packages.Tree
	unresolved error
	command    *packages.Command
	// skipped says that it was not started, since its tree is the locked one.
	sandboxed, skipped bool
	stderr             string
}

// observe reads a server: a stdio one in the sandbox, unless it may run outside, and a bridge's at its
// URL. expected is the server as locked, if its entry is unchanged.
func (p *project) observe(ctx context.Context, pair *pair, may consent, profile observation.Profile, expected lockedServer) reading {
	plan := pair.wanted.plan()
	if p.Packages == nil || plan == nil || !may.sandbox && !pair.upgraded() {
		return p.observeDirectly(ctx, pair, may, profile, expected)
	}
	s := &stdioRun{project: p, pair: pair, plan: plan, start: plan.start}
	s.start.Options = probe.Options{Profile: profile, Budget: p.budget(pair)}
	defer s.close()
	unresolved := s.resolve(ctx)

	var r reading
	switch locked := pair.locked; {
	case pair.wanted.entry.Remote(), may.commands && (!may.auditing || !s.otherPackage(unresolved)):
		r = p.observeDirectly(ctx, pair, may, profile, expected)
	case unresolved != nil:
		r = s.blocked(unresolved)
	case len(expected.Credentials) > 0 && !s.otherPackage(nil):
		r.obstacle = &obstacle{reason: commandsNotRun, message: "it was locked with credentials (" + strings.Join(locked.Credentials, ", ") + "), which the sandbox is not given"}
	default:
		r = s.inSandbox(ctx, expected, may.auditing)
	}
	if s.resolved != nil {
		r.tree, r.command = s.resolved.Tree, plan.command
	}
	r.unresolved = unresolved
	return r
}

// budget lets an entry's own start-up timeout raise the limit.
func (p *project) budget(pair *pair) probe.Budget {
	budget := p.Budget
	if own := pair.wanted.entry.StartTimeout(); own > max(budget.Start, suite.Defined().Budget.Start.Duration()) {
		budget.Start = own
	}
	if !pair.large {
		budget.RunBytes = smallList
	}
	return budget
}

// upgraded reports whether the entry still runs the package that is locked. Even if it differs, it is
// then read in the sandbox, since a reviewer needs the new version's tools.
func (p *pair) upgraded() bool {
	command := p.wanted.plan().command
	return command != nil && p.locked != nil && p.locked.Resolved != nil &&
		command.Spec.Ecosystem == p.locked.Resolved.Ecosystem && command.Spec.Name == p.locked.Resolved.Name
}

// stdioRun is one visit to a stdio server.
type stdioRun struct {
	*project
	pair  *pair
	plan  *plan
	start packages.Start
	// resolved is nil unless the server is a package that the client would take from the registry too.
	resolved *packages.Resolved
}

func (s *stdioRun) resolve(ctx context.Context) error {
	if s.plan.command == nil {
		return nil
	}
	if err := s.plan.surroundings.Redirects(ctx, s.Packages, nil); err != nil {
		return err
	}
	resolved, err := s.Packages.Resolve(ctx, *s.plan.command)
	if err != nil {
		return err
	}
	if err := s.plan.surroundings.Redirects(ctx, s.Packages, resolved.Tree); err != nil {
		resolved.Close()
		return err
	}
	s.resolved = resolved
	return nil
}

func (s *stdioRun) close() {
	if s.resolved != nil {
		s.resolved.Close()
	}
}

// otherPackage reports whether the entry may run another release than the locked one.
func (s *stdioRun) otherPackage(unresolved error) bool {
	if s.pair.locked == nil || s.pair.locked.Resolved == nil {
		return false
	}
	if s.resolved == nil {
		return unresolved != nil
	}
	was, is := s.plan.command.Compared(s.pair.locked.Resolved, s.resolved.Tree)
	diff := is.Since(was)
	return diff.Release || diff.Bytes
}

func (s *stdioRun) blocked(err error) reading {
	return reading{obstacle: &obstacle{reason: string(packages.ReasonOf(err)), message: valuesOf(s.pair.wanted, nil).Remove(err.Error())}}
}

func (s *stdioRun) inSandbox(ctx context.Context, expected lockedServer, auditing bool) reading {
	a := &access{values: valuesOf(s.pair.wanted, nil)}
	var seen *observation.Observation
	var err error
	if s.resolved == nil {
		seen, err = s.Packages.ObserveCommand(ctx, s.plan.words, s.start)
	} else {
		// An earlier listing has the results of every check. Tools that were read outside may have come
		// from the network, so the tree does not vouch for them: lock keeps them, and audit reads them if it can.
		seen = s.resolved.Earlier(s.start)
		asLocked := s.start.Project == "" && expected.holds(s.resolved.Tree, s.start.Options.Profile)
		if asLocked && (expected.Sandboxed && seen == nil || !expected.Sandboxed && !auditing) {
			return notStarted(a, expected)
		}
		if seen == nil {
			seen, err = s.resolved.Observe(ctx, s.start)
		}
		if asLocked && packages.ReasonOf(err) == packages.NoSandbox {
			return notStarted(a, expected)
		}
	}
	if err != nil {
		return s.blocked(err)
	}
	r := s.pair.read(a, seen)
	switch r.sandboxed = true; {
	case r.obstacle != nil:
		r.obstacle.message = "it listed no tools in the sandbox. " + r.obstacle.message
		if s.resolved != nil {
			r.obstacle.message = strings.TrimSpace(r.obstacle.message + " " + s.resolved.Tree.Hint())
		}
	case s.resolved != nil && len(r.report.Shown.Unread()) == 0:
		s.resolved.Remember(s.start, seen)
	}
	return r
}

// holds reports whether the lock has all that this very tree showed.
func (s *lockedServer) holds(tree *packages.Tree, profile observation.Profile) bool {
	if s.Resolved == nil || s.Surface == nil || s.Stale || s.Profile != profile || !s.Resolved.Same(tree) {
		return false
	}
	list, err := listOf(s.Surface)
	return err == nil && len(list.Unread()) == 0
}

// notStarted stands for a run of a package that is as locked. Its tools are checked as a saved list is.
func notStarted(a *access, locked lockedServer) reading {
	now := time.Now()
	r := reading{access: a, at: now, surface: locked.Surface, stdioReading: stdioReading{sandboxed: locked.Sandboxed, skipped: true}}
	r.report = check.Run(observation.OfFile(locked.Name, locked.Surface, now), nil)
	r.report.Shown, _ = listOf(locked.Surface)
	return r
}
