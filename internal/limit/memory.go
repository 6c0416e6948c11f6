package limit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// runMemory is what runs hold together. One run at a time may go beyond it, as far as its own budget lets it.
	runMemory = 96 << 20
	// A run may take one part in headroom of what the others leave, so that large runs never crowd out smaller ones.
	headroom = 4
	// allowance is what a run may hold uncounted.
	allowance = 64 << 10
	// restartGap keeps a fresh start from following an abandoned one at once, which a rate limit might mind.
	restartGap = time.Second
)

var errNoMemory = errors.New("there is no memory free for this run")

// memory is the process's. Its lock guards every run's counts too.
var memory struct {
	sync.Mutex
	reserved int
	// oversize is the one run that is not counted in reserved.
	oversize *run
	waiting  []*run
}

// run is one run's account. It travels in a context, without which nothing here limits a run.
type run struct {
	held, reserved int
	// abandon ends the attempt under way. It is nil between attempts.
	abandon    context.CancelCauseFunc
	admitted   chan struct{}
	restarting func()
}

type runKey struct{}

// Open counts a run against the process's memory. Release it once the run is stored.
func Open(ctx context.Context) (_ context.Context, release func()) {
	r := new(run)
	return context.WithValue(context.WithValue(ctx, runKey{}, r), slotKey{}, new(slot)), r.release
}

func runOf(ctx context.Context) *run {
	r, _ := ctx.Value(runKey{}).(*run)
	return r
}

// OnRestart has f called whenever the context's run starts afresh, which can be minutes after it was dropped.
func OnRestart(ctx context.Context, f func()) {
	if r := runOf(ctx); r != nil {
		r.restarting = f
	}
}

// Fit makes an attempt, which must fail if its context is cancelled. An attempt never waits for memory, since
// that would show as the server's latency or silence: it is abandoned, and made afresh once more is reserved.
func Fit[T any](ctx context.Context, attempt func(context.Context) (T, error)) (none T, _ error) {
	r := runOf(ctx)
	if r == nil {
		return attempt(ctx)
	}
	for {
		trying, abandon := context.WithCancelCause(ctx)
		locked(func() { r.held, r.abandon = 0, abandon })
		result, err := attempt(trying)
		locked(func() { r.abandon = nil })
		if abandon(nil); !errors.Is(context.Cause(trying), errNoMemory) {
			return result, err
		}
		if err := r.wait(ctx); err != nil {
			return none, err
		}
		if r.restarting != nil {
			r.restarting()
		}
	}
}

// wait holds nothing meanwhile. It asks for several times what the run had come to, so that restarts are few.
func (r *run) wait(ctx context.Context) error {
	r.release()
	select {
	case <-time.After(restartGap):
	case <-ctx.Done():
	}
	locked(func() {
		r.held, r.admitted = 4*r.held, make(chan struct{})
		memory.waiting = append(memory.waiting, r)
		admit()
	})
	select {
	case <-r.admitted:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (r *run) charge(bytes int) error {
	if r == nil {
		return nil
	}
	memory.Lock()
	defer memory.Unlock()
	if r.abandon == nil {
		return errNoMemory // a reader has outlived its attempt
	}
	if r.held += bytes; !r.reserve() {
		r.abandon(errNoMemory)
		return errNoMemory
	}
	return nil
}

// reserve reports whether the run may have what it holds.
func (r *run) reserve() bool {
	others := memory.reserved - r.reserved
	switch {
	case r.held <= max(allowance, r.reserved):
	case r.held <= (runMemory-others)/headroom && memory.oversize != r:
		memory.reserved, r.reserved = others+r.held, r.held
	case memory.oversize == nil || memory.oversize == r:
		memory.reserved, r.reserved, memory.oversize = others, 0, r
	default:
		return false
	}
	return true
}

func (r *run) release() {
	memory.Lock()
	defer memory.Unlock()
	memory.reserved, r.reserved = memory.reserved-r.reserved, 0
	if memory.oversize == r {
		memory.oversize = nil
	}
	memory.waiting = slices.DeleteFunc(memory.waiting, func(other *run) bool { return other == r })
	admit()
}

// admit starts each waiting run that fits. The first in line may be oversize, so none waits for ever.
func admit() {
	memory.waiting = slices.DeleteFunc(memory.waiting, func(r *run) bool {
		fits := r.reserve()
		if fits {
			close(r.admitted)
		}
		return fits
	})
}

func locked(f func()) {
	memory.Lock()
	defer memory.Unlock()
	f()
}
