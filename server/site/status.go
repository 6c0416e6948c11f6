package site

import (
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/report"
)

// mark is a state as it is shown: words, a shape that goes with them, and only then a colour.
type mark struct{ Words, Icon, Tone string }

// response says how an endpoint's latest run went. It is no verdict, so it never has a check's colours.
func response(endpointURL string, s report.Standing) mark {
	switch {
	case endpointURL == "":
		return mark{"No endpoint", "unknown", "quiet"}
	case s.LeftAlone():
		return mark{"Opted out", "unknown", "quiet"}
	case s.ObservedAt == nil && s.VantageFaultAt != nil:
		return unreachableMark()
	case s.ObservedAt == nil:
		return mark{"Not probed yet", "clock", "quiet"}
	case s.Availability == nil:
		return availabilityMark("")
	}
	return availabilityMark(*s.Availability)
}

func unreachableMark() mark { return mark{capital(report.NotReachable), "unknown", "quiet"} }

func availabilityMark(state availability.State) mark {
	switch word := string(state); state {
	case availability.Serving:
		return mark{word, "seen", "seen"}
	case availability.NeedsLogin:
		return mark{word, "lock", "gated"}
	case availability.ListUnreadable:
		return mark{word, "half", "other"}
	case availability.NotServing:
		return mark{word, "half", "down"}
	case availability.Blocked:
		return mark{word, "unknown", "blocked"}
	case availability.Silent:
		return mark{word, "silent", "silent"}
	}
	return mark{"Not observed", "unknown", "quiet"}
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
