package lock

import (
	"context"
	"slices"

	"github.com/mcplookout/lookout/client/policy"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// Policy says what an audit covers and fails on, and whom else it asks.
type Policy struct {
	// Names limits it to these servers and x402 URLs.
	Names []string
	// FailOn has words of FailOnChoices; none means DefaultFailOn.
	FailOn      []string
	Observatory ObservatoryOptions
	// Allowed, if set, fails every server that is not on it, whatever the lock and FailOn say.
	Allowed *policy.List
}

// Audit compares the project's servers with its lock. The error is for unusable options, an
// unreadable lock or a cancelled ctx; all else is in the report.
func Audit(ctx context.Context, options Options, policy Policy) (*Report, error) {
	p, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	if p.foundNothing() {
		return nil, p.errNothingFound()
	}
	if err := p.narrow(policy.Names); err != nil {
		return nil, err
	}
	gate, err := newGate(policy.FailOn, p.lock.Exceptions)
	if err != nil {
		return nil, err
	}
	observatory, err := newObservatoryClient(policy.Observatory)
	if err != nil {
		return nil, err
	}
	forbidden, err := p.withdrawForbidden(ctx, policy.Allowed, policy.Names)
	if err != nil {
		return nil, err
	}

	rows := make([]Server, len(p.pairs)+len(p.lock.Payments))
	p.forEachPair(ctx, func(i int, pair *pair) {
		rows[i] = p.auditPair(ctx, pair, observatory, slices.Contains(gate.failOn, onBreaking))
		p.auditWithheld(&rows[i], pair)
		p.auditUnguarded(&rows[i], pair)
		p.noteGuarded(&rows[i], pair, pair.locked)
		p.abridge(&rows[i])
		p.advise("audit", &rows[i], pair.locked)
	})
	inParallel(remotesAtOnce, p.lock.Payments, func(i int, resource lockedResource) {
		rows[len(p.pairs)+i] = p.auditResource(ctx, resource)
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, row := range rows {
		for i := range row.Findings {
			gate.weigh(row.Name, &row.Findings[i])
		}
	}
	p.report.Servers, p.report.UnusedExceptions = append(p.report.Servers, slices.Concat(rows, forbidden)...), gate.unused()
	p.report.LockMissing = p.lock.text == nil
	if above := Find(p.Places); p.report.LockMissing && p.LockPath == "" && above != "" {
		p.report.Notes = append(p.report.Notes, "A folder above has a lock. To compare with that one, run `lookout audit` there: "+p.Places.Name(above))
	}
	p.noteFormatOne()
	p.report.settle()
	return p.report, nil
}

// narrow forgets all but the named servers, if any are named. The lock must not be written afterwards.
func (p *project) narrow(names []string) error {
	if err := p.checkNames(names); err != nil || len(names) == 0 {
		return err
	}
	p.pairs = slices.DeleteFunc(p.pairs, func(pair *pair) bool { return !slices.Contains(names, pair.name()) })
	p.lock.Payments = slices.DeleteFunc(p.lock.Payments, func(r lockedResource) bool { return !slices.Contains(names, r.URL) })
	p.lock.Exceptions = slices.DeleteFunc(p.lock.Exceptions, func(e Exception) bool { return !slices.Contains(names, e.Server) })
	return nil
}

func (p *project) noteFormatOne() {
	if slices.ContainsFunc(p.lock.Servers, func(s lockedServer) bool { return s.Digests == nil }) {
		p.report.Notes = append(p.report.Notes, formatOneNote)
	}
}

func (p *project) auditPair(ctx context.Context, pair *pair, observatory *observatoryClient, breaking bool) Server {
	row := p.row(pair)
	w, locked := pair.wanted, pair.locked
	switch {
	case w == nil:
		p.auditAbsent(&row, locked)
		return row
	// Format 1 did not hold an entry that leads nowhere.
	case !w.entry.Applies(), p.lock.FormatVersion == 1 && locked == nil && w.shown.Kind == kindNone && !w.entry.Live():
		row.Status, row.Reason, row.Message = Skipped, w.entry.Skip.Reason, w.entry.Skip.Message
		return row
	}

	// Only an entry that is as the lock has it is run or given credentials, whatever the flags.
	profile, may := observation.Full, consent{}
	if locked != nil {
		profile, row.Findings = locked.Profile, append(row.Findings, locked.changesTo(w)...)
	}
	approved := locked != nil && len(row.Findings) == 0
	var expected lockedServer
	if approved {
		expected, may = *locked, p.auditConsent(locked)
	}
	r := p.observe(ctx, pair, may, profile, expected)
	if !approved && r.lacksApproval(pair) {
		r = reading{obstacle: &obstacle{reason: notApproved, message: "an entry that is new or changed is neither run nor given credentials"}}
	}
	if approved {
		row.Findings = append(row.Findings, p.heldBack(&r, pair)...)
	}
	r.describe(&row)
	r.describeStdio(&row, pair, expected.Resolved)
	if compare(&row, &r, locked); breaking {
		row.addRefusals(locked, r.surface)
	}
	if approved && p.UseCredentials && !may.credentials && r.access != nil && len(r.access.withheld) > 0 {
		row.Message += "; it was locked without credentials, so run `lookout lock --use-credentials` first"
	}
	if observatory != nil && r.surface != nil && w.entry.Remote() {
		observatory.compare(ctx, &row, w, &r, func(profile observation.Profile) reading { return p.observe(ctx, pair, may, profile, expected) })
	}
	return row
}

// lacksApproval reports that a server could have been read only with what an entry that equals its pin may use.
func (r *reading) lacksApproval(pair *pair) bool {
	hadCredentials := pair.locked != nil && len(pair.locked.Credentials) > 0
	return r.needsConsent() || hadCredentials && r.access != nil && (r.tree == nil || pair.wanted.entry.Remote())
}

// auditConsent is what an entry that equals its pin may use.
func (p *project) auditConsent(locked *lockedServer) consent {
	return consent{
		commands: p.RunCommands, sandbox: true, auditing: true,
		credentials: p.UseCredentials && (len(locked.flagCredentials()) > 0 || !locked.seen()), only: locked.Credentials,
		login: locked.auditsWithLogin(),
	}
}

func compare(row *Server, r *reading, locked *lockedServer) {
	if locked == nil {
		row.mark(NotLocked, notLocked, "it is not in the lock")
		return
	}
	changes, gaps, err := r.changesSince(locked)
	row.Status, row.Findings = Unchanged, append(append([]Finding{}, append(r.packageChanges(locked), changes...)...), row.Findings...)
	switch {
	case r.obstacle != nil && r.obstacle.idle:
		row.Status = Skipped
	case r.obstacle != nil:
		row.mark(NotCompared, notCompared, row.Message)
	case !locked.seen() && locked.Digests == nil: // Format 1 read no command's tools by default.
		row.mark(NotCompared, notCompared, "the lock has its entry, but its tools are not pinned yet")
		row.Reason = notPinnedReason
	case locked.Surface == nil:
		row.mark(NotLocked, notLocked, "the lock has its entry, but not its tools")
	case err != nil:
		row.mark(NotCompared, notCompared, err.Error())
	default:
		row.compared = true
		row.markGaps(gaps)
		r.settleStdio(row, locked)
		r.settleBridge(row, locked)
	}
	if slices.ContainsFunc(row.Findings, func(f Finding) bool { return f.isDifference() }) {
		row.Status = Changed
	}
}

// addRefusals adds the tools that clients refuse since a change, which need break no call itself.
func (s *Server) addRefusals(locked *lockedServer, now surface) {
	if !slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Change != nil }) {
		return
	}
	was, _ := toolset.Unmarshal(locked.Surface) // Both have just been compared.
	is, _ := toolset.Unmarshal(now)
	s.Findings = append(s.Findings, findingsOf(compat.Regressions(was, is, s.Kind == kindStdio))...)
}

// markGaps says which parts of a server that was read were not compared.
func (s *Server) markGaps(gaps []toolset.Gap) {
	for _, gap := range gaps {
		switch {
		case gap.Blocks():
			s.mark(NotCompared, notCompared, gap.String())
			s.Reason, s.compared = string(gap.Reason), s.compared && gap.Part != toolset.Tools
		case gap.Reason == toolset.NotRecorded:
			s.Message += " (its " + gap.Part.Noun() + "s" + gap.Handshake.Suffix() + " are not pinned yet)"
		default:
			s.Message += " (" + gap.String() + ")"
		}
	}
}

func (p *project) auditAbsent(row *Server, locked *lockedServer) {
	_, why := p.unread(locked)
	if why == nil && len(locked.Configs) > 0 && !slices.ContainsFunc(locked.Configs, p.belongsInCheckout) {
		why = &obstacle{reason: "config_not_read", message: "git ignores " + locked.Configs[0] + ", and this checkout has none; if it is gone for good, run `lookout lock`"}
	}
	if why == nil {
		row.Message = "it is in the lock, but in no config"
		row.mark(Removed, serverRemoved, row.Message)
		return
	}
	row.Status, row.Reason, row.Message = Skipped, why.reason, why.message
	if !why.idle {
		row.mark(NotCompared, notCompared, why.message)
	}
}

// belongsInCheckout is false for a config that is not here, and that no clone would have.
func (p *project) belongsInCheckout(name string) bool {
	path, shared := p.Places.Shared(name)
	return !shared || exists(path) || !p.Places.GitIgnores(path)
}

func (s *Server) mark(status Status, rule, message string) {
	s.Status, s.Findings = status, append(s.Findings, Finding{Rule: rule, Message: message})
}
