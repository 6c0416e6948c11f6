package schedule

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mcplookout/lookout/internal/record"
	"github.com/mcplookout/lookout/internal/store"
)

const (
	commitAttempts = 6
	// handBackTimeout bounds giving a turn back, which also happens during a shutdown.
	handBackTimeout = 5 * time.Second
)

// runner takes one turn from the probe to the commit.
type runner struct {
	Options
	slots   *slots
	leases  leases
	vantage *vantage
}

// startRunner returns a runner, and the function that ends it once its runs are over.
func startRunner(ctx context.Context, options Options) (*runner, func(), error) {
	if err := options.complete(ctx); err != nil {
		return nil, nil, err
	}
	r := &runner{Options: options, slots: newSlots(options.Workers)}
	r.vantage = newVantage(&r.Options)
	renewing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.leases.keepRenewed(renewing, &r.Options)
	}()
	return r, func() { cancel(); <-done }, nil
}

// run uses up one reserved slot and ends the turn, with a run or without.
func (r *runner) run(ctx context.Context, turn store.Turn) {
	held := &slot{slots: r.slots}
	defer held.release()
	defer r.leases.hold(&turn)()

	result := Result{Endpoint: turn.Endpoint}
	look, err := r.look(held.watch(ctx), turn.Endpoint)
	held.unwatch()
	if err == nil {
		err = r.commit(ctx, turn, look)
	} else {
		r.handBack(ctx, turn)
	}
	if result.Err = err; err == nil {
		result.Look = look
	}
	r.Report(result)
}

func (r *runner) look(ctx context.Context, e store.Endpoint) (look *record.Look, err error) {
	defer func() {
		// Our bug is not the server's failure, and must not take the other runs with it.
		if cause := recover(); cause != nil {
			r.Log.Error().Int64("endpoint", e.ID).Bytes("stack", debug.Stack()).Msg("a run panicked")
			look, err = nil, fmt.Errorf("a bug in Lookout stopped the run: %v", cause)
		}
	}()
	began := time.Now()
	if look, err = r.Prober.Look(ctx, e); err != nil {
		return nil, err
	}
	r.vantage.saw(e, look.Run.RunHead, began)
	if look.Run.Outcome != store.Silent || look.Run.VantageFault {
		return look, nil
	}
	ours, err := r.vantage.atFault(ctx, e, began)
	if ours {
		look.Disown(e.State)
	}
	return look, err
}

// commit tries for a quarter of a minute, which sees a run through a restart of the database.
func (r *runner) commit(ctx context.Context, turn store.Turn, look *record.Look) error {
	for attempt := 1; ; attempt++ {
		now := r.Now()
		due := nextDue(turn.Endpoint, look.Run.RunHead, now, r.Interval)
		err := r.Store.CommitRun(context.WithoutCancel(ctx), turn, &look.Commit, restAfter(look, now, r.HostGap), due)
		if err == nil || errors.Is(err, store.ErrTurnLost) {
			return err
		}
		if attempt == commitAttempts || !pause(ctx, time.Duration(attempt)*time.Second) {
			r.handBack(ctx, turn)
			return err
		}
	}
}

// handBack ends a turn that gave no run. After a shutdown the endpoint is still due; after an error
// it waits, or it would fail again at once. If this fails too, the lease runs out.
func (r *runner) handBack(ctx context.Context, turn store.Turn) {
	now := r.Now()
	var due time.Time
	if ctx.Err() == nil {
		due = now.Add(min(earlyRerun, r.Interval))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	_ = r.Store.EndTurn(ctx, turn, store.Rest{Until: now.Add(r.HostGap)}, due)
}
