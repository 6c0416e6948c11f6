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
	// A run has a token in one of these.
	active, stalled chan struct{}
	// freed is signalled whenever a slot is given back.
	freed chan struct{}
}

func newSlots(workers int) *slots {
	return &slots{active: make(chan struct{}, workers), stalled: make(chan struct{}, stalledPerWorker*workers), freed: make(chan struct{}, 1)}
}

// offer reports whether the channel had room for a token.
func offer(tokens chan struct{}) bool {
	select {
	case tokens <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *slots) inUse() int { return len(s.active) }

// reserve takes as many free slots as there are, up to most.
func (s *slots) reserve(most int) (n int) {
	for n < most && offer(s.active) {
		n++
	}
	return n
}

// await takes one slot, and reports false if the context has ended.
func (s *slots) await(ctx context.Context) bool {
	select {
	case s.active <- struct{}{}:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *slots) release(n int) {
	for range n {
		<-s.active
	}
	offer(s.freed)
}

// slot is one reserved slot, in the hands of a run.
type slot struct {
	slots *slots
	timer *time.Timer

	mu sync.Mutex
	// heard is set once the run no longer waits on the network.
	heard, aside bool
}

// watch returns a context through which the run's requests report each sign of life.
func (s *slot) watch(ctx context.Context) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(stalledAfter, s.stepAside)
	alive := func() { s.timer.Reset(stalledAfter) }
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotFirstResponseByte: alive,
		TLSHandshakeDone:     func(tls.ConnectionState, error) { alive() },
	})
}

func (s *slot) stepAside() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.heard || s.aside:
	case offer(s.slots.stalled):
		s.aside = true
		s.slots.release(1)
	default:
		s.timer.Reset(stalledAfter)
	}
}

// unwatch ends the wait on the network. A run that waits for the database keeps its slot, so that
// a slow database slows the probing.
func (s *slot) unwatch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = true
	s.timer.Stop()
}

// release comes after unwatch, or without watch.
func (s *slot) release() {
	if s.aside {
		<-s.slots.stalled
	} else {
		s.slots.release(1)
	}
}
