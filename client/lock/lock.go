package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
)

// Request says what Lock accepts.
type Request struct {
	// Names limits it to these servers and x402 URLs. All else stays as it is locked.
	Names []string
	// Profile is for the servers that are read. By default each keeps its own, and a new one is bare.
	Profile observation.Profile
	// Add are x402 URLs to pin, with Method. Drop are those to pin no longer.
	Add, Drop []string
	Method    string
}

// Lock reads the project's servers and writes down what they offer. What cannot be read stays as
// it was locked.
func Lock(ctx context.Context, options Options, request Request) (*Report, error) {
	if p := request.Profile; p != "" && p != observation.Bare && p != observation.Full {
		return nil, fmt.Errorf("there is no client profile %q; use bare or full", p)
	}
	p, err := open(options)
	if err != nil {
		return nil, err
	}
	if err := p.checkNames(request.Names); err != nil {
		return nil, err
	}
	if len(p.read) == 0 && p.lock.text == nil && request.Add == nil {
		return nil, p.errNothingFound()
	}
	// Adding or dropping an x402 URL must not accept changes that nobody has looked at.
	narrow := len(request.Names) > 0 || p.lock.text != nil && len(request.Add)+len(request.Drop) > 0
	chosen := func(name string) bool { return !narrow || slices.Contains(request.Names, name) }
	paymentRows, err := p.lockResources(ctx, request, chosen)
	if err != nil {
		return nil, err
	}

	rows, results := make([]Server, len(p.pairs)), make([][]lockedServer, len(p.pairs))
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var room room
	p.forEachPair(ctx, func(i int, pair *pair) {
		if chosen(pair.name()) {
			rows[i] = p.row(pair)
			results[i] = p.lockPair(ctx, &rows[i], pair, request)
			p.abridge(&rows[i])
			// A surface that was only kept is in memory anyway, and may be replaced at the next visit.
			if len(results[i]) > 0 && rows[i].ToolCount != nil && !room.take(results[i][len(results[i])-1].Surface) {
				giveUp(fmt.Errorf("%s was not written: %w", p.LockPath, errLockTooLarge))
			}
		} else if pair.locked != nil {
			results[i] = []lockedServer{*pair.locked}
		}
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	p.lock.Servers = slices.Concat(results...)
	p.report.Servers = append(slices.DeleteFunc(rows, func(row Server) bool { return row.Status == "" }), paymentRows...)
	return p.save()
}

// Except writes an exception into the lock, and accepts no change.
func Except(options Options, exception Exception) (*Report, error) {
	if _, known := ruleOf(exception.Rule); !known {
		return nil, fmt.Errorf("the exception for %q names the rule %q, which does not exist; `lookout audit --json` gives each finding's rule", exception.Server, exception.Rule)
	}
	if err := exception.validate(); err != nil {
		return nil, err
	}
	p, err := open(options)
	if err != nil {
		return nil, err
	}
	if p.lock.text == nil {
		return nil, errors.New("there is no lock yet; run `lookout lock` first")
	}
	if err := p.checkNames([]string{exception.Server}); err != nil {
		return nil, err
	}
	p.report.NamesUnlockedTool = exception.Tool != "" && !slices.ContainsFunc(p.lock.Servers, func(s lockedServer) bool {
		return s.Name == exception.Server && s.Surface.hasTool(exception.Tool)
	})
	p.lock.Exceptions = append(slices.DeleteFunc(p.lock.Exceptions, func(e Exception) bool {
		e.Reason = exception.Reason
		return e == exception
	}), exception)
	return p.save()
}

func (p *project) save() (report *Report, err error) {
	gate, _ := newGate([]string{onNone}, p.lock.Exceptions)
	for _, row := range p.report.Servers {
		for i := range row.Findings {
			if f := &row.Findings[i]; f.isDifference() {
				f.Effect = Accepted
			} else {
				gate.weigh(row.Name, f)
			}
		}
	}
	p.report.settle()
	// An empty first lock would say that the team approved of having no servers.
	if p.lock.text == nil && p.report.ExitStatus != 0 && len(p.lock.Servers)+len(p.lock.Payments) == 0 {
		return p.report, nil
	}
	if p.report.Written, err = p.lock.write(p.LockPath); err != nil {
		return nil, err
	}
	return p.report, nil
}

func (p *project) checkNames(names []string) error {
	var known []string
	for _, pair := range p.pairs {
		known = append(known, pair.name())
	}
	for _, resource := range p.lock.Payments {
		known = append(known, resource.URL)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is neither a file nor a server of this project, whose servers are: %s",
				name, text.Line(cmp.Or(strings.Join(slices.Compact(known), ", "), "none"), 600))
		}
	}
	return nil
}

