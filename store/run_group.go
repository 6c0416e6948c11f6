package store

import (
	"context"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/contain"
)

const (
	maxCommitGroup = 128
	commitTimeout  = time.Minute
	// commitSpacing is the least time between two groups. It costs a busy sweep a little latency,
	// and saves it most of its flushes to disk.
	commitSpacing = 20 * time.Millisecond
)

// commitGroup lets the runs that finish together share one transaction.
type commitGroup struct {
	mu      sync.Mutex
	waiting []waitingRun
	writing bool
}

type waitingRun struct {
	run  *pendingRun
	done chan error
}

type runWriter func(context.Context, []*pendingRun) error

// join returns once the run is committed or has failed.
func (g *commitGroup) join(ctx context.Context, run *pendingRun, write runWriter) error {
	done := make(chan error, 1)
	g.mu.Lock()
	g.waiting = append(g.waiting, waitingRun{run, done})
	if !g.writing {
		g.writing = true
		// The group holds others' runs, so this caller's cancellation must not end it.
		go g.drain(context.WithoutCancel(ctx), write)
	}
	g.mu.Unlock()
	return <-done
}

func (g *commitGroup) drain(ctx context.Context, write runWriter) {
	for group := g.next(); len(group) > 0; group = g.next() {
		began := time.Now()
		commitTogether(ctx, group, write)
		if g.busy(len(group)) {
			time.Sleep(commitSpacing - time.Since(began))
		}
	}
}

// busy tells a sweep from a lone caller, who would gain nothing by waiting, and from a backlog.
func (g *commitGroup) busy(committed int) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return (committed > 1 || len(g.waiting) > 0) && len(g.waiting) < maxCommitGroup
}

func (g *commitGroup) next() []waitingRun {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := min(len(g.waiting), maxCommitGroup)
	group := g.waiting[:n:n]
	g.waiting = append([]waitingRun(nil), g.waiting[n:]...)
	g.writing = n > 0
	return group
}

func commitTogether(ctx context.Context, group []waitingRun, write runWriter) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	runs := make([]*pendingRun, len(group))
	for i, w := range group {
		runs[i] = w.run
	}
	contained := func(runs []*pendingRun) (err error) {
		defer contain.Panic(&err)
		return write(ctx, runs)
	}
	err := contained(runs)
	for i, w := range group {
		if err != nil && len(group) > 1 {
			// One run's trouble must not cost the others theirs.
			w.done <- contained(runs[i : i+1])
		} else {
			w.done <- err
		}
	}
}
