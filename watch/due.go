package watch

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

const (
	// earlyRerun is how soon an endpoint that has just gone silent is tried once more.
	earlyRerun = 15 * time.Minute
	// unstatedBackoff applies after a 429 that does not say how long to stay away.
	unstatedBackoff = 5 * time.Minute
	maxBackoff      = 24 * time.Hour
)

// nextSlot returns the first time, at least half an interval ahead, that lies at the URL's own offset
// within the interval. That spreads runs evenly, however bunched the last ones were.
func nextSlot(url string, now time.Time, interval time.Duration) time.Time {
	hash := sha256.Sum256([]byte(url))
	period := max(interval.Milliseconds(), 1)
	offset := int64(binary.BigEndian.Uint64(hash[:])>>1) % period
	earliest := now.UnixMilli() + period/2 + 1
	return time.UnixMilli(earliest + ((offset-earliest)%period+period)%period)
}

func nextDue(e store.Endpoint, run store.RunHead, now time.Time, interval time.Duration) time.Time {
	slot := nextSlot(e.URL, now, e.Every(interval))
	// The operator is alerted of a block only when a second run meets it.
	newlyBlocked := e.Trusted && run.Availability == availability.Blocked && e.State.Availability != availability.Blocked
	newlyUnanswered := newlyBlocked || run.Outcome == store.Silent && e.State.Outcome.Answered()
	if run.VantageFault {
		newlyUnanswered = e.State.FaultAt.IsZero() // a long outage must not have everything run every quarter of an hour
	}
	if early := now.Add(earlyRerun); newlyUnanswered && early.Before(slot) {
		return early
	}
	return slot
}

func cooldownAfter(made *record.Run, now time.Time, gap time.Duration) store.Cooldown {
	cooldown := store.Cooldown{Until: now.Add(gap)}
	if made != nil && made.Throttled {
		cooldown.Backoff = now.Add(min(cmp.Or(made.RetryAfter, unstatedBackoff), maxBackoff))
	}
	return cooldown
}
