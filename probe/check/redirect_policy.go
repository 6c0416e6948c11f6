package check

import (
	"fmt"

	"github.com/mcplookout/lookout/probe/observation"
)

func redirectPolicy(e *evidence) Result {
	if !e.seen.Answered() {
		return e.silence()
	}
	if hop, found := e.departure(); found && hop.Downgrades() {
		return risk(redirectDowngrade, fmt.Sprintf("The endpoint redirects (HTTP %d) from https to plain http, which was not followed. A server behind a proxy often does this when it adds a slash; publish the final https URL.", hop.Status))
	} else if found {
		return risk(redirectCrossOrigin, fmt.Sprintf("The endpoint redirects (HTTP %d) to another host or port, which was not followed. Publish the final URL.", hop.Status))
	}
	message := "There was no redirect."
	for _, x := range e.talk {
		for _, hop := range x.Redirects {
			switch {
			case hop.To == "" && x.Failure == "": // only in a record that no probe wrote
				return unverified(Reason(observation.RedirectUnfollowed), "The endpoint redirects, and the record does not say where.")
			case x.Failure == observation.TooManyRedirects, hop.To == "":
				return e.failure(x)
			case hop.Status < 307 && x.ID != 0:
				e.note("redirect_changes_method", fmt.Sprintf("A POST is redirected with HTTP %d, after which many clients send a GET. Use 307 or 308.", hop.Status))
			}
			message = "The endpoint redirects, but only within its origin or up to https."
		}
	}
	return verified(message)
}

// departure returns the first redirect that left the endpoint's origin.
func (e *evidence) departure() (observation.Redirect, bool) {
	for _, x := range e.talk {
		for _, hop := range x.Redirects {
			if hop.LeavesOrigin() {
				return hop, true
			}
		}
	}
	return observation.Redirect{}, false
}
