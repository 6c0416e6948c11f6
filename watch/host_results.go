package watch

import (
	"maps"
	"sync"
	"time"

	"github.com/mcplookout/lookout/store"
)

const (
	// leastSilent is the fewest hosts whose silence can be ours: two can well fail together.
	leastSilent = 3
	// resultLife is how long a host's result is remembered.
	resultLife = 30 * time.Second
	// together is how close two runs begin that count as made at the same moment.
	together = time.Second
)

// hostResult is the latest run or ping of a host that had been answering.
type hostResult struct {
	answered     bool
	began, ended time.Time
}

// tally counts hosts.
type tally struct{ answered, silent int }

func (t *tally) add(s hostResult) {
	if s.answered {
		t.answered++
	} else {
		t.silent++
	}
}

func (t tally) mostlySilent() bool { return t.silent >= leastSilent && t.silent > t.answered }

// hostResults is how the hosts that were answering have fared lately, as this process saw it.
type hostResults struct {
	mu                 sync.Mutex
	hosts              map[int64]hostResult
	clocks             map[int64]reading
	pruned, lastAnswer time.Time
	// lastRemote is when the latest run began that a host on another machine answered.
	lastRemote time.Time
}

// reading is the time that a host gave, which is zero if it gave none.
type reading struct{ date, at time.Time }

func newHostResults() *hostResults {
	return &hostResults{hosts: map[int64]hostResult{}, clocks: map[int64]reading{}}
}

func (s *hostResults) add(e store.Endpoint, answered bool, began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.hosts[e.HostID] = hostResult{answered: answered, began: began, ended: now}
	if answered {
		s.lastAnswer = now
		if isRemote(e) && began.After(s.lastRemote) {
			s.lastRemote = began
		}
	}
	if now.Sub(s.pruned) > resultLife {
		s.pruned = now
		maps.DeleteFunc(s.hosts, func(_ int64, old hostResult) bool { return now.Sub(old.ended) > resultLife })
		maps.DeleteFunc(s.clocks, func(_ int64, old reading) bool { return now.Sub(old.at) > 2*resultLife })
	}
}

func (s *hostResults) addClock(host int64, date time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clocks[host] = reading{date: date, at: time.Now()}
}

// clockOf reports whether a host was asked since a moment, and the time there now if it told.
func (s *hostResults) clockOf(host int64, since time.Time) (now time.Time, asked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.clocks[host]
	if asked = last.at.After(since); !asked || last.date.IsZero() {
		return time.Time{}, asked
	}
	return last.date.Add(time.Since(last.at)), true
}

func (s *hostResults) remoteAnswerSince(moment time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.lastRemote.Before(moment)
}

// of returns a host's result if it bears on the time since a moment. An answer from before then
// does not: an outage may have begun in between.
func (s *hostResults) of(host int64, since time.Time) (hostResult, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last, found := s.hosts[host]
	if last.answered {
		return last, !last.began.Before(since)
	}
	return last, found && time.Since(last.ended) < resultLife
}

// around tallies the runs that began together with a moment.
func (s *hostResults) around(moment time.Time) (t tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, last := range s.hosts {
		if last.began.Sub(moment).Abs() <= together {
			t.add(last)
		}
	}
	return t
}

func (s *hostResults) answeredLately() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastAnswer) < resultLife
}
