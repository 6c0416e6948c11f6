package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

// Reason is a stable key for why a view lacks something. The view's message says it in words.
type Reason string

// MarshalJSON gives null for no reason.
func (r Reason) MarshalJSON() ([]byte, error) { return json.Marshal(known(string(r))) }

// The reasons.
const (
	NoEndpoint    Reason = "no_endpoint"
	NotProbedYet  Reason = "not_probed_yet"
	Unsigned      Reason = "unsigned"
	NotKept       Reason = "over_budget"
	UnknownRun    Reason = "unknown_run"
	UnknownTarget Reason = "unknown_target"
	ManyMeanings  Reason = "ambiguous_target"
)

// NotReachable is said of an endpoint whose trouble may be Lookout's own.
const NotReachable = "not reachable from here"

// Standing says when an endpoint of any kind was last seen.
type Standing struct {
	Availability *availability.State `json:"availability" jsonschema:"serving, needs_login, list_unreadable, not_serving, blocked or silent."`
	ObservedAt   *time.Time          `json:"observed_at"`
	Stale        bool                `json:"stale" jsonschema:"Older than twice the probe interval."`
	RunID        string              `json:"run_id,omitempty"`
	// Watched is false once the endpoint is no longer probed.
	Watched      bool       `json:"watched"`
	OptedOut     bool       `json:"opted_out,omitempty" jsonschema:"Its maintainer wants no contact. See watched."`
	OptedOutAt   *time.Time `json:"opted_out_at,omitempty"`
	ClaimedAt    *time.Time `json:"claimed_at,omitempty" jsonschema:"When its maintainer proved control. No endorsement."`
	LastChangeAt *time.Time `json:"last_change_at" jsonschema:"Of the tools, or of a payee or price."`
	// VantageFaultAt is set when a later run is not counted, because the trouble may have been Lookout's own.
	VantageFaultAt *time.Time `json:"vantage_fault_at,omitempty"`
	Package        *Release   `json:"package,omitempty"`
	// OverBudget is set when the run's bodies were not kept.
	OverBudget bool `json:"over_budget,omitempty"`
}

// LeftAlone reports an opt-out that has ended the runs.
func (s Standing) LeftAlone() bool { return s.OptedOut && !s.Watched }

// Judged are the results of a run's checks, which are never counted up or combined.
type Judged struct {
	Signed bool           `json:"signed"`
	Checks []check.Result `json:"checks" jsonschema:"If null, see reason. Messages can quote untrusted text."`
	Reason Reason         `json:"reason" jsonschema:"no_endpoint, not_probed_yet or unsigned"`
}

// State is the current state of a target. An unknown or ambiguous one has a Subject alone.
type State struct {
	Subject
	*Standing
	*Judged
	Local *Local `json:"local,omitempty" jsonschema:"From the project's configs and lock. Unsigned and untrusted."`
	X402  *Host  `json:"x402,omitempty" jsonschema:"For an x402 host, which has no checks. Untrusted text."`
	// The rest is of MCP endpoints.
	*Facts
	*Fingerprints
	*Details
}

// state reads no history. With all set it has every check, and the details.
func (v *Views) state(ctx context.Context, r Resolution, usual time.Duration, all bool) (State, error) {
	s := State{Subject: r.Subject}
	if s.Status != Tracked {
		return s, nil
	}
	s.Standing, s.Judged = &Standing{}, &Judged{}
	if r.Listing.Kind == store.MCP {
		s.Facts, s.Fingerprints = &Facts{}, &Fingerprints{}
	}
	if len(r.Endpoints) == 0 {
		s.Reason = NoEndpoint
		s.say(whyNoEndpoint(r))
		return s, nil
	}
	e := r.Endpoints[0]
	*s.Standing = v.standing(e, usual)
	if e.IsPackage() {
		s.explainPackage(e, r.asked)
	}
	if s.Stale {
		s.say("The observation is stale: runs are meant to be " + text.Span(e.Every(usual)) + " apart.")
	}
	if s.VantageFaultAt != nil {
		s.say("On " + text.Moment(*s.VantageFaultAt) + " it was " + NotReachable + ". The fault may be Lookout's own, so that run counts for nothing.")
		if s.ObservedAt != nil {
			s.say("What follows is from an earlier run.")
		}
	}
	if s.ObservedAt == nil {
		s.Reason = NotProbedYet
		s.say(whyNoRun(e))
	}
	var err error
	if e.Kind == store.X402 {
		err = v.addHost(ctx, &s, r, all)
	} else if s.ObservedAt != nil {
		err = v.addMCPRun(&s, e, all)
	}
	return s, err
}

