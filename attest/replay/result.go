// Package replay verifies an envelope or a bundle step by step, with no network and no database.
// It goes on after a failed step, so that the result names the part that was changed.
package replay

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/text"
)

// Outcome is how a step ended.
type Outcome string

const (
	Passed Outcome = "passed"
	Failed Outcome = "failed"
	// Skipped steps had nothing to check, or depend on one that failed.
	Skipped Outcome = "skipped"
	// Noted steps found something that the reader should know, and that is no failure.
	Noted Outcome = "noted"
	// Undecided steps can be settled only by the release that signed: it judges otherwise, or it is newer.
	Undecided Outcome = "undecided"
)

// The steps, in order.
const (
	stepKeyDocument  = "key document"
	stepPayloadType  = "payload type"
	stepKeyID        = "key id"
	stepSignature    = "signature"
	stepPayload      = "payload"
	stepKeyValidity  = "key validity"
	stepCheckpoint   = "checkpoint"
	stepProof        = "inclusion proof"
	stepObservation  = "observation digest"
	stepBodies       = "body digests"
	stepBaseline     = "baseline digest"
	stepSuite        = "suite"
	stepFacts        = "facts"
	stepFingerprints = "fingerprints"
	stepChecks       = "checks"
)

// Step is one thing that was verified. Its texts are safe to print.
type Step struct {
	Name        string   `json:"name"`
	Outcome     Outcome  `json:"outcome"`
	Detail      string   `json:"detail"`
	Differences []string `json:"differences,omitempty"`
}

// Result is the outcome of all steps.
type Result struct {
	Verified bool   `json:"verified"`
	Steps    []Step `json:"steps"`
	// OtherSuite is set when the run was judged by other code than this build's.
	OtherSuite bool `json:"other_suite"`
	// PayloadType, KeyID and Payload are null unless every step holds.
	PayloadType *string         `json:"payload_type"`
	KeyID       *string         `json:"key_id"`
	Payload     json.RawMessage `json:"payload"`
}

// Failures returns the steps that failed.
func (r *Result) Failures() []Step {
	return slices.DeleteFunc(slices.Clone(r.Steps), func(step Step) bool { return step.Outcome != Failed })
}

// HasUndecided reports whether a step can be settled only by the run's own suite.
func (r *Result) HasUndecided() bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.Outcome == Undecided })
}

// RefusedKeys is the result for a key document that contradicts itself.
func RefusedKeys(err error) *Result {
	var r Result
	r.add(stepKeyDocument, Failed, "%v", err)
	return &r
}

const (
	maxLine        = 400
	maxDifferences = 50
)

func (r *Result) add(name string, outcome Outcome, format string, args ...any) {
	r.Steps = append(r.Steps, Step{Name: name, Outcome: outcome, Detail: text.Line(fmt.Sprintf(format, args...), maxLine)})
}

// list attaches differences to the latest step.
func (r *Result) list(differences []string) {
	step := &r.Steps[len(r.Steps)-1]
	for i, difference := range differences {
		if i == maxDifferences {
			step.Differences = append(step.Differences, fmt.Sprintf("and %d more", len(differences)-i))
			break
		}
		step.Differences = append(step.Differences, text.Line(difference, maxLine))
	}
}

func (r *Result) skip(why string, names ...string) {
	for _, name := range names {
		r.add(name, Skipped, "%s", why)
	}
}
