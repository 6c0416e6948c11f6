package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/endpoint"
)

// declared are the members that no observation implies, or that an earlier step has checked.
var declared = [...]string{"run_id", "vantage", "vantage_fault", "suite_version", "suite_commit", "suite_digest", "observation_digest", "baseline_digest"}

// copied are the members that every suite takes from the observation as they are.
var copied = [...]string{"endpoint_url", "observed_at", "client_profile"}

// compare holds each member of the signed payload against the one that replay gave. It goes by
// exact names, so that a payload cannot say one thing to Go's decoder and another to a reader.
func (r *Result) compare(signed, replayed canon.Value) {
	var names []string
	for _, member := range slices.Concat(replayed.Members(), signed.Members()) {
		names = append(names, member.Key)
	}
	slices.Sort(names)

	var facts, fingerprints []string
	computed, misquoted := 0, false
	for _, name := range slices.Compact(names) {
		was, now := signed.Get(name), replayed.Get(name)
		isFingerprint := strings.HasSuffix(name, "_fingerprint")
		if isFingerprint && now.Present() {
			computed++
		}
		switch {
		case name == "checks" || slices.Contains(declared[:], name) || same(was, now):
		case name == "endpoint_url" && Observes(now.Text(), was.Text()):
		case isFingerprint:
			fingerprints = append(fingerprints, difference(name, text(was), text(now)))
		default:
			facts = append(facts, difference(name, text(was), text(now)))
			misquoted = misquoted || slices.Contains(copied[:], name)
		}
	}
	if misquoted {
		r.add(stepFacts, Failed, doesNotFollow)
		r.list(facts)
	} else {
		r.judged(stepFacts, facts, "the payload's address, time and other facts are the observation's")
	}
	if computed == 0 && len(fingerprints) == 0 {
		r.skip("the run has none", stepFingerprints)
	} else {
		r.judged(stepFingerprints, fingerprints, fmt.Sprintf("%d recomputed, as signed", computed))
	}
	r.compareChecks(signed.Get("checks"), replayed.Get("checks"))
}

// Observes reports whether an observation's target, which has no query values, can be of this URL.
func Observes(target, address string) bool {
	parsed, err := endpoint.Parse(address)
	return err == nil && parsed.String() == address && !endpoint.HasCredential(parsed) && endpoint.Redact(parsed) == target
}

func (r *Result) compareChecks(signed, replayed canon.Value) {
	if !signed.Exists() && !replayed.Exists() {
		r.skip("this type of run has none", stepChecks)
		return
	}
	var differences, unsigned []string
	left := replayed.Items()
	for _, was := range signed.Items() {
		id := was.Get("id").Text()
		i := slices.IndexFunc(left, func(now canon.Value) bool { return now.Get("id").Text() == id })
		if i < 0 {
			differences = append(differences, difference(id, verdict(was), "no such result"))
			continue
		}
		if now := left[i]; verdict(was) != verdict(now) {
			differences = append(differences, difference(id, verdict(was), verdict(now)))
		} else if !same(was, now) {
			differences = append(differences, difference(id, text(was), text(now)))
		}
		left = slices.Concat(left[:i], left[i+1:])
	}
	for _, now := range left {
		unsigned = append(unsigned, difference(now.Get("id").Text(), "no result", verdict(now)))
	}
	// A later suite may have more checks, of which the run claims nothing.
	if r.OtherSuite && len(differences) == 0 && len(unsigned) > 0 && len(signed.Items()) > 0 {
		r.add(stepChecks, Noted, "the %d signed results follow from the observation; this build has further checks", len(signed.Items()))
		r.list(unsigned)
		return
	}
	r.judged(stepChecks, append(differences, unsigned...), fmt.Sprintf("all %d ran again and gave the signed states", len(replayed.Items())))
}

const doesNotFollow = "what was signed does not follow from the observation"

// judged ends a step that depends on the suite's code. Under another suite a difference is no
// failure, since a check may have been fixed; nor a pass, or a made-up digest would excuse any claim.
func (r *Result) judged(name string, differences []string, passed string) {
	switch {
	case len(differences) == 0:
		r.add(name, Passed, "%s", passed)
	case r.OtherSuite:
		r.add(name, Undecided, "this build's suite judges otherwise; only the run's own suite can show which is right")
	default:
		r.add(name, Failed, doesNotFollow)
	}
	r.list(differences)
}

func difference(name, signed, replayed string) string {
	return fmt.Sprintf("%s: signed %s, replay gives %s", name, signed, replayed)
}

func verdict(result canon.Value) string {
	how := result.Get("execution").Text()
	if reason := result.Get("reason").Text(); reason != "" {
		how += ", " + reason
	}
	return fmt.Sprintf("%s (%s)", result.Get("state").Text(), how)
}

func same(a, b canon.Value) bool { return a.Kind() == b.Kind() && text(a) == text(b) }

func text(v canon.Value) string {
	if !v.Exists() {
		return "nothing"
	}
	return string(v.AppendCompact(nil))
}
