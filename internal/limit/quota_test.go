package limit

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestNoStretchOfOnePeriodHasMoreThanTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	q, now := NewQuota(5, time.Minute), time.Unix(1e9, 0)
	var granted []time.Time
	for range 5000 {
		now = now.Add(time.Duration(random.IntN(15)) * time.Second)
		var wantWait time.Duration
		if len(granted) >= 5 {
			wantWait = max(0, granted[len(granted)-5].Add(time.Minute).Sub(now))
		}
		if wait := q.Wait("a", now); wait != wantWait {
			t.Fatalf("wait %v, want %v", wait, wantWait)
		}
		if q.Take("a", now) != (wantWait == 0) {
			t.Fatalf("Take disagrees with a wait of %v", wantWait)
		}
		if wantWait == 0 {
			granted = append(granted, now)
		}
	}
}

func TestAFloodOfKeysIsBoundedAndFreesNobodyWhoRanOut(t *testing.T) {
	q, now := NewQuota(2, time.Minute), time.Unix(1e9, 0)
	for _, key := range []string{"silent", "silent", "eager", "eager"} {
		q.Take(key, now)
	}
	for i := range 3 * maxOpen {
		if !q.Take(strconv.Itoa(i), now) {
			t.Fatalf("new key %d was refused", i)
		}
	}
	if q.Take("silent", now) {
		t.Fatal("a flood of new keys freed one that had run out")
	}
	for i := range 3 * maxSpent {
		key := "spent" + strconv.Itoa(i)
		if first, second, third := q.Take(key, now), q.Take(key, now), q.Take(key, now); !first || !second || third {
			t.Fatalf("%s did not get exactly its allowance", key)
		}
		if i%1000 == 0 && q.Take("eager", now) {
			t.Fatal("a flood of spent keys freed one that keeps asking")
		}
	}
	if q.open.Len() > maxOpen || q.spent.Len() != maxSpent {
		t.Fatalf("%d and %d keys are remembered", q.open.Len(), q.spent.Len())
	}
}
