package watch

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	beatEvery = 250 * time.Millisecond
	// leastClockJump is the shortest standstill, or step of the clock, that is noticed.
	leastClockJump = 3 * time.Second
)

var errClockJumped = errors.New("this machine stood still, or its clock was set, during the run")

// pulse notices clock jumps: a process that stood still, as in a suspend, and a clock that was set. A run
// across one has timeouts and timings of our making.
type pulse struct {
	now func() time.Time

	mu sync.Mutex
	// beaten and clockJumped are by the monotonic clock, which some systems stop in a suspend.
	beaten, clockJumped time.Time
	wall                time.Time
}

func (p *pulse) keepBeating(ctx context.Context) {
	for pause(ctx, beatEvery) {
		p.lastClockJump()
	}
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
