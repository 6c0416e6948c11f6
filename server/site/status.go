package site

import (
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// mark is a state as it is shown: words, a shape that goes with them, and only then a colour.
type mark struct{ Words, Icon, Tone string }

// response says how an endpoint's latest run went. It is no verdict, so it never has a check's colours.
func response(endpointURL string, s report.Standing, facts *report.Facts) mark {
	switch {
	case endpointURL == "":
		return mark{"No endpoint", "unknown", "quiet"}
	case s.OptedOut:
		return mark{"Opted out", "unknown", "quiet"}
	case s.ObservedAt == nil:
		return mark{"Not probed yet", "clock", "quiet"}
	case s.Outcome == store.Qualified && facts != nil && isTrue(facts.AuthRequired):
		return gated()
	}
	return outcomeMark(s.Outcome)
}

func gated() mark { return mark{"Asked for credentials", "lock", "seen"} }

func outcomeMark(outcome store.Outcome) mark {
	switch outcome {
	case store.Qualified:
		return mark{"Answered", "seen", "seen"}
	case store.Responded:
		return mark{"Other response", "half", "other"}
	case store.Silent:
		return mark{"No response", "silent", "silent"}
	default:
		return mark{"Not counted", "unknown", "quiet"}
	}
}

func stateMark(state check.State) mark {
	switch state {
	case check.Verified:
		return mark{string(state), "good", "good"}
	case check.Failed:
		return mark{string(state), "bad", "bad"}
	case check.ObservedRisk:
		return mark{string(state), "risk", "risk"}
	default:
		return mark{string(state), "unknown", "quiet"}
	}
}

// isTrue is also for templates, to which any pointer but nil is true.
func isTrue(value *bool) bool { return value != nil && *value }
