package watch

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

const (
	beatEvery = 250 * time.Millisecond
	// leastClockJump is the shortest standstill, or step of the clock, that is noticed.
	leastClockJump = 3 * time.Second
	// mostLag is how long work may wait for a processor. A run waits once for each answer.
	mostLag      = 250 * time.Millisecond
	mostHalvings = 6
)

var (
	errClockJumped = errors.New("this machine stood still, or its clock was set, during the run")
	errOverloaded  = errors.New("this machine was too busy to hear the server in time")
)

// pulse notices a process that stood still, as in a suspend, a clock that was set, and a lack of
// processor time. Each gives a run timeouts and timings of our making.
type pulse struct {
	now func() time.Time

	mu sync.Mutex
	// beaten and clockJumped are by the monotonic clock, which some systems stop in a suspend.
	beaten, clockJumped time.Time
	wall                time.Time
	// due is when the next beat should come, and lost how late all have been together.
	due  time.Time
	lost time.Duration
	// halvings rises with each late beat, and falls with each other.
	halvings int
}

func (p *pulse) keepBeating(ctx context.Context) {
	for p.beat(); pause(ctx, beatEvery); p.beat() {
		runtime.Gosched() // A timer's goroutine goes before those that wait.
	}
}

func (p *pulse) beat() {
	p.lastClockJump()
	p.mu.Lock()
	defer p.mu.Unlock()
	lag := p.overdue()
	if p.lost, p.due = p.lost+lag, time.Now().Add(beatEvery); lag > mostLag {
		p.halvings = min(p.halvings+1, mostHalvings)
	} else {
		p.halvings = max(p.halvings-1, 0)
	}
}

func (p *pulse) overdue() time.Duration {
	if p.due.IsZero() {
		return 0
	}
	return max(0, time.Since(p.due))
}

// affordable is how many of the workers there is processor time for. With more, runs that we are slow
// to hear would step aside for yet more, until all timed out.
func (p *pulse) affordable(workers int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(1, workers>>p.halvings)
}

// timeLost grows by up to a second each second, as work waits longer for a processor.
func (p *pulse) timeLost() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lost + p.overdue()
}

// lastClockJump is zero if there has been none.
func (p *pulse) lastClockJump() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	beaten, wall := time.Now(), p.now().Round(0)
	elapsed := beaten.Sub(p.beaten)
	if !p.beaten.IsZero() && (elapsed > leastClockJump || wall.Sub(p.wall.Add(elapsed)).Abs() > leastClockJump) {
		p.clockJumped = beaten
	}
	p.beaten, p.wall = beaten, wall
	return p.clockJumped
}
