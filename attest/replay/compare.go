package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/file"
)

// declared are the fields that no observation implies, or that an earlier step has checked.
var declared = [...]string{"run_id", "vantage", "vantage_fault", "suite_version", "suite_commit", "suite_digest", "observation_digest", "baseline_digest"}

// copied are the fields that every suite takes from the observation as they are.
var copied = [...]string{"endpoint_url", "observed_at", "client_profile"}

// compare holds each field of the signed payload against the one that replay gave. It goes by
// exact names, so that a payload cannot say one thing to Go's decoder and another to a reader.
func (r *Result) compare(signed, replayed canon.Value) {
	var m matcher
	var facts, fingerprints []string
	computed, misquoted := 0, false
	for _, name := range copied {
		if now := replayed.Get(name); now.Exists() && !signed.Get(name).Exists() {
			facts, misquoted = append(facts, difference(name, "nothing", shown(now))), true
		}
	}
	for _, field := range signed.Fields() {
		name, was, now := field.Key, field.Value, replayed.Get(field.Key)
		isFingerprint := strings.HasSuffix(name, "_fingerprint")
		if isFingerprint && now.Present() {
			computed++
		}
		switch {
		case name == "checks" && now.Exists(), slices.Contains(declared[:], name), m.field(field, replayed):
		case name == "endpoint_url" && addsQueryValues(was.Text(), now.Text()):
		case isFingerprint:
			fingerprints = append(fingerprints, difference(name, shown(was), shown(now)))
		default:
			facts = append(facts, difference(name, shown(was), shown(now)))
			misquoted = misquoted || slices.Contains(copied[:], name)
		}
	}
	differences, unsigned := m.checks(signed.Get("checks"), replayed.Get("checks"))
	switch {
	case misquoted:
		r.add(stepFacts, Failed, doesNotFollow)
		r.list(facts)
	case len(facts) == 0 && len(m.unknown) > 0:
		r.add(stepFacts, Undecided, "%v", file.NewerKind("a field of the payload"))
		r.list(slices.Compact(slices.Sorted(slices.Values(m.unknown))))
	default:
		r.judged(stepFacts, facts, "the payload's address, time and other facts are the observation's")
	}
	if computed == 0 && len(fingerprints) == 0 {
		r.skip("the run has none", stepFingerprints)
	} else {
		r.judged(stepFingerprints, fingerprints, fmt.Sprintf("%d recomputed, as signed", computed))
	}
	switch results := len(signed.Get("checks").Items()); {
	case !replayed.Get("checks").Exists():
		r.skip("this type of run has none", stepChecks)
	case r.OtherSuite && len(differences) == 0 && len(unsigned) > 0 && results > 0:
		// A later suite may have more checks, of which the run claims nothing.
		r.add(stepChecks, Noted, "the %d signed results follow from the observation; this build has further checks", results)
		r.list(unsigned)
	default:
		r.judged(stepChecks, append(differences, unsigned...), fmt.Sprintf("all %d ran again and gave the signed states", results))
	}
}

// matcher compares values across releases, whose payloads gain fields. One that only replay gives
// was never claimed, and one that was only signed is collected, since it cannot be confirmed.
type matcher struct{ unknown []string }

func (m *matcher) same(signed, replayed canon.Value) bool {
	switch {
	case signed.Kind() != replayed.Kind():
		return false
	case signed.Kind() == canon.Array:
		return slices.EqualFunc(signed.Items(), replayed.Items(), m.same)
	case signed.Kind() == canon.Object:
		return !slices.ContainsFunc(signed.Fields(), func(field canon.Field) bool { return !m.field(field, replayed) })
	}
	return shown(signed) == shown(replayed)
}

func (m *matcher) field(signed canon.Field, replayed canon.Value) bool {
	if now := replayed.Get(signed.Key); now.Exists() {
		return m.same(signed.Value, now)
	}
	// A known name in another letter case is a second face, not a later field.
	if slices.ContainsFunc(replayed.Fields(), func(known canon.Field) bool { return strings.EqualFold(known.Key, signed.Key) }) {
		return false
	}
	m.unknown = append(m.unknown, signed.Key)
	return true
}

// checks pairs results by id, and also describes those that only replay gives.
func (m *matcher) checks(signed, replayed canon.Value) (differences, unsigned []string) {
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
		} else if !m.same(was, now) {
			differences = append(differences, difference(id, shown(was), shown(now)))
		}
		left = slices.Concat(left[:i], left[i+1:])
	}
	for _, now := range left {
		unsigned = append(unsigned, difference(now.Get("id").Text(), "no result", verdict(now)))
	}
	return differences, unsigned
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

func shown(v canon.Value) string {
	if !v.Exists() {
		return "nothing"
	}
	return string(v.AppendCompact(nil))
}
