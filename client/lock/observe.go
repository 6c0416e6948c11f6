package lock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

const gatedWord, openWord = "credentials required", "open"

// reading is what one run against a server gave: a surface, or an obstacle.
type reading struct {
	surface  surface
	obstacle *obstacle

	// access is nil if the server was not contacted.
	access *access
	at     time.Time
	report check.Report

	stdioReading
}

// gated reports whether the server lists no tools without credentials.
func (r *reading) gated() bool { return r.obstacle != nil && r.obstacle.reason == gatedReason }

// needsConsent reports whether only a flag keeps the server from being contacted.
func (r *reading) needsConsent() bool {
	return r.obstacle != nil && (r.obstacle.reason == commandsNotRun || r.obstacle.reason == credentialsNotUsed)
}

// observeDirectly probes a server, outside any sandbox. If it is locked with credentials, those very
// ones are needed, since others may be shown other tools.
func (p *project) observeDirectly(ctx context.Context, pair *pair, may consent, profile observation.Profile, locked lockedServer) reading {
	a, blocked := p.access(ctx, pair.wanted, may)
	if blocked == nil {
		blocked = cmp.Or(a.lacks(locked.flagCredentials(), may), p.addLogin(a, may, locked))
	}
	if blocked != nil {
		return reading{obstacle: blocked}
	}

	if plan := pair.wanted.plan(); plan != nil && plan.command != nil && !pair.wanted.entry.Remote() {
		a.options.Env = append(plan.command.RegistryEnv(), a.options.Env...)
	}
	a.options.Profile, a.options.Budget = profile, p.budget(pair)
	seen, err := probe.Run(ctx, a.options)
	if err != nil && a.options.Tokens != nil {
		return reading{obstacle: a.tokenObstacle(err)}
	}
	if err != nil {
		message := err.Error()
		if len(a.options.Command) > 0 {
			// The first word may be a whole command line, or filled from a variable.
			first := a.options.Command[0]
			message = strings.NewReplacer(strconv.Quote(first), strconv.Quote(pair.wanted.shown.Program), "exec "+first, "exec").Replace(message)
		}
		return reading{obstacle: &obstacle{reason: unusableEntry, message: a.values.Remove(message)}}
	}
	r := pair.read(a, seen)
	if r.obstacle != nil && seen.LocalFault() && seen.ProxyFault != "" {
		r.obstacle.message = seen.ProxyFault
	}
	if refusal := a.refusal(seen, &r, locked); refusal != nil {
		r.obstacle, r.report = refusal, check.Report{}
	}
	return r
}

// read judges a run.
func (p *pair) read(a *access, seen *observation.Observation) reading {
	if !p.large && slices.ContainsFunc(seen.Exchanges, func(e observation.Exchange) bool { return e.Failure == observation.TooLarge }) {
		p.large = true
		return reading{obstacle: &obstacle{message: "it is read again, alone"}}
	}
	r := reading{access: a, at: time.Now(), report: check.Run(seen, nil)}
	if r.interpret(); r.obstacle != nil {
		r.stderr = a.values.Remove(seen.Stderr)
	}
	return r
}

// lacks says why the server cannot be given the credentials that it was locked with, if so.
func (a *access) lacks(credentials []string, may consent) *obstacle {
	missing := slices.DeleteFunc(slices.Clone(credentials), func(name string) bool { return slices.Contains(a.credentials, name) })
	switch names := strings.Join(missing, ", "); {
	case len(missing) == 0:
		return nil
	case !may.credentials:
		return &obstacle{reason: credentialsNotUsed, message: "it was locked with credentials (" + names + "); add --use-credentials"}
	case slices.Contains(missing, "headersHelper") && !may.commands:
		return &obstacle{reason: commandsNotRun, message: "its headersHelper runs only with --run-commands"}
	default:
		return &obstacle{reason: "unresolved_variable", message: "it was locked with credentials that have no value here (" + cmp.Or(strings.Join(a.withheld, ", "), names) + ")"}
	}
}

