package watch

import (
	"context"
	"sync"
	"time"

	"github.com/mcplookout/lookout/store"
)

// faultLife is how long a fault that was found is taken to last.
const faultLife = 10 * time.Second

// vantage tells our outage from a server's. Before a silent run is committed, it finds out how a
// sample of the hosts that were answering is doing: from their own runs, or else by a ping.
type vantage struct {
	options    *Options
	pulse      *pulse
	seen       *hostResults
	hasNetwork func() bool
	// asking lets one run ask at a time, on behalf of all that wait.
	asking chan struct{}

	mu sync.Mutex
	// wanted is the latest start of a run that has asked, and cleared the latest that was found not ours.
	wanted, cleared time.Time
	faultAt         time.Time
}

func newVantage(options *Options, pulse *pulse) *vantage {
	return &vantage{options: options, pulse: pulse, seen: newHostResults(), hasNetwork: hasNetwork, asking: make(chan struct{}, 1)}
}

func (v *vantage) saw(e store.Endpoint, run store.RunHead, began time.Time) {
	if run.Outcome.Answered() || e.State.Outcome.Answered() && (run.Outcome == store.Silent || run.VantageFault) {
		v.seen.add(e, run.Outcome.Answered(), began)
	}
}

// atFault reports whether the silence of a run is ours.
func (v *vantage) atFault(ctx context.Context, e store.Endpoint, tried *attempt) (bool, error) {
	ours, err := v.mostAreSilent(ctx, e, tried.began)
	if ours || err != nil || tried.reached.Load() || !isRemote(e) {
		return ours, err
	}
	return v.cutOff(ctx, e, tried.began)
}

// mostAreSilent reports whether, when a run began, most hosts that had been answering were silent.
func (v *vantage) mostAreSilent(ctx context.Context, e store.Endpoint, began time.Time) (bool, error) {
	if !e.State.Outcome.Answered() && v.seen.answeredLately() {
		// No event hangs on this run, so it is not worth pinging others.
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
	sample, err := v.options.Store.Schedule.ControlHosts(ctx, controlHosts)
	if err != nil || len(sample) < leastSilent {
		return false, err
	}

	heard, err := v.poll(ctx, sample, since)
	if err != nil {
		return false, err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if !heard.mostlySilent() {
		if heard.answered > 0 {
			v.cleared = since
		}
		return false, nil
	}
	v.faultAt = time.Now()
	v.options.Log.Warn().Int("silent", heard.silent).Int("answered", heard.answered).
		Msg("most hosts that were answering are silent; taking the fault to be ours")
	return true, nil
}
