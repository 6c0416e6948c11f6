package watch

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

// resultLife is how long a host's result bears on other runs.
const resultLife = 30 * time.Second

// hostResult is how a remote host has fared lately.
type hostResult struct {
	// soundAt is when its latest sound run began: an outage may have begun since.
	soundAt time.Time
	// failedAt is when its latest run ended, if that was not sound. The rest is of that run.
	failedAt     time.Time
	endpointID   int64
	availability availability.State
}

// hostResults holds what this process has seen of remote hosts.
type hostResults struct {
	mu     sync.Mutex
	hosts  map[int64]hostResult
	pruned time.Time
}

func newHostResults() *hostResults { return &hostResults{hosts: map[int64]hostResult{}} }

func (s *hostResults) add(e store.Endpoint, made *record.Run, began time.Time) {
	if !isRemote(e.URL) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if made.Sound() {
		s.hosts[e.HostID] = hostResult{soundAt: began}
	} else {
		s.hosts[e.HostID] = hostResult{soundAt: s.hosts[e.HostID].soundAt, failedAt: now, endpointID: e.ID, availability: made.Run.Availability}
	}
	if now.Sub(s.pruned) > resultLife {
		s.pruned = now
		maps.DeleteFunc(s.hosts, func(_ int64, old hostResult) bool {
			return min(now.Sub(old.soundAt), now.Sub(old.failedAt)) > 2*resultLife
		})
	}
}

// soundSince reports whether any host besides one has had a sound run since a moment.
func (s *hostResults) soundSince(besides int64, moment time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for host, last := range s.hosts {
		if host != besides && !last.soundAt.Before(moment) {
			return true
		}
	}
	return false
}

func (s *hostResults) fails(host int64, since time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hosts[host].failedAt.After(since)
}

// failing returns the hosts besides one whose latest runs have failed since a moment.
func (s *hostResults) failing(besides int64, since time.Time) (results []hostResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for host, last := range s.hosts {
		if host != besides && last.failedAt.After(since) {
			results = append(results, last)
		}
	}
	slices.SortFunc(results, func(a, b hostResult) int { return cmp.Compare(a.endpointID, b.endpointID) })
	return results
}
