package quota

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/mcplookout/lookout/internal/memory"
)

const (
	// patience is how long a request waits for a turn.
	timeout = 5 * time.Second
	// Work is given up after turnLength, as when the database hangs; once enlarged or aside, after longTurn.
	turnLength, longTurn = 10 * time.Second, time.Minute
)

var errOverdue = errors.New("the answer took too long to build; the database may not be answering")

// Turns bounds how many answers a process builds at once, and so its memory. Calls and pages have a
// lane each, so that a flood of pages, which have no rate limit, cannot starve the tools.
type Turns struct{ calls, pages, large lane }

// NewTurns leaves to other work at least half of the store's connections, and of several cores, whatever pages are asked for.
func NewTurns() *Turns {
	return &Turns{
		calls: lane{what: "answers of tools and the API", width: 8},
		pages: lane{what: "pages", width: min(max(runtime.GOMAXPROCS(0)/2, 1), 6)},
		large: lane{what: "bundles and answers about large tool lists", width: 1},
	}
}

func (l *lane) busy() error {
	return BusyError(fmt.Sprintf("%s are built %d at a time, and no turn came within %d seconds", l.what, l.width, timeout/time.Second))
}

// turn is one request's place. Only the request's own goroutine uses it.
type turn struct {
	turns *Turns
	// in is nil while it has none.
	in      *lane
	overdue *time.Timer
	// lighten is set while it keeps heavy runs from being judged.
	lighten func()
}

type turnKey struct{}

// Call does the work of a tool call or of an API request in its turn. The error is the work's, or a BusyError.
func (t *Turns) Call(ctx context.Context, work func(context.Context) error) error {
	return t.do(ctx, &t.calls, work)
}

// Page is Call for what has no rate limit.
func (t *Turns) Page(ctx context.Context, work func(context.Context) error) error {
	return t.do(ctx, &t.pages, work)
}

func (t *Turns) do(ctx context.Context, l *lane, work func(context.Context) error) error {
	held := &turn{turns: t}
	if err := held.move(ctx, l); err != nil {
		return err
	}
	defer held.end()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	held.overdue = time.AfterFunc(turnLength, func() { cancel(errOverdue) })
	defer held.overdue.Stop()
	return work(context.WithValue(ctx, turnKey{}, held))
}

func (t *turn) move(ctx context.Context, to *lane) error {
	t.end()
	err := to.enter(ctx)
	if err == nil {
		t.in = to
	}
	return err
}

func (t *turn) end() {
	if t.lighten != nil {
		t.lighten()
		t.lighten = nil
	}
	if t.in != nil {
		t.in.leave()
		t.in = nil
	}
}

// Enlarge comes before work that takes much memory. It trades the context's turn for the only one of that
// kind, which lasts until the answer is built. Without a turn, as in a command, it does nothing.
func Enlarge(ctx context.Context) error {
	held, _ := ctx.Value(turnKey{}).(*turn)
	if held == nil || held.in == &held.turns.large {
		return nil
	}
	held.overdue.Reset(longTurn)
	if err := held.move(ctx, &held.turns.large); err != nil {
		return err
	}
	// The run of a huge list takes as much again, so the two do not go on together.
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	if held.lighten, err = memory.Heavy(waiting); err != nil {
		held.end()
		return cmp.Or(ctx.Err(), held.turns.large.busy())
	}
	runtime.GC() // the collector falls behind allocations as large as those of the turn before
	return nil
}

// StepAside ends the context's turn, and comes before waiting for a stranger's server.
func StepAside(ctx context.Context) {
	if held, _ := ctx.Value(turnKey{}).(*turn); held != nil {
		held.overdue.Reset(longTurn)
		held.end()
	}
}

// CallerLeft reports that a context has ended because its caller hung up, which is nothing to log.
func CallerLeft(ctx context.Context) bool { return errors.Is(context.Cause(ctx), context.Canceled) }
