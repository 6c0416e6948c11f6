package limit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// An answer waits so long for a slot.
	slotTimeout = 5 * time.Second
	// It is given up after answerTimeout, as when the database hangs; if it is large or waits on a server, after longTimeout.
	answerTimeout, longTimeout = 10 * time.Second, time.Minute
	// LargeList is the size from which a stored tool list needs Enlarge. Parsed, one can take forty times as much.
	LargeList = 256 << 10
	largeRun  = 2 << 20
)

var (
	errOverdue = errors.New("the answer took too long to build; the database may not be answering")

	judging = NewPool("runs", 4)
	// large is for runs and answers alike, since either can take most of the process's memory.
	large = NewPool("bundles and answers about large tool lists", 1)
)

// Pool bounds how much goes on at once.
type Pool struct {
	all *semaphore.Weighted
	// A caller passes one of these first, so that its flood waits there and not ahead of the others.
	// Callers whose names hash alike count as one, which keeps the table from growing.
	callers func() []*semaphore.Weighted
	busy    BusyError
}

// NewPool returns a pool of slots for the work that what names in a refusal.
func NewPool(what string, slots int) *Pool {
	return newPool(int64(slots), int64(slots), fmt.Sprintf("%s are built %d at a time, and no slot came free within %d seconds", what, slots, slotTimeout/time.Second))
}

func newPool(inAll, perCaller int64, busy string) *Pool {
	return &Pool{all: semaphore.NewWeighted(inAll), busy: BusyError(busy), callers: sync.OnceValue(func() []*semaphore.Weighted {
		callers := make([]*semaphore.Weighted, 1024)
		for i := range callers {
			callers[i] = semaphore.NewWeighted(perCaller)
		}
		return callers
	})}
}

func (p *Pool) callerOf(ctx context.Context) *semaphore.Weighted {
	callers := p.callers()
	return callers[crc32.ChecksumIEEE([]byte(Caller(ctx)))%uint32(len(callers))]
}

// slot is what one answer or run has of a pool. Only its own goroutine uses it.
type slot struct {
	in     *Pool
	caller *semaphore.Weighted
	// overdue is nil for a run, which has no client to keep waiting.
	overdue *time.Timer
}

type slotKey struct{}

func (s *slot) enter(ctx context.Context, p *Pool) error {
	s.leave()
	waiting, caller := ctx, p.callerOf(ctx)
	if s.overdue != nil {
		var cancel func()
		waiting, cancel = context.WithTimeout(ctx, slotTimeout)
		defer cancel()
	}
	if caller.Acquire(waiting, 1) == nil {
		if p.all.Acquire(waiting, 1) == nil {
			s.in, s.caller = p, caller
			return nil
		}
		caller.Release(1)
	}
	return cmp.Or[error](ctx.Err(), p.busy)
}

func (s *slot) leave() {
	if s.in != nil {
		s.in.all.Release(1)
		s.caller.Release(1)
		s.in = nil
	}
}

// Answer builds an answer in one of the pool's slots. The error is the work's, or a BusyError.
// A nil pool has no bound.
func (p *Pool) Answer(ctx context.Context, work func(context.Context) error) error {
	if p == nil {
		return work(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &slot{overdue: time.AfterFunc(longTimeout, func() { cancel(errOverdue) })}
	defer s.overdue.Stop()
	if err := s.enter(ctx, p); err != nil {
		return err
	}
	defer s.leave()
	s.overdue.Reset(answerTimeout)
	return work(context.WithValue(ctx, slotKey{}, s))
}

// Judge waits for a slot in which to judge the context's run, which takes several times what the run holds.
// The server is done with by then, so the wait shows nowhere.
func Judge(ctx context.Context) (done func(), err error) {
	r, pool := runOf(ctx), judging
	if r == nil {
		return func() {}, nil
	}
	if r.held > largeRun {
		pool = large
	}
	s := ctx.Value(slotKey{}).(*slot)
	return s.leave, s.enter(ctx, pool)
}

// Enlarge comes before work that takes much memory. It trades the context's slot for the only one of that
// kind. Without a slot, as in a command, it does nothing.
func Enlarge(ctx context.Context) error {
	s, _ := ctx.Value(slotKey{}).(*slot)
	if s == nil || s.in == large {
		return nil
	}
	ReleaseSlot(ctx)
	return s.enter(ctx, large)
}

// ReleaseSlot comes before waiting for somebody else's server.
func ReleaseSlot(ctx context.Context) {
	if s, _ := ctx.Value(slotKey{}).(*slot); s != nil {
		if s.leave(); s.overdue != nil {
			s.overdue.Reset(longTimeout)
		}
	}
}

// Transfers bounds the memory that clients keep in use by sending or reading slowly, when they hold no slot.
type Transfers struct{ pool *Pool }

const transfersInAll, transfersPerCaller = 64 << 20, 8 << 20

// NewTransfers returns Transfers with nothing under way.
func NewTransfers() Transfers {
	return Transfers{newPool(transfersInAll, transfersPerCaller,
		fmt.Sprintf("large requests and answers under way may take %d MiB an address and %d MiB in all", transfersPerCaller>>20, transfersInAll>>20))}
}

// Hold counts bytes against the context's caller until release is called, or gives a BusyError at once.
// What is larger than a limit counts as less, so that it can be served, and leaves some for others.
func (t Transfers) Hold(ctx context.Context, bytes int) (release func(), err error) {
	if bytes <= allowance {
		return func() {}, nil
	}
	caller, own, all := t.pool.callerOf(ctx), min(int64(bytes), transfersPerCaller), min(int64(bytes), transfersInAll*3/4)
	if caller.TryAcquire(own) {
		if t.pool.all.TryAcquire(all) {
			return func() { t.pool.all.Release(all); caller.Release(own) }, nil
		}
		caller.Release(own)
	}
	return nil, t.pool.busy
}
