package check

import (
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/observation"
)

// AvailabilityOf goes by what a run's payload holds, so that it can be told of a stored run without its bodies.
func AvailabilityOf(outcome Outcome, results []Result) availability.State {
	switch outcome {
	case "":
		return ""
	case Silent:
		return availability.Silent
	}
	report := Report{Results: results}
	switch reason := report.Result(ToolsList).Reason; {
	case report.Result(SurfaceUnchanged).Reason == partlyRead, report.Result(PromptsUnchanged).Reason == partlyRead:
		return availability.ListUnreadable
	// A list without a fingerprint can be compared with nothing, so a change could hide in it.
	case report.Result(SurfaceFingerprint).State == Verified, reason == noToolsCapability:
		return availability.Serving
	case reason == rateLimited, reason == accessBlocked:
		return availability.Blocked
	case reason == authRequired, reason == credentialsWanted, reason == paymentRequired:
		return availability.NeedsLogin
	// The probe's own limits must not make a server count as down.
	case outcome == Qualifying, reason == revisionTooNew, reason == noCommonRevision,
		reason == Reason(observation.TooLarge), reason == Reason(observation.TooDeep):
		return availability.ListUnreadable
	}
	return availability.NotServing
}
