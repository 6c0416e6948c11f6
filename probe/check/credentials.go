package check

import (
	"net/http"
	"slices"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/observation"
)

// RefusesCredentials reports that a run which had credentials was turned away for them. It takes more than a
// challenge: many servers answer a dead key with a bare 403, or with an error that speaks of it. A
// firewall's page and a demand for payment are no such refusal.
func RefusesCredentials(seen *observation.Observation, state availability.State) bool {
	replied := func(status int) bool {
		return slices.ContainsFunc(seen.Exchanges, func(x observation.Exchange) bool {
			return x.Status == status && !x.Step.IsMetadata() && x.Content != observation.HTML && !x.Has(observation.BotChallenge)
		})
	}
	_, throttled := seen.Backoff()
	return seen.Challenge() != nil ||
		state == availability.NeedsLogin && !replied(http.StatusPaymentRequired) ||
		state == availability.Blocked && !throttled && replied(http.StatusForbidden)
}

// KeyMayBeDead completes a sentence about a server that a run with credentials did not find, if a dead key
// looks the same. Such a run says nothing of the server. Otherwise it is empty.
func KeyMayBeDead(seen *observation.Observation, state availability.State, keyInURL, keyInHeader bool) string {
	serverError := func(x observation.Exchange) bool { return x.Status/100 == 5 && !x.Step.IsMetadata() }
	if state != availability.NotServing || !keyInURL && !keyInHeader || slices.ContainsFunc(seen.Exchanges, serverError) {
		return ""
	}
	// A server that has moved gives other statuses than gateways do.
	toSignIn := func(r observation.Redirect) bool {
		return (r.Status == http.StatusFound || r.Status == http.StatusSeeOther) && !r.Upgrades()
	}
	for _, x := range seen.Exchanges {
		switch {
		case x.Step != observation.Initialize:
		case keyInURL && (x.Status == http.StatusNotFound || x.Status == http.StatusGone):
			return "is not found, as when the key in its URL no longer works; renew the key, or see whether the server has moved"
		case x.Status/100 == 2 && x.Content == observation.HTML, slices.ContainsFunc(x.Redirects, toSignIn):
			return "answers with a web page or a redirect, as a sign-in gateway does when credentials no longer work; renew them, or see whether the server has moved"
		case x.Status == http.StatusBadRequest:
			return "answers with HTTP 400, as some servers do when credentials no longer work; renew them, or see whether the server is at fault"
		}
	}
	return ""
}
