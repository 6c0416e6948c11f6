package schedule

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/store"
)

const (
	// witnesses is how many hosts are asked.
	witnesses    = 9
	knockTimeout = 5 * time.Second
	// witnessWait is long enough for a witness that is in a run of its own to finish it.
	witnessWait = 12 * time.Second
	// faultLife is how long a fault that was found is taken to last.
	faultLife = 10 * time.Second
)

// vantage tells our outage from a server's. Before a silent run is committed, it finds out how a
// sample of the hosts that were answering is doing: from their own runs, or else by a knock.
type vantage struct {
	options *Options
	seen    sightings
	// asking lets one run ask at a time, on behalf of all that wait.
	asking chan struct{}

	mu sync.Mutex
	// wanted is the latest start of a run that has asked, and cleared the latest that was found not ours.
	wanted, cleared time.Time
	faultAt         time.Time
}

func newVantage(options *Options) *vantage {
	return &vantage{options: options, asking: make(chan struct{}, 1)}
}

func (v *vantage) saw(e store.Endpoint, run store.RunHead, began time.Time) {
	if run.Outcome.Answered() || e.State.Outcome.Answered() && (run.Outcome == store.Silent || run.VantageFault) {
		v.seen.add(e.HostID, run.Outcome.Answered(), began)
	}
}

// atFault reports whether the silence of a run that began at a time is ours.
func (v *vantage) atFault(ctx context.Context, e store.Endpoint, began time.Time) (bool, error) {
	if !e.State.Outcome.Answered() && v.seen.answeredLately() {
		// No event hangs on this run, so it is not worth a knock at others.
		ours, _ := v.verdict(began)
		return ours, nil
	}
	// An outage can be over by the time that a run times out. The runs that began with it then tell.
	if time.Since(began) > 2*together && pause(ctx, together) && v.seen.around(began).mostlySilent() {
		return true, nil
	}

	v.mu.Lock()
	if began.After(v.wanted) {
		v.wanted = began
	}
	v.mu.Unlock()
	select {
	case v.asking <- struct{}{}:
		defer func() { <-v.asking }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if ours, known := v.verdict(began); known {
		return ours, nil
	}
	return v.ask(ctx)
}

func (v *vantage) verdict(began time.Time) (ours, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	ours = time.Since(v.faultAt) < faultLife
	return ours, ours || !began.After(v.cleared)
}

func (v *vantage) ask(ctx context.Context) (bool, error) {
	v.mu.Lock()
	since := v.wanted
	v.mu.Unlock()
	sample, err := v.options.Store.Witnesses(ctx, witnesses)
	if err != nil || len(sample) < leastSilent {
		return false, err
	}

	waiting, cancel := context.WithTimeout(ctx, witnessWait)
	defer cancel()
	var group sync.WaitGroup
	for _, witness := range sample {
		group.Go(func() { v.hear(waiting, witness, since) })
	}
	group.Wait()
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	var heard tally
	for _, witness := range sample {
		if last, known := v.seen.of(witness.HostID, since); known {
			heard.add(last)
		}
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if !heard.mostlySilent() {
		v.cleared = since
		return false, nil
	}
	v.faultAt = time.Now()
	v.options.Log.Warn().Int("silent", heard.silent).Int("answered", heard.answered).
		Msg("most hosts that were answering are silent; taking the fault to be ours")
	return true, nil
}

// hear waits for a witness's run if one is under way, and otherwise knocks, in the host's turn.
func (v *vantage) hear(ctx context.Context, witness store.Slot, since time.Time) {
	o := v.options
	for {
		if _, known := v.seen.of(witness.HostID, since); known {
			return
		}
		now := o.Now()
		turn, err := o.Store.TakeTurn(ctx, witness.EndpointID, now, now.Add(lease))
		if busy, ok := errors.AsType[*store.HostBusyError](err); ok && !busy.Rest.Backoff.After(now) && pause(ctx, 200*time.Millisecond) {
			continue
		}
		if err == nil {
			v.knock(ctx, turn)
		}
		return
	}
}

func (v *vantage) knock(ctx context.Context, turn store.Turn) {
	o := v.options
	began := time.Now()
	brief, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	// It may have opted out since it was sampled.
	if turn.Endpoint.Watched {
		if _, answered := o.Prober.Knock(brief, turn.Endpoint); ctx.Err() == nil {
			v.seen.add(turn.Endpoint.HostID, answered, began)
		}
	}
	_ = o.Store.EndTurn(context.WithoutCancel(ctx), turn, store.Rest{Until: o.Now().Add(o.HostGap)}, time.Time{}) // else the lease runs out
}
