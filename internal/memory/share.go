// Package memory bounds what all the runs of a process hold together, whatever their servers send.
//
// A run never waits for memory while it talks to a server, since the wait would show as the server's
// latency or silence. It starts with a small allowance, and takes a place in a lane as it grows. If
// no place is free it drops all that it has, queues for one, and starts afresh. So nothing waits for
// a place while it holds one, and a host that sits on a place delays only runs of its own size.
//
// A run's share travels in its context. Without one, every function here lets the run go on at once.
package memory

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// allowance is what a run may hold without a place.
	allowance = 64 << 10
	// restartGap keeps a fresh start from following an abandoned one at once, which a rate limit might mind.
	restartGap = time.Second
)

// lanes go from small to large. The last is bounded by the budget of one run.
var lanes = [...]struct{ size, places int64 }{{256 << 10, 256}, {2 << 20, 16}, {16 << 20, 2}, {math.MaxInt64, 1}}

const noLane = -1

var errNoRoom = errors.New("there is no memory free for this run")

// room is the memory of a process.
type room struct {
	lanes        [len(lanes)]*semaphore.Weighted
	light, heavy *semaphore.Weighted
}

func newRoom() *room {
	r := &room{light: semaphore.NewWeighted(lightJudges), heavy: semaphore.NewWeighted(1)}
	for i, lane := range lanes {
		r.lanes[i] = semaphore.NewWeighted(lane.places)
	}
	return r
}

var process = sync.OnceValue(newRoom)

// share is one run's part of a room.
type share struct {
	room *room
	// judging is the one of the room's light and heavy that the run holds. Only its own goroutine uses it.
	judging *semaphore.Weighted
	// restarting, if set, is called on that goroutine too.
	restarting func()

	mu   sync.Mutex
	lane int
	held int64
	// abandon ends the attempt under way. It is nil between attempts.
	abandon context.CancelCauseFunc
}

type shareKey struct{}

// Open gives one run a share of the process's memory. Release it once the run is stored.
func Open(ctx context.Context) (_ context.Context, release func()) { return process().open(ctx) }

func (r *room) open(ctx context.Context) (context.Context, func()) {
	s := &share{room: r, lane: noLane}
	return context.WithValue(ctx, shareKey{}, s), func() {
		s.stopJudging()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.moveTo(noLane)
	}
}

func shareOf(ctx context.Context) *share {
	s, _ := ctx.Value(shareKey{}).(*share)
	return s
}

// OnRestart has f called whenever the context's run starts afresh, which can be minutes after it was dropped.
func OnRestart(ctx context.Context, f func()) {
	if s := shareOf(ctx); s != nil {
		s.restarting = f
	}
}

// Fit makes an attempt, and makes it again with more room for as long as it is abandoned for want
// of any: once for each lane at most. The attempt must fail if its context is cancelled.
func Fit[T any](ctx context.Context, attempt func(context.Context) (T, error)) (T, error) {
	s := shareOf(ctx)
	if s == nil {
		return attempt(ctx)
	}
	for {
		trying, abandon := context.WithCancelCause(ctx)
		s.begin(abandon)
		result, err := attempt(trying)
		held := s.end()
		if abandon(nil); !errors.Is(context.Cause(trying), errNoRoom) {
			return result, err
		}
		if err := s.queue(ctx, laneFor(held)); err != nil {
			var none T
			return none, err
		}
		if s.restarting != nil {
			s.restarting()
		}
	}
}

func (s *share) begin(abandon context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held, s.abandon = 0, abandon
}

func (s *share) end() (held int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandon = nil
	return s.held
}

// queue gives up the run's place, and waits for one in a larger lane.
func (s *share) queue(ctx context.Context, lane int) error {
	s.mu.Lock()
	s.moveTo(noLane)
	s.mu.Unlock()
	select {
	case <-time.After(restartGap):
	case <-ctx.Done():
	}
	if err := s.room.lanes[lane].Acquire(ctx, 1); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.moveTo(lane)
	return nil
}

// charge never waits. If there is no room it abandons the attempt.
func (s *share) charge(bytes int) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.abandon == nil {
		return errNoRoom // a reader has outlived its attempt
	}
	s.held += int64(bytes)
	needed := laneFor(s.held)
	if needed <= s.lane {
		return nil
	}
	for lane := needed; lane < len(lanes); lane++ {
		if s.room.lanes[lane].TryAcquire(1) {
			s.moveTo(lane)
			return nil
		}
	}
	s.abandon(errNoRoom)
	return errNoRoom
}

// moveTo frees the old place. The new one has been acquired.
func (s *share) moveTo(lane int) {
	if s.lane != noLane {
		s.room.lanes[s.lane].Release(1)
	}
	s.lane = lane
}

func laneFor(held int64) int {
	if held <= allowance {
		return noLane
	}
	lane := 0
	for held > lanes[lane].size {
		lane++
	}
	return lane
}