func (r *reading) interpret() {
	switch gated := r.report.Facts.AuthRequired; {
	case r.report.Shown != nil:
		pinned, err := surfaceOf(r.report.Shown, r.access.values)
		if err != nil {
			r.blockedBy(r.report.Result(check.SurfaceFingerprint))
			return
		}
		r.surface = pinned
	case gated != nil && *gated:
		r.obstacle = &obstacle{reason: gatedReason, message: "it lists no tools without credentials"}
		if len(r.access.withheld) == 0 {
			r.obstacle.message += ", and there is neither a login nor a header for it"
		}
	default:
		cause := r.report.Result(check.ToolsList)
		for _, id := range []check.ID{check.Reachability, check.DiscoveryHandshake} {
			if result := r.report.Result(id); result.State != check.Verified && result.Reason != "not_applicable" {
				cause = result
				break
			}
		}
		r.blockedBy(cause)
	}
}

func (r *reading) blockedBy(result check.Result) {
	r.obstacle = &obstacle{reason: string(result.Reason), message: r.access.values.Remove(result.Message)}
}

// describe puts what was seen, and the checks that call for attention, in a row.
func (r *reading) describe(row *Server) {
	if r.obstacle != nil {
		row.Reason, row.Message, row.hopeless = r.obstacle.reason, r.obstacle.message, r.obstacle.hopeless
	} else {
		shown := r.report.Shown
		row.ToolCount, row.SurfaceFingerprint = new(shown.Len()), r.report.Facts.SurfaceFingerprint
		row.Message = text.Count(*row.ToolCount, "tool")
		for _, part := range []toolset.Part{toolset.Prompts, toolset.Templates} {
			if n := len(shown.Entries(part)); n > 0 {
				row.Message += ", " + text.Count(n, part.Noun())
			}
		}
	}
	if r.access != nil && len(r.access.withheld) > 0 {
		row.hasCredentials, row.hasHelper = len(r.access.withheld) > r.access.hopeless, slices.Contains(r.access.withheld, "headersHelper")
		row.Message += " (not sent: " + strings.Join(r.access.withheld, ", ") + ")"
	}
	for _, note := range r.report.Notes {
		if r.surface != nil && slices.Contains([]string{"discover_unanswered", "discover_server_error", "modern_list_failed"}, note.ID) {
			row.Message += fmt.Sprintf(" (read under %s after a fall-back: %s)", r.report.Facts.ProtocolRevision, note.ID)
			break
		}
	}
	for _, result := range r.report.Results {
		if result.State == check.Failed || result.State == check.ObservedRisk {
			result.Message = r.access.values.Remove(result.Message)
			row.Findings = append(row.Findings, Finding{Rule: string(result.ID), Message: result.Message, Check: &result})
		}
	}
}

// changesSince compares what was read with what was locked, as far as both have a surface or a gate.
func (r *reading) changesSince(locked *lockedServer) ([]Finding, []toolset.Gap, error) {
	switch {
	case locked.Gated && r.surface != nil:
		return []Finding{{Rule: authChanged, Message: "it now lists its tools", Before: gatedWord, After: openWord}}, nil, nil
	case locked.Surface != nil && r.gated():
		return []Finding{{Rule: authChanged, Message: "it now asks for credentials", Before: openWord, After: gatedWord}}, nil, nil
	case locked.Surface == nil || r.surface == nil:
		return nil, nil, nil
	}
	comparison, err := compareSurfaces(locked.Surface, r.surface, r.access.values)
	return findingsOf(comparison.Changes), comparison.Gaps, err
}

func findingsOf(changes []toolset.Change) []Finding {
	findings := make([]Finding, len(changes))
	for i := range changes {
		change := &changes[i]
		findings[i] = Finding{Rule: string(change.Kind), Message: change.Summary, Change: change}
	}
	return findings
}
