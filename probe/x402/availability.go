package x402

import (
	"net/http"
	"slices"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
)

// AvailabilityOf goes by the results' statuses, which a run's payload holds.
func AvailabilityOf(outcome check.Outcome, results []Result) availability.State {
	var asksPayment bool
	var refusals []int
	for _, result := range results {
		switch status := result.StatusCode; {
		case status == nil:
		case *status == http.StatusPaymentRequired:
			asksPayment = true
		case *status >= http.StatusBadRequest:
			refusals = append(refusals, *status)
		}
	}
	refusedWith := func(statuses ...int) bool {
		return len(refusals) > 0 && !slices.ContainsFunc(refusals, func(status int) bool { return !slices.Contains(statuses, status) })
	}
	switch {
	case outcome == "":
		return ""
	case outcome == check.Silent:
		return availability.Silent
	case outcome == check.Qualifying && asksPayment: // a parked page qualifies too
		return availability.Serving
	case refusedWith(http.StatusForbidden, http.StatusTooManyRequests):
		return availability.Blocked
	case refusedWith(http.StatusUnauthorized):
		return availability.NeedsLogin
	}
	return availability.NotServing
}
