package replay

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
)

// runKind is how one type of run is judged again.
type runKind struct {
	// bodies describes each body that an observation names, by its digest.
	bodies func(observation []byte) (map[string]string, error)
	// judge gives the payload that follows from evidence whose digests hold.
	judge func(observation []byte, bodies map[string][]byte, baseline []byte) (Judgement, error)
}

// Judgement is what follows from a run's evidence.
type Judgement struct {
	// Payload lacks the fields that only the signer knows.
	Payload sign.Payload
	// The rest, with the median time of a request, is what the archive keeps beside the payload.
	Outcome      check.Outcome
	Availability availability.State
	LatencyMS    *int64
}

// BodyDigests lists the bodies that the observation of a run of that payload type names.
func BodyDigests(payloadType string, observation []byte) ([]string, error) {
	kind, known := kindOf(payloadType)
	if !known {
		return nil, fmt.Errorf("a payload of type %s cannot be replayed", payloadType)
	}
	named, err := kind.bodies(observation)
	return slices.Sorted(maps.Keys(named)), err
}

// Evidence takes only the steps that need no key: the digests, and judging again.
// The judgement is nil if the digests do not hold.
func Evidence(bundle *Bundle) (*Result, *Judgement) {
	var r Result
	return &r, r.replay(bundle)
}

func kindOf(payloadType string) (runKind, bool) {
	kind, ok := map[string]runKind{
		attest.TypeRun:     {mcpBodies, judgeMCP},
		attest.TypeX402Run: {x402Bodies, judgeX402},
	}[payloadType]
	return kind, ok
}

// replay checks the bundle's evidence against the payload, whether or not the signature held.
func (r *Result) replay(bundle *Bundle) *Judgement {
	steps := []string{stepObservation, stepBodies, stepBaseline, stepSuite, stepFacts, stepFingerprints, stepChecks}
	payload, _ := bundle.Envelope.UnverifiedPayload()
	signed, _ := canon.Parse(payload)
	kind, known := kindOf(bundle.Envelope.PayloadType)
	if !known || signed.Kind() != canon.Object {
		if len(r.Failures()) == 0 {
			r.add(stepObservation, Failed, "a payload of this type has no observation to replay; verify it with --envelope")
			steps = steps[1:]
		}
		r.skip("the payload is not a run", steps...)
		return nil
	}

	r.OtherSuite = signed.Get("suite_digest").Text() != suite.Digest()
	observation, sound := r.verifyObservation(bundle, signed)
	// Evidence that is as it was signed may be in a form that only its own suite reads.
	unreadable := Failed
	if sound && r.OtherSuite {
		unreadable = Undecided
	}
	bodies, bodiesSound := r.verifyBodies(bundle, kind, observation, unreadable)
	baselineSound := r.verifyBaseline(bundle, signed)
	r.compareSuite(signed)
	if !sound || !bodiesSound || !baselineSound {
		r.skip("the evidence is not shown to be what was signed", stepFacts, stepFingerprints, stepChecks)
		return nil
	}
	var replayed canon.Value
	judgement, err := kind.judge(observation, bodies, bundle.Baseline)
	if err == nil {
		if withdrawsResults(signed) {
			judgement.Payload = AsVantageFault(judgement.Payload)
		}
		replayed, err = treeOf(judgement.Payload)
	}
	if err != nil {
		r.skip("the run cannot be judged again", stepFacts, stepFingerprints)
		r.add(stepChecks, unreadable, "%v", err)
		return nil
	}
	r.compare(signed, replayed)
	return &judgement
}

func treeOf(payload sign.Payload) (canon.Value, error) {
	data, err := sign.Marshal(payload)
	if err != nil {
		return canon.Value{}, err
	}
	return canon.Parse(data)
}

func (r *Result) verifyObservation(bundle *Bundle, signed canon.Value) (observation []byte, sound bool) {
	want := signed.Get("observation_digest").Text()
	observation, err := canon.Canonicalize(bundle.Observation)
	switch got := canon.Digest(observation); {
	case len(bundle.Observation) == 0:
		r.add(stepObservation, Failed, "the bundle has no observation")
	case err != nil:
		r.add(stepObservation, Failed, "the observation has no canonical form: %v", err)
	case got != want:
		r.add(stepObservation, Failed, "the observation (its requests, statuses or timings) was changed: it has digest %s, and %s was signed", got, want)
	default:
		r.add(stepObservation, Passed, "%s", got)
		return observation, true
	}
	return observation, false
}

func (r *Result) verifyBodies(bundle *Bundle, kind runKind, observation []byte, unreadable Outcome) (bodies map[string][]byte, sound bool) {
	named, err := kind.bodies(observation)
	if err != nil {
		r.add(stepBodies, unreadable, "%v", err)
		return nil, false
	}
	bodies = make(map[string][]byte, len(named))
	var differences []string
	for _, digest := range slices.Sorted(maps.Keys(named)) {
		body, present := bundle.Bodies[digest]
		if bodies[digest] = body; !present {
			differences = append(differences, fmt.Sprintf("%s is missing: %s", named[digest], digest))
		} else if canon.Digest(body) != digest {
			differences = append(differences, fmt.Sprintf("%s was changed: it no longer has digest %s", named[digest], digest))
		}
	}
	// A body that nothing names would borrow the bundle's credit.
	for _, digest := range slices.Sorted(maps.Keys(bundle.Bodies)) {
		if _, ok := named[digest]; !ok {
			differences = append(differences, "the observation does not name body "+digest)
		}
	}
	switch {
	case len(differences) > 0:
		r.add(stepBodies, Failed, "the bodies are not those that the observation names")
		r.list(differences)
	case len(named) == 0:
		r.skip("the observation names no body", stepBodies)
	default:
		r.add(stepBodies, Passed, "%d of %d match", len(bodies), len(named))
	}
	return bodies, len(differences) == 0
}

func (r *Result) verifyBaseline(bundle *Bundle, signed canon.Value) (sound bool) {
	switch want := signed.Get("baseline_digest"); {
	case !want.Present() && bundle.Baseline == nil:
		r.skip("the run had no baseline", stepBaseline)
		return true
	case !want.Present():
		r.add(stepBaseline, Failed, "the bundle has a baseline, and the run was signed without one")
	case bundle.Baseline == nil:
		r.add(stepBaseline, Failed, "the baseline %s is missing", want.Text())
	case canon.Digest(bundle.Baseline) != want.Text():
		r.add(stepBaseline, Failed, "the baseline was changed: it has digest %s, and %s was signed", canon.Digest(bundle.Baseline), want.Text())
	default:
		r.add(stepBaseline, Passed, "%s", want.Text())
		return true
	}
	return false
}

func (r *Result) compareSuite(signed canon.Value) {
	if !r.OtherSuite {
		r.add(stepSuite, Passed, "this build has the code that judged the run")
		return
	}
	r.add(stepSuite, Noted, "another suite digest: the run was judged by other code than this build's")
	differences := []string{"signed:     " + signed.Get("suite_digest").Text(), "this build: " + suite.Digest()}
	if commit := signed.Get("suite_commit").Text(); commit != "" {
		differences = append(differences, "to replay with that code, build commit "+commit)
	}
	r.list(differences)
}
