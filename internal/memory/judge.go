package memory

import (
	"context"

	"github.com/mcplookout/lookout/internal/canon"
)

// Judging, comparing and storing take several times what a run holds, but need no server. So they
// can be waited for: a few light runs go on at once, and one heavy run.
const (
	lightJudges = 4
	heavyFrom   = 2 << 20
)

// Judge waits for the run's turn to be judged. A light run's turn ends with done. A heavy run keeps
// its turn until its share is released, since what it found is large too.
func Judge(ctx context.Context) (done func(), err error) {
	s := shareOf(ctx)
	if s == nil {
		return func() {}, nil
	}
	turn := s.room.light
	if s.add(0) > heavyFrom {
		turn = s.room.heavy
	}
	if err := turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	s.judging = turn
	return func() {
		if s.judging == s.room.light {
			s.stopJudging()
		}
	}, nil
}

// EndTurn gives up a heavy run's turn early, before a long wait. The run keeps its place.
func EndTurn(ctx context.Context) {
	if s := shareOf(ctx); s != nil {
		s.stopJudging()
	}
}

// Heavy waits for the turn of a heavy run, for work that is no run but takes as much.
func Heavy(ctx context.Context) (done func(), err error) {
	heavy := process().heavy
	if err := heavy.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { heavy.Release(1) }, nil
}

// Load reads a stored JSON text for a run that is being judged. If the text makes a light run heavy,
// the run lets go of it, waits for the heavy turn, and reads it again.
func Load(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	text, err := read()
	s := shareOf(ctx)
	if err != nil || s == nil || s.judging != s.room.light || s.add(perByte*len(text)+perValue*canon.CountValues(text)) <= heavyFrom {
		return text, err
	}
	s.stopJudging()
	if err := s.room.heavy.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	s.judging = s.room.heavy
	return read()
}

func (s *share) add(bytes int) (held int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held += int64(bytes)
	return s.held
}

func (s *share) stopJudging() {
	if s.judging != nil {
		s.judging.Release(1)
		s.judging = nil
	}
}
