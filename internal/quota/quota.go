// Package quota counts uses by key over a sliding window, in bounded memory.
package quota

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// MaxKeys is how many keys a Quota remembers. Beyond it the one seen least recently is forgotten,
// so a flood of new keys costs no more memory and shuts nobody out.
const MaxKeys = 50_000

// Quota allows each key a number of uses in any stretch of one period. It is safe for concurrent use.
type Quota struct {
	limit  int
	period time.Duration

	mu    sync.Mutex
	epoch time.Time
	uses  *simplelru.LRU[string, []time.Duration] // since epoch, oldest first
}

// New returns a quota of limit uses a period. The limit must be positive.
func New(limit int, period time.Duration) *Quota {
	uses, _ := simplelru.NewLRU[string, []time.Duration](MaxKeys, nil) // only a size below one fails
	return &Quota{limit: limit, period: period, uses: uses}
}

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
	q.uses.Add(key, append(uses, at))
	return true
}

func (q *Quota) recent(key string, now time.Time) (uses []time.Duration, at time.Duration) {
	if q.epoch.IsZero() {
		q.epoch = now
	}
	at = now.Sub(q.epoch)
	uses, _ = q.uses.Get(key)
	for len(uses) > 0 && at-uses[0] >= q.period {
		uses = uses[1:]
	}
	return uses, at
}