func (v *Views) standing(e store.Endpoint, usual time.Duration) Standing {
	s := Standing{ObservedAt: knownTime(e.State.ObservedAt), RunID: e.State.RunID, Watched: e.Watched, OptedOut: e.OptedOut,
		LastChangeAt: knownTime(e.State.ChangedAt), VantageFaultAt: knownTime(e.State.FaultAt), Availability: known(e.State.Availability),
		OptedOutAt: knownTime(e.OptedOutAt), ClaimedAt: knownTime(e.ClaimedAt)}
	// A run that is dated far ahead was made by a wrong clock, and its age is unknown.
	if e.IsPackage() {
		s.Package = v.releaseOf(e)
	}
	s.Stale = !e.LeftAlone() && s.ObservedAt != nil && v.Now().Sub(cmp.Or(e.Package.CheckedAt, *s.ObservedAt)).Abs() > 2*e.Every(usual)
	return s
}

type decodedState struct {
	runID   string
	summary store.Summary
}

func (v *Views) summaryOf(e store.Endpoint) (summary store.Summary, err error) {
	if kept, ok := v.states.Get(e.ID); ok && kept.runID == e.State.RunID {
		return kept.summary, nil
	}
	if err := e.State.Summary(&summary); err != nil {
		return summary, fmt.Errorf("reading the state of endpoint %d: %w", e.ID, err)
	}
	v.states.Add(e.ID, decodedState{e.State.RunID, summary})
	return summary, nil
}

func (v *Views) addMCPRun(s *State, e store.Endpoint, all bool) error {
	summary, err := v.summaryOf(e)
	if err != nil {
		return err
	}
	s.noteBudget(summary.OverBudget)
	if s.Facts, s.Fingerprints = v.facts(summary.Facts); s.Initialize != nil {
		s.say("Clients that begin with initialize are shown something other than those that speak 2026-07-28.")
	}
	if all {
		s.Details = v.details(summary.Facts, summary.Notes, summary.Findings, summary.Cost)
		s.Incompatible, s.IncompatibleCount = v.incompatibilities(summary.Incompatible), summary.IncompatibleCount
	}
	if s.Signed = summary.UnsignedReason == ""; !s.Signed {
		s.Reason = Unsigned
		s.say(whyUnsigned(summary.UnsignedReason) + " This is what was seen, without check states.")
		return nil
	}
	// A view's checks are cut to size in place.
	if s.Checks = slices.Clone(summary.Checks); !all {
		s.Checks = withoutVerified(s.Checks)
	}
	for i, c := range s.Checks {
		s.Checks[i].Message = v.message(c.Message)
	}
	if summary.BaselineID != e.BaselineID {
		s.say("A baseline was approved after this run; the next run is compared with it.")
	}
	return nil
}

func (s *State) noteBudget(over bool) {
	if s.OverBudget = over; over {
		s.say(whyOverBudget)
	}
}

func withoutVerified(results []check.Result) []check.Result {
	return slices.DeleteFunc(results, func(c check.Result) bool { return c.State == check.Verified })
}

func whyNoEndpoint(r Resolution) string {
	switch l := r.Listing; {
	case len(l.Details.Remotes) > 0 && r.asked.Spec.Name == "":
		return "Nothing was observed: no address that the listing gives can be probed, as when it is a template."
	case len(l.Details.Packages) > 0:
		return "Nothing was observed: this Lookout does not watch the package. 'lookout check' lists one in a sandbox."
	}
	return "Nothing was observed: the listing names no endpoint."
}

func whyNoRun(e store.Endpoint) string {
	if e.Watched && e.State.FaultAt.IsZero() && e.Package.Problem.Value == "" {
		return "Nothing has been observed yet: its first run is still to come."
	}
	return "Nothing was ever observed."
}

func whyUnsigned(reason string) string {
	return "Lookout could not sign this run (" + reason + "), which is no fault of the server's."
}
