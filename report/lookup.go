package report

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

// MaxTargets is the most targets of one lookup.
const MaxTargets = 50

// LookupQuery asks for the current state of several targets.
type LookupQuery struct {
	Targets []string `json:"targets"`
	// Detail is "summary", the default, or "full".
	Detail string `json:"detail"`
	// KnownFingerprints gives for a target any one of its three fingerprints, as the caller knows it.
	KnownFingerprints map[string]string `json:"known_fingerprints"`
}

// Lookup is the answer of check_mcps.
type Lookup struct {
	Results []Result `json:"results"`
	LeftOut []string `json:"left_out,omitempty"`
}

// Result is one target's state. In a summary, its checks are those that are not VERIFIED.
type Result struct {
	State
	FingerprintMatch   *bool  `json:"fingerprint_match" jsonschema:"Null if either side has no whole fingerprint."`
	MatchedFingerprint string `json:"matched_fingerprint,omitempty" jsonschema:"toolset, schema, surface or prompts"`
	// UnverifiedReasons stands in for the UNVERIFIED checks in an answer that has no room for them.
	UnverifiedReasons []check.Reason `json:"unverified_reasons,omitempty"`
}

// Lookup answers for each target, in order.
func (v *Views) Lookup(ctx context.Context, q LookupQuery) (*Lookup, error) {
	fingerprints, err := q.validate()
	if err != nil {
		return nil, err
	}
	usual, err := v.store.Schedule.Interval(ctx)
	if err != nil {
		return nil, err
	}
	lookup := &Lookup{Results: make([]Result, len(q.Targets))}
	project, unread := v.project(ctx)
	for i, target := range q.Targets {
		local, ask := inProject(project, target)
		r, err := v.Resolve(ctx, ask)
		if err != nil {
			return nil, err
		}
		result := &lookup.Results[i]
		if result.State, err = v.state(ctx, r, usual, q.Detail == "full"); err != nil {
			return nil, err
		}
		result.addLocal(target, local, unread)
		if fingerprint, given := fingerprints[target]; given && result.Status == Tracked {
			result.compare(fingerprint)
		}
	}
	v.shrink(lookup, MaxJSON, &lookup.LeftOut, lookup.cuts()...)
	return lookup, nil
}

// validate returns the known fingerprints under the targets' own spelling.
func (q LookupQuery) validate() (map[string]string, error) {
	if len(q.Targets) == 0 || len(q.Targets) > MaxTargets {
		return nil, badArgument("targets must hold 1 to %d refs, URLs, domains or names, and holds %d", MaxTargets, len(q.Targets))
	}
	if q.Detail != "" && q.Detail != "summary" && q.Detail != "full" {
		return nil, badArgument(`detail must be "summary" or "full"`)
	}
	fingerprints := maps.Clone(q.KnownFingerprints)
	for key, fingerprint := range q.KnownFingerprints {
		if slices.Contains(q.Targets, key) {
			continue
		}
		i := slices.IndexFunc(q.Targets, func(target string) bool { return strings.EqualFold(tidy(target), tidy(key)) })
		if i < 0 {
			return nil, badArgument("known_fingerprints has the key %q, which is not one of targets; spell it as it is there", Echo(key))
		}
		if _, taken := fingerprints[q.Targets[i]]; !taken {
			fingerprints[q.Targets[i]] = fingerprint
		}
	}
	return fingerprints, nil
}

func (r *Result) compare(fingerprint string) {
	if r.Fingerprints == nil {
		r.say("It has no tool list to compare the fingerprint with.")
		return
	}
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(fingerprint)), "sha256:")
	if len(digits) != 64 || strings.Trim(digits, "0123456789abcdef") != "" {
		r.say("The fingerprint was not compared, since it is not sha256: and 64 hex digits.")
		return
	}
	ours := map[string]*string{"toolset": r.Toolset, "schema": r.Schema, "surface": r.Surface, "prompts": r.Prompts}
	for _, name := range []string{"surface", "schema", "toolset", "prompts"} {
		if digest := ours[name]; digest != nil && *digest == "sha256:"+digits {
			r.FingerprintMatch, r.MatchedFingerprint = new(true), name
			return
		}
	}
	if r.Toolset == nil || r.Schema == nil || r.Surface == nil {
		r.say("The fingerprint could not be compared: no run, or not the latest, has all three.")
		return
	}
	r.FingerprintMatch = new(false)
}

