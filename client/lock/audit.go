package lock

import (
	"context"
	"slices"

	"github.com/mcplookout/lookout/probe/observation"
)

// Policy says what an audit fails on, and whom else it asks.
type Policy struct {
	// FailOn has words of FailOnChoices; none means DefaultFailOn.
	FailOn      []string
	Observatory ObservatoryOptions
}

// Audit compares the project's servers with its lock. The error is for unusable options, an
// unreadable lock or a cancelled ctx; all else is in the report.
func Audit(ctx context.Context, options Options, policy Policy) (*Report, error) {
	p, err := open(options)
	if err != nil {
		return nil, err
	}
	gate, err := newGate(policy.FailOn, p.lock.Exceptions)
	if err != nil {
		return nil, err
	}
	witness, err := newWitness(policy.Observatory)
	if err != nil {
		return nil, err
	}
	if len(p.read) == 0 && p.lock.text == nil {
		return nil, p.errNothingFound()
	}

	rows := make([]Server, len(p.pairs)+len(p.lock.Payments))
	p.forEachPair(ctx, func(i int, pair *pair) {
		rows[i] = p.auditPair(ctx, pair, witness)
		p.abridge(&rows[i])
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
	p.report.Servers, p.report.UnusedExceptions = rows, gate.unused()
	p.report.LockMissing = p.lock.text == nil
	p.report.settle()
	return p.report, nil
}

func (p *project) auditPair(ctx context.Context, pair *pair, witness *witness) Server {
	row := p.row(pair)
	w, locked := pair.wanted, pair.locked
	switch {
	case w == nil:
		p.auditAbsent(&row, locked)
		return row
	case w.launch.target() == "":
		row.Status, row.Reason, row.Message = Skipped, w.entry.Skip.Reason, w.entry.Skip.Message
		return row
	}

	// Only an entry that is as the lock has it is run or given credentials, whatever the flags.
	profile, may := observation.Bare, consent{}
	if locked != nil {
		profile, row.Findings = locked.Profile, append(row.Findings, locked.changesTo(w.launch)...)
	}
	approved := locked != nil && len(row.Findings) == 0
	var expected lockedServer
	if approved {
		expected = *locked
		may = consent{p.RunCommands, p.UseCredentials && (len(locked.Credentials) > 0 || !locked.seen()), locked.Credentials}
	}
	s := p.look(ctx, pair, may, profile, expected)
	if !approved && (s.obstacle != nil && s.obstacle.chosen && w.entry.Skip == nil || locked != nil && len(locked.Credentials) > 0) {
		s = sighting{obstacle: &obstacle{"not_approved", "an entry that differs from the lock is neither run nor given credentials", true}}
	}
	s.describe(&row)
	compare(&row, &s, locked)
	if approved && p.UseCredentials && !may.credentials && s.access != nil && len(s.access.withheld) > 0 {
		row.Message += "; it was locked without credentials, so run `lookout lock --use-credentials` first"
	}
	if witness != nil && s.surface != nil && w.entry.Remote() {
		witness.compare(ctx, &row, w, &s)
	}
	return row
}

func compare(row *Server, s *sighting, locked *lockedServer) {
	row.Status = Unchanged
	switch {
	case locked == nil:
		row.mark(NotLocked, notLocked, "it is not in the lock")
	case !locked.seen() && s.obstacle != nil:
		row.Status = Skipped
		if len(row.Findings) == 0 {
			row.Message = "the entry is as locked; " + row.Message
		}
	case !locked.seen():
		row.mark(NotLocked, notLocked, "the lock has its entry, but not its tools")
	case s.obstacle != nil:
		row.mark(NotCompared, notCompared, s.obstacle.message)
	default:
		changes, err := s.changesSince(locked)
		row.Findings = append(changes, row.Findings...)
		if err != nil {
			row.mark(NotCompared, notCompared, err.Error())
		} else if s.gated && !locked.Gated {
			row.mark(NotCompared, notCompared, "its tools cannot be read without credentials")
		}
	}
	if slices.ContainsFunc(row.Findings, func(f Finding) bool { return f.isDifference() }) {
		row.Status = Changed
	}
	if row.Findings == nil {
		row.Findings = []Finding{}
	}
}

func (p *project) auditAbsent(row *Server, locked *lockedServer) {
	_, why := p.unread(locked)
	if why == nil {
		row.Message = "it is in the lock, but in no config"
		row.mark(Removed, serverRemoved, row.Message)
		return
	}
	row.Status, row.Reason, row.Message = Skipped, why.reason, why.message
	if !why.chosen {
		row.mark(NotCompared, notCompared, why.message)
	}
}

func (s *Server) mark(status Status, rule, message string) {
	s.Status, s.Findings = status, append(s.Findings, Finding{Rule: rule, Message: message})
}
