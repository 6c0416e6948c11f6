package lock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

const gatedWord, openWord = "credentials required", "open"

// sighting is what one look at a server gave: a surface, a gate, or an obstacle.
type sighting struct {
	surface  *surface
	gated    bool
	obstacle *obstacle

	// access is nil if the server was not contacted.
	access *access
	at     time.Time
	report check.Report
}

// look probes a server. If it is locked with credentials, those very ones are needed, since others
// may be shown other tools.
func (p *project) look(ctx context.Context, pair *pair, may consent, profile observation.Profile, locked lockedServer) sighting {
	a, blocked := p.access(ctx, pair.wanted.entry, may)
	if blocked != nil {
		return sighting{obstacle: blocked}
	}
	missing := slices.DeleteFunc(slices.Clone(locked.Credentials), func(name string) bool { return slices.Contains(a.credentials, name) })
	switch names := strings.Join(missing, ", "); {
	case len(missing) == 0:
	case !may.credentials:
		return sighting{obstacle: &obstacle{"credentials_not_used", "it was locked with credentials (" + names + "); add --use-credentials", true}}
	case slices.Contains(missing, "headersHelper") && !may.commands:
		return sighting{obstacle: &obstacle{"commands_not_run", "its headersHelper runs only with --run-commands", true}}
	default:
		return sighting{obstacle: &obstacle{reason: "unresolved_variable", message: "it was locked with credentials that have no value here (" + names + ")"}}
	}

	a.options.Profile, a.options.Budget = profile, p.Budget
	if !pair.large {
		a.options.Budget.RunBytes = smallList
	}
	seen, err := probe.Run(ctx, a.options)
	if err != nil {
		return sighting{obstacle: &obstacle{reason: "unusable_entry", message: hiding(a.secrets).Replace(err.Error())}}
	}
	if !pair.large && slices.ContainsFunc(seen.Exchanges, func(e observation.Exchange) bool { return e.Failure == observation.TooLarge }) {
		pair.large = true
		return sighting{obstacle: &obstacle{message: "it is read again, alone"}}
	}
	s := sighting{access: a, at: time.Now(), report: check.Run(seen, nil)}
	s.interpret(seen)
	sentAll, openedBefore := len(a.options.Header) > 0 && len(a.withheld) == 0, len(locked.Credentials) > 0 && !locked.Gated
	if s.gated && (sentAll || openedBefore) {
		s.gated, s.obstacle = false, &obstacle{reason: "credentials_refused", message: "it did not accept the credentials"}
	}
	return s
}

func (s *sighting) interpret(seen *observation.Observation) {
	list, listing := s.report.List, s.report.Result(check.ToolsList)
	if listing.Reason == "no_tools_capability" {
		instructions := canon.AppendString(nil, instructionsOf(seen).Text())
		list, _ = toolset.Parse(fmt.Appendf(nil, `{"instructions":%s,"tools":[]}`, instructions)) // it is well formed
	}
	switch gated := s.report.Facts.AuthRequired; {
	case list != nil:
		var err error
		if s.surface, err = surfaceOf(list, s.access.secrets); err != nil {
			s.blockedBy(s.report.Result(check.SurfaceFingerprint))
		}
	case gated != nil && *gated:
		s.gated = true
	default:
		for _, id := range []check.ID{check.Reachability, check.DiscoveryHandshake, check.ToolsList} {
			if result := s.report.Result(id); result.State != check.Verified && result.Reason != "not_applicable" {
				listing = result
				break
			}
		}
		s.blockedBy(listing)
	}
}

func (s *sighting) blockedBy(result check.Result) {
	s.obstacle = &obstacle{reason: string(result.Reason), message: hiding(s.access.secrets).Replace(result.Message)}
}

// instructionsOf reads the handshake of a server without tools, which can still instruct a model.
func instructionsOf(seen *observation.Observation) canon.Value {
	for _, exchange := range slices.Backward(seen.Exchanges) {
		if exchange.Step == observation.Discover || exchange.Step == observation.Initialize {
			if tree, err := canon.Parse(seen.Bodies[exchange.Body]); err == nil && tree.Get("result").Exists() {
				return tree.Get("result").Get("instructions")
			}
		}
	}
	return canon.Value{}
}

// describe puts what was seen, and the checks that call for attention, in a row.
func (s *sighting) describe(row *Server) {
	switch {
	case s.obstacle != nil:
		row.Reason, row.Message = s.obstacle.reason, s.obstacle.message
	case s.gated:
		row.Message = "gated: it lists no tools without credentials"
	default:
		row.ToolCount, row.SurfaceFingerprint = new(len(s.surface.Tools)), s.report.Facts.SurfaceFingerprint
		row.Message = text.Count(*row.ToolCount, "tool")
	}
	if s.access != nil && len(s.access.withheld) > 0 {
		row.Message += " (not sent: " + strings.Join(s.access.withheld, ", ") + ")"
	}
	for _, note := range s.report.Notes {
		if s.surface != nil && slices.Contains([]string{"discover_unanswered", "discover_server_error", "modern_list_failed"}, note.ID) {
			row.Message += fmt.Sprintf(" (read under %s after a fall-back: %s)", s.report.Facts.ProtocolRevision, note.ID)
			break
		}
	}
	for _, result := range s.report.Results {
		if result.State == check.Failed || result.State == check.ObservedRisk {
			result.Message = hiding(s.access.secrets).Replace(result.Message)
			row.Findings = append(row.Findings, Finding{Rule: string(result.ID), Message: result.Message, Check: &result})
		}
	}
}

// changesSince compares a sighting that has no obstacle with a server that was seen.
func (s *sighting) changesSince(locked *lockedServer) ([]Finding, error) {
	switch {
	case locked.Gated && s.gated:
		return nil, nil
	case locked.Gated:
		return []Finding{{Rule: authChanged, Message: "it now lists its tools", Before: gatedWord, After: openWord}}, nil
	case s.gated:
		return []Finding{{Rule: authChanged, Message: "it now asks for credentials", Before: openWord, After: gatedWord}}, nil
	}
	changes, err := locked.Surface.changesTo(s.surface)
	findings := make([]Finding, len(changes))
	for i := range changes {
		findings[i] = Finding{Rule: string(changes[i].Kind), Message: changes[i].Summary, Change: &changes[i]}
	}
	return findings, err
}
