package watch

import (
	"context"
	"crypto/tls"
	"net/http/httptrace"
	"sync"
	"time"
)

const (
	// stalledAfter is how long a run may hear nothing before it gives up its slot.
	stalledAfter = time.Second
	// stalledPerWorker bounds the runs that go on without a slot. Each costs a socket and a goroutine.
	stalledPerWorker = 8
)

// slots bounds the runs under way. A run that waits on a silent host steps aside, so that hosts
// that hang cannot keep the others waiting.
type slots struct {
	workers int
	// freed is signalled whenever a slot is given back.
	freed chan struct{}

	mu              sync.Mutex
	active, stalled int
}

func newSlots(workers int) *slots {
	return &slots{workers: workers, freed: make(chan struct{}, 1)}
}

func (s *slots) inUse() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.active
}

// reserve takes as many free slots as there are, up to most.
func (s *slots) reserve(most int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := min(most, s.workers-s.active)
	s.active += n
	return n
}

// await takes one slot, and reports false if the context ended first.
func (s *slots) await(ctx context.Context) bool {
	for ctx.Err() == nil {
		if s.reserve(1) == 1 {
			return true
		}
		select {
		case <-ctx.Done():
		case <-s.freed:
		}
	}
	return false
}

func (s *slots) release(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free(n)
}

func (s *slots) free(n int) {
	s.active -= n
	select {
	case s.freed <- struct{}{}:
	default:
	}
}

// slot is one reserved slot, in the hands of a run.
type slot struct {
	slots   *slots
	timer   *time.Timer
	waiting bool // on the network; guarded by slots.mu, as is aside
	aside   bool
}

// watch returns a context through which the run's requests report each sign of life.
func (s *slot) watch(ctx context.Context) context.Context {
	s.slots.mu.Lock()
	defer s.slots.mu.Unlock()
	s.waiting = true
	s.timer = time.AfterFunc(stalledAfter, s.stepAside)
	alive := func() { s.timer.Reset(stalledAfter) }
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotFirstResponseByte: alive,
		TLSHandshakeDone:     func(tls.ConnectionState, error) { alive() },
	})
}

func (s *slot) stepAside() {
	all := s.slots
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case !s.waiting || s.aside:
	case all.stalled >= stalledPerWorker*all.workers:
		s.timer.Reset(stalledAfter)
	default:
		s.aside = true
		all.stalled++
		all.free(1)
	}
}

// unwatch ends the wait on the network. A run that waits for the database keeps its slot, so that
// a slow database slows the probing.
func (s *slot) unwatch() {
	s.slots.mu.Lock()
	defer s.slots.mu.Unlock()
	s.waiting = false
	s.timer.Stop()
}

func (s *slot) release() {
	s.slots.mu.Lock()
	defer s.slots.mu.Unlock()
	if s.aside {
		s.slots.stalled--
	} else {
		s.slots.free(1)
	}
}
