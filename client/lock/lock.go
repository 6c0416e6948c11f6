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
	// Profile is for the servers that are read. By default each keeps its own, and a new one is full.
	Profile observation.Profile
	// Add are x402 URLs to pin, with Method. Drop are those to pin no longer.
	Add, Drop []string
	Method    string
	Ignore    []Ignore
}

// Lock reads the project's servers and writes down what they offer. What cannot be read stays as
// it was locked.
func Lock(ctx context.Context, options Options, request Request) (*Report, error) {
	if p := request.Profile; p != "" && p != observation.Bare && p != observation.Full {
		return nil, fmt.Errorf("there is no client profile %q; use bare or full", p)
	}
	release, err := options.exclusive(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	p, err := open(ctx, options, request.Ignore...)
	if err != nil {
		return nil, err
	}
	if err := p.checkNames(request.Names); err != nil {
		return nil, err
	}
	if p.foundNothing() && len(request.Add)+len(request.Ignore) == 0 {
		return nil, p.errNothingFound()
	}
	// An x402 URL or a glob must not bring in changes that nobody has reviewed.
	narrow := len(request.Names) > 0 || p.lock.text != nil && len(request.Add)+len(request.Drop)+len(request.Ignore) > 0
	chosen := func(name string) bool { return !narrow || slices.Contains(request.Names, name) }
	paymentRows, err := p.lockResources(ctx, request, chosen)
	if err != nil {
		return nil, err
	}
	return p.accept(ctx, request, func(pair *pair) bool { return chosen(pair.name()) }, paymentRows)
}

// accept locks the chosen servers anew, and saves the lock.
func (p *project) accept(ctx context.Context, request Request, chosen func(*pair) bool, paymentRows []Server) (*Report, error) {
	rows, results := make([]Server, len(p.pairs)), make([][]lockedServer, len(p.pairs))
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var size lockSize
	p.forEachPair(ctx, func(i int, pair *pair) {
		if !chosen(pair) {
			results[i] = carriedOver(pair)
			return
		}
		rows[i] = p.row(pair)
		results[i] = p.lockPair(ctx, &rows[i], pair, request)
		p.abridge(&rows[i])
		if len(results[i]) == 0 {
			return
		}
		next := &results[i][len(results[i])-1]
		p.advise("lock", &rows[i], next)
		// A surface that was only kept is in memory anyway, and may be replaced at the next visit.
		if rows[i].ToolCount != nil && !size.add(next.Surface) {
			giveUp(fmt.Errorf("%s was not written: %w", p.lockPath(), errLockTooLarge))
		}
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	p.lock.Servers = slices.Concat(results...)
	p.report.Servers = append(slices.DeleteFunc(rows, func(row Server) bool { return row.Status == "" }), paymentRows...)
	return p.save()
}

// carriedOver returns a server as it is locked, in today's format if its entry has not changed. One
// that format 1 never read stays so, or its tools would count as new.
func carriedOver(pair *pair) []lockedServer {
	if pair.locked == nil {
		return nil
	}
	server := *pair.locked
	if server.Digests == nil && server.seen() && pair.asLocked() {
		server.pin, server.formatOne, server.ProjectFiles = pair.wanted.pin(), formatOne{}, pair.wanted.projectFiles()
		server.Surface, _ = valuesOf(pair.wanted, nil).RemoveJSON(server.Surface)
	}
	return []lockedServer{server}
}

// Except writes an exception into the lock, and accepts no change.
func Except(ctx context.Context, options Options, exception Exception) (*Report, error) {
	if _, known := ruleOf(exception.Rule); !known {
		return nil, fmt.Errorf("the exception for %q names the rule %q, which does not exist; `lookout audit --json` gives each finding's rule", exception.Server, exception.Rule)
	}
	if exception.Rule == notAllowed {
		return nil, errPolicyException
	}
	if err := exception.validate(); err != nil {
		return nil, err
	}
	release, err := options.exclusive(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	p, err := open(ctx, options)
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
		return s.Name == exception.Server && hasEntry(s.Surface, exception.Tool)
	})
	p.lock.Exceptions = append(slices.DeleteFunc(p.lock.Exceptions, func(e Exception) bool {
		e.Reason = exception.Reason
		return e == exception
	}), exception)
	return p.accept(ctx, Request{}, func(*pair) bool { return false }, nil)
}

func (p *project) save() (*Report, error) {
	gate, _ := newGate([]string{onNone}, p.lock.Exceptions)
	for _, row := range p.report.Servers {
		for i := range row.Findings {
			if f := &row.Findings[i]; f.isDifference() || f.Rule == dependenciesChanged {
				f.Effect = Accepted
			} else {
				gate.weigh(row.Name, f)
			}
		}
	}
	p.noteFormatOne()
	p.report.settle()
	// An empty first lock would say that the team approved of having no servers.
	if p.lock.text == nil && p.report.ExitStatus != 0 && len(p.lock.Servers)+len(p.lock.Payments)+len(p.lock.Ignored) == 0 {
		p.report.LockMissing = true
		return p.report, nil
	}
	differs, err := p.lock.write(p.lockPath(), p.DryRun)
	if err != nil {
		return nil, err
	}
	p.forgetAccepted()
	p.report.Written, p.report.WouldWrite = differs && !p.DryRun, differs && p.DryRun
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
		switch {
		case slices.Contains(known, name):
		case exists(name):
			return fmt.Errorf("%q is no server of this project; for the folder or file of that name, write ./%s", name, text.Line(name, 300))
		default:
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
	case !w.entry.Applies():
		row.Status, row.Reason, row.Message = Skipped, w.entry.Skip.Reason, w.entry.Skip.Message
		return nil
	}

	next := lockedServer{Name: w.entry.Name, Configs: w.configs(), pin: w.pin(), Profile: cmp.Or(request.Profile, observation.Full)}
	var expected lockedServer
	if locked != nil {
		next.Profile = cmp.Or(request.Profile, locked.Profile)
	}
	if pair.asLocked() {
		expected = *locked
		for _, rest := range elsewhere {
			next.Configs = append(next.Configs, rest.Configs...)
		}
		elsewhere = nil
	}
	may := consent{commands: p.RunCommands, credentials: p.UseCredentials, sandbox: true, login: true}
	r := p.observe(ctx, pair, may, next.Profile, expected)
	// A server that is named is accepted as it is, which may be without the login that it once wanted.
	if r.obstacle != nil && r.obstacle.reason == loginNeeded && len(request.Names) > 0 {
		may.login = false
		if open := p.observe(ctx, pair, may, next.Profile, lockedServer{Credentials: expected.flagCredentials()}); open.surface != nil {
			r = open
		}
	}
	r.describe(row)
	r.describeStdio(row, pair, nil)
	switch {
	case r.surface != nil || r.gated():
		next.Credentials, next.Gated, next.Surface = r.access.credentials, r.gated(), r.surface
		// A part that fails today keeps its pin, unless the server is named: then it is accepted as it is.
		if expected.Surface != nil && r.surface != nil && len(request.Names) == 0 && next.Profile == expected.Profile {
			next.Surface = filled(r.surface, expected.Surface)
		}
	case locked != nil && locked.seen() && (expected.seen() || locked.Credentials == nil):
		// The tools that were approved stay so, and the next run that reads the server is held to them.
		next.Profile, next.Credentials, next.Gated = locked.Profile, locked.Credentials, locked.Gated
		next.Surface, _ = valuesOf(w, nil).RemoveJSON(locked.Surface)
	default:
		row.Message = "only the entry is pinned; " + row.Message
	}
	r.pinStdio(&next, pair)
	describeAccepted(row, &r, pair, next)
	p.lockViews(row, pair, &next, len(request.Names) > 0)
	p.noteGuarded(row, pair, &next)
	return append(elsewhere, next)
}

// describeAccepted shows in the row how next differs from what was locked, and what was not read.
func describeAccepted(row *Server, r *reading, pair *pair, next lockedServer) {
	status, locked := Added, pair.locked
	if locked != nil {
		changes := append(locked.changesTo(pair.wanted), r.packageChanges(locked)...)
		ownCredentials := locked.Gated && next.Surface != nil && len(next.Credentials) > 0 && !slices.Equal(locked.Credentials, next.Credentials)
		var gaps int
		if ownCredentials {
			row.Message += " (now read with credentials)" // the change is ours, not the server's
		} else {
			more, unpinned, _ := r.changesSince(locked) // Both surfaces have been read once already.
			changes, gaps = append(changes, more...), len(unpinned)
		}
		switch {
		case len(changes) > 0, locked.Digests == nil, locked.seen() != next.seen(), locked.Profile != next.Profile, !slices.Equal(locked.Credentials, next.Credentials),
			!locked.equal(next.stdioPin), gaps > 0 && len(r.report.Shown.Unread()) == 0:
			status, row.Findings = Updated, slices.Insert(row.Findings, 0, changes...)
		case r.obstacle != nil && locked.Surface != nil:
			status = Kept
		case r.obstacle != nil && r.obstacle.idle:
			status = Skipped
		default:
			status = Unchanged
		}
	}
	switch {
	case r.obstacle == nil:
		row.compared = true
		row.markGaps(r.report.Shown.Unread())
		r.settleBridge(row, &next)
	case !r.obstacle.idle:
		row.mark(NotCompared, notCompared, row.Message)
	}
	if status != Unchanged || row.Status != NotCompared {
		row.Status = status
	}
}
