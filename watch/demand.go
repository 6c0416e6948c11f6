package watch

import (
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// calmRequests is the most requests a second at which a process does not count as busy.
const calmRequests = 50

// Demand follows the requests that this process answers, for Options.Busy.
type Demand struct {
	calm   *rate.Limiter
	busyAt atomic.Pointer[time.Time]
}

// NewDemand returns the demand on a process that has answered nothing yet.
func NewDemand() *Demand {
	return &Demand{calm: rate.NewLimiter(calmRequests, calmRequests/2)}
}

// Answered notes one request by its HTTP status.
func (d *Demand) Answered(status int) {
	// A request that was refused cost next to nothing, and must not let a flood slow the schedule.
	if status < http.StatusBadRequest && !d.calm.Allow() {
		d.busyAt.Store(new(time.Now()))
	}
}

// Busy reports whether, within the last second, requests have come faster than calmRequests.
func (d *Demand) Busy() bool {
	at := d.busyAt.Load()
	return at != nil && time.Since(*at) < time.Second
}