func (r *Result) foldUnverified() {
	if r.Judged == nil {
		return
	}
	r.Checks = slices.DeleteFunc(r.Checks, func(c check.Result) bool {
		if c.State == check.Unverified && !slices.Contains(r.UnverifiedReasons, c.Reason) {
			r.UnverifiedReasons = append(r.UnverifiedReasons, c.Reason)
		}
		return c.State == check.Unverified
	})
}

// cuts give up first what a second call gets back most easily. FAILED and OBSERVED_RISK go last.
func (l *Lookup) cuts() []cut {
	each := func(says string, apply func(*Result)) cut {
		return cut{says, func() {
			for i := range l.Results {
				apply(&l.Results[i])
			}
		}}
	}
	checks := func(says string, apply func([]check.Result) []check.Result) cut {
		return each(says, func(r *Result) {
			if r.Judged != nil {
				r.Checks = apply(r.Checks)
			}
		})
	}
	hosts := func(says string, apply func(*Host)) cut {
		return each(says, func(r *Result) {
			if r.X402 != nil {
				apply(r.X402)
			}
		})
	}
	silence := func(states ...check.State) func([]check.Result) []check.Result {
		return func(all []check.Result) []check.Result {
			for i := range all {
				if slices.Contains(states, all[i].State) {
					all[i].Message = ""
				}
			}
			return all
		}
	}
	cuts := []cut{
		checks("the messages of VERIFIED and UNVERIFIED checks", silence(check.Verified, check.Unverified)),
		hosts("all but the first of each x402 host's resources", func(h *Host) { h.Resources = first(h.Resources, 1) }),
		hosts("the x402 hosts' inflow", func(h *Host) { h.Inflow, h.TLS = nil, nil }),
		hosts("the x402 hosts' resources", func(h *Host) { h.Resources = nil }),
		each("the full detail", func(r *Result) { r.Details = nil }),
		checks("the VERIFIED checks", withoutVerified),
		each("the UNVERIFIED checks, but for their reasons", (*Result).foldUnverified),
		checks("the messages of the other checks", silence(check.Failed, check.ObservedRisk)),
		each("run ids and endpoint URLs", func(r *Result) {
			if r.EndpointURL = ""; r.Standing != nil {
				r.RunID = ""
			}
		}),
		each("the fingerprints", func(r *Result) { r.Fingerprints = nil }),
		each("the candidates", func(r *Result) { r.Candidates = nil }),
		each("transport, revision, auth and tool count", func(r *Result) { r.Facts = nil }),
		each("the messages", func(r *Result) { r.Message = "" }),
		each("the kinds, and the status of active listings", func(r *Result) {
			if r.Kind = ""; r.ListingStatus == store.Active {
				r.ListingStatus = ""
			}
		}),
		each("the reasons of the UNVERIFIED checks, which are not passes", func(r *Result) { r.UnverifiedReasons = nil }),
		each("the ends of long targets and refs", func(r *Result) {
			if r.Target = text.Cap(r.Target, maxLabel); r.Ref != nil {
				*r.Ref = text.Cap(*r.Ref, maxLabel)
			}
		}),
	}
	return append(cuts, cut{"all but the status of the last targets", func() {
		for i := len(l.Results) - 1; i >= 0 && sizeOf(l) > MaxJSON-100; i-- {
			l.Results[i] = Result{State: State{Subject: Subject{Target: l.Results[i].Target, Status: l.Results[i].Status}}}
		}
	}})
}
