package x402

import (
	"net/http"
	"slices"

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// Report is the judgement of one cycle.
type Report struct {
	// Outcome is Q if at least half of the resources that count qualify, S if none of them
	// responded, and else R. It is empty if none counts.
	Outcome check.Outcome
	// LatencyMillis is the median time of the answered attempts, and nil if there is none.
	LatencyMillis *int64
	// Results has one entry for each of the observation's attempts.
	Results  []Result
	Manifest Manifest
}

// Result is what one resource showed.
type Result struct {
	URL    string `json:"url"`
	Method string `json:"method"`
	// StatusCode and LatencyMillis are nil if no HTTP response came.
	StatusCode    *int `json:"status_code"`
	LatencyMillis *int `json:"latency_ms"`
	// ChallengeValid is nil if the answer could not be seen, or if the request may have been at fault.
	ChallengeValid *bool `json:"challenge_valid"`
	// Reason says why ChallengeValid is not true.
	Reason  Reason `json:"reason"`
	Version int    `json:"x402_version,omitempty"`
	// Accepts holds the valid entries, and Invalid the others.
	Accepts []Terms        `json:"accepts"`
	Invalid []InvalidEntry `json:"invalid_accepts,omitempty"`
	Notes   []Reason       `json:"notes,omitempty"`
}

// Valid reports whether the resource answered 402 with a valid challenge.
func (r Result) Valid() bool { return r.ChallengeValid != nil && *r.ChallengeValid }

// Payable reports whether some client would pay on the terms in Accepts: one of version 1 ignores a broken header.
func (r Result) Payable() bool { return r.Valid() || slices.Contains(r.Notes, termsFromBody) }

// Unread reports whether the resource answered, but Lookout's limits or its request kept it from seeing any terms.
func (r Result) Unread() bool {
	return r.ChallengeValid == nil && (r.StatusCode != nil || r.Reason == Reason(observation.TooLarge))
}

// Judge derives every result from the observation alone.
func Judge(o *Observation) Report {
	report := Report{Results: make([]Result, len(o.Attempts)), Manifest: judgeManifest(o), LatencyMillis: medianLatency(o.Attempts)}
	var counted, qualified, silent int
	for i, attempt := range o.Attempts {
		report.Results[i] = judgeAttempt(attempt, o.Bodies)
		if excuse(attempt) != "" {
			continue
		}
		counted++
		switch status := attempt.Status; {
		case status == 0:
			silent++
		case status >= 200 && status < 400, status == http.StatusPaymentRequired:
			qualified++
		}
	}
	switch {
	case counted == 0:
	case 2*qualified >= counted:
		report.Outcome = check.Qualifying
	case silent == counted && !slices.ContainsFunc(o.Attempts, func(a Attempt) bool { return a.Status != 0 }):
		report.Outcome = check.Silent
	default:
		report.Outcome = check.Responded
	}
	return report
}

func medianLatency(attempts []Attempt) *int64 {
	var times []int64
	for _, attempt := range attempts {
		if attempt.Status != 0 {
			times = append(times, int64(attempt.Millis))
		}
	}
	if times == nil {
		return nil
	}
	slices.Sort(times)
	return &times[(len(times)-1)/2]
}

// excuse names what, on our side, keeps an attempt from counting for or against the host.
func excuse(a Attempt) Reason {
	rejectedInput := a.Status == http.StatusBadRequest || a.Status == http.StatusUnprocessableEntity
	switch {
	case a.Failure == observation.AddressRefused, a.Status == 0 && (a.Failure == observation.LocalFault || a.Failure == observation.TooLarge):
		return Reason(a.Failure)
	case a.InputWithheld && rejectedInput:
		return inputRequired
	case a.Guessed && (rejectedInput || a.Status == http.StatusNotFound || a.Status == http.StatusMethodNotAllowed):
		return requestGuessed
	}
	return ""
}

func judgeAttempt(a Attempt, bodies map[string][]byte) Result {
	result := Result{URL: a.URL, Method: a.Method, Accepts: []Terms{}}
	if a.Status == 0 {
		result.Reason = Reason(a.Failure)
		return result
	}
	result.StatusCode, result.LatencyMillis = &a.Status, &a.Millis
	if result.Reason = excuse(a); result.Reason != "" {
		return result
	}
	if a.Status != http.StatusPaymentRequired {
		var conclusive bool
		if result.Reason, conclusive = withoutChallenge(a); conclusive {
			result.ChallengeValid = new(false)
		}
		return result
	}
	if a.Header == "" && a.Failure != "" {
		result.Reason = Reason(a.Failure)
		return result
	}

	c := readChallenge(bodies[a.Header], bodies[a.Body])
	result.Reason, result.Version, result.Invalid, result.Notes = c.problem, c.version, c.invalid, c.notes
	result.Accepts = append(result.Accepts, c.accepts...)
	if c.problem != beyondLimits {
		result.ChallengeValid = new(c.problem == "")
	}
	return result
}

// withoutChallenge explains an answer other than 402. It is conclusive unless the probe stopped short of the resource.
func withoutChallenge(a Attempt) (reason Reason, conclusive bool) {
	switch {
	case a.Throttled():
		return throttled, false
	case a.Failure != "":
		return Reason(a.Failure), false
	case a.Status < 300:
		return noPaymentAsked, true
	case a.Status == http.StatusNotFound, a.Status == http.StatusMethodNotAllowed:
		return notFound, true
	case a.Status == http.StatusUnauthorized, a.Status == http.StatusForbidden:
		return accessDenied, true
	case a.Status == http.StatusBadRequest, a.Status == http.StatusUnprocessableEntity:
		return requestRejected, true
	case a.Status >= 500:
		return serverError, true
	}
	return otherStatus, true
}
