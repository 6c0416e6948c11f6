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

// NotFound reports that the server knows no such URL. If that holds a key, it says nothing of the server.
func NotFound(seen *observation.Observation, state availability.State) bool {
	return state == availability.NotServing && slices.ContainsFunc(seen.Exchanges, func(x observation.Exchange) bool {
		return x.Step == observation.Initialize && (x.Status == http.StatusNotFound || x.Status == http.StatusGone)
	})
}

// KeyNotFound completes a sentence about such a server.
const KeyNotFound = "is not found, as when the key in its URL no longer works; renew the key, or see whether the server has moved"