// lockPair returns what the lock holds of a pair from now on.
func (p *project) lockPair(ctx context.Context, row *Server, pair *pair, request Request) []lockedServer {
	w, locked := pair.wanted, pair.locked
	// What is locked for configs that were not read stays.
	var elsewhere []lockedServer
	var why *obstacle
	if locked != nil {
		rest := *locked
		if rest.Configs, why = p.unread(locked); why != nil {
			elsewhere = []lockedServer{rest}
		}
	}
	switch {
	case w == nil && why == nil:
		row.Status, row.Message = Removed, "it is in no config"
		return nil
	case w == nil:
		row.Status, row.Reason, row.Message = Kept, why.reason, why.message
		return elsewhere
	case w.launch.target() == "":
		row.Status, row.Reason, row.Message = Skipped, w.entry.Skip.Reason, w.entry.Skip.Message
		return nil
	}

	next := lockedServer{Name: w.entry.Name, Configs: w.configs(), launch: w.launch, Profile: cmp.Or(request.Profile, observation.Bare)}
	var expected lockedServer
	same := locked != nil && locked.equal(w.launch)
	if locked != nil {
		next.Profile = cmp.Or(request.Profile, locked.Profile)
	}
	if same {
		expected = *locked
		for _, rest := range elsewhere {
			next.Configs = append(next.Configs, rest.Configs...)
		}
		elsewhere = nil
	}
	s := p.look(ctx, pair, consent{commands: p.RunCommands, credentials: p.UseCredentials}, next.Profile, expected)
	s.describe(row)
	switch {
	case s.obstacle == nil:
		next.Credentials, next.Gated, next.Surface = s.access.credentials, s.gated, s.surface
	case !s.obstacle.chosen || same && locked.seen():
		return keep(row, s.obstacle, locked, len(request.Names) > 0)
	default:
		row.Message = "only the entry is pinned; " + row.Message
	}
	accept(row, &s, locked, next)
	return append(elsewhere, next)
}

// keep leaves a server that could not be read as it was.
func keep(row *Server, why *obstacle, locked *lockedServer, named bool) []lockedServer {
	if !why.chosen || named {
		row.mark(NotLocked, notCompared, why.message)
	}
	if locked == nil {
		return nil
	}
	row.Status = Kept
	return []lockedServer{*locked}
}

// accept shows in the row how next differs from what was locked.
func accept(row *Server, s *sighting, locked *lockedServer, next lockedServer) {
	if locked == nil {
		row.Status = Added
		return
	}
	changes := locked.changesTo(next.launch)
	switch {
	case locked.Gated && next.Surface != nil && !slices.Equal(locked.Credentials, next.Credentials) && len(next.Credentials) > 0:
		row.Message += " (now read with credentials)" // the change is ours, not the server's
	case locked.seen() && next.seen():
		// Both surfaces have been read once already, so they can be compared.
		more, _ := s.changesSince(locked)
		changes = append(changes, more...)
	case locked.seen():
		row.Message += " (its tools are no longer in the lock)"
	}
	row.Status = Unchanged
	if len(changes) > 0 || locked.seen() != next.seen() || locked.Profile != next.Profile || !slices.Equal(locked.Credentials, next.Credentials) {
		row.Status, row.Findings = Updated, slices.Insert(row.Findings, 0, changes...)
	}
}
