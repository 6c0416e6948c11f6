package watch

import (
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

// Result is how one endpoint's lease ended: with a stored run, or with the reason why there is none.
type Result struct {
	// Endpoint is as it was before the run.
	Endpoint store.Endpoint
	Run      *record.Run
	Err      error
}

// The ways in which a lease ends, as logs, metrics and the run command name them.
const (
	qualified    = "qualified"
	responded    = "responded"
	silent       = "silent"
	uncounted    = "uncounted"
	vantageFault = "vantage_fault"
	notStored    = "not_stored"
	// A package that has no new release, and one that could not be fetched.
	unchanged = "unchanged"
	unread    = "unread"
)

// Outcomes lists every value of Result.Outcome.
func Outcomes() []string {
	return []string{qualified, responded, silent, uncounted, vantageFault, notStored, unchanged, unread}
}

// Outcome names how the lease ended.
func (r Result) Outcome() string {
	switch {
	case r.Err != nil:
		return notStored
	case r.Run.Unread != nil:
		return unread
	case !r.Run.HasRun():
		return unchanged
	case r.Run.Run.VantageFault:
		return vantageFault
	case r.Run.Run.Outcome == store.Qualified:
		return qualified
	case r.Run.Run.Outcome == store.Responded:
		return responded
	case r.Run.Run.Outcome == store.Silent:
		return silent
	}
	return uncounted
}
