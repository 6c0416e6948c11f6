package limit

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A Quota remembers this many keys that have uses left, and apart from them this many that ran out.
// Beyond either the one seen least recently is forgotten. So a flood of new keys costs no more
// memory, shuts nobody out, and frees nobody who has run out.
const maxOpen, maxSpent = 40_000, 10_000

// Quota allows each key a number of uses in any stretch of one period. It is safe for concurrent use.
type Quota struct {
	limit  int
	period time.Duration

	mu    sync.Mutex
	epoch time.Time
	// A key is in one of these, with the times of its uses since epoch, oldest first.
	open, spent *simplelru.LRU[string, []time.Duration]
}

// NewQuota returns a quota of limit uses a period. The limit must be positive.
func NewQuota(limit int, period time.Duration) *Quota {
	open, _ := simplelru.NewLRU[string, []time.Duration](maxOpen, nil) // only a size below one fails
	spent, _ := simplelru.NewLRU[string, []time.Duration](maxSpent, nil)
	return &Quota{limit: limit, period: period, open: open, spent: spent}
}

// Limit is the uses that a key has in one period.
func (q *Quota) Limit() int { return q.limit }

// Wait returns how long the key must wait for its next use, and zero if it has one left.
func (q *Quota) Wait(key string, now time.Time) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	uses, at := q.recent(key, now)
	if len(uses) < q.limit {
		return 0
	}
	return min(uses[0]+q.period-at, q.period)
}

// Take spends one use, and reports whether there was one. A refusal costs nothing.
func (q *Quota) Take(key string, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	uses, at := q.recent(key, now)
	if len(uses) >= q.limit {
		return false
	}
	from, to := q.spent, q.open
	if uses = append(uses, at); len(uses) == q.limit {
		from, to = to, from
	}
	from.Remove(key)
	to.Add(key, uses)
	return true
}

func (q *Quota) recent(key string, now time.Time) (uses []time.Duration, at time.Duration) {
	if q.epoch.IsZero() {
		q.epoch = now
	}
	at = now.Sub(q.epoch)
	uses, found := q.spent.Get(key)
	if !found {
		uses, _ = q.open.Get(key)
	}
	for len(uses) > 0 && at-uses[0] >= q.period {
		uses = uses[1:]
	}
	return uses, at
}
