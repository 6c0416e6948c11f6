package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/phrase"
	"github.com/mcplookout/lookout/internal/store"
)

const (
	// patience is the longest back-off that RunNow sits out.
	patience = 10 * time.Second
	// turnPoll is how often RunNow asks for a host that another process has.
	turnPoll = 50 * time.Millisecond
)

// ErrNotWatched is the result for an endpoint that is untracked, or has opted out.
var ErrNotWatched = errors.New("it is not being watched")

// RunNow probes endpoints at once, due or not, as politely as Serve does, and puts the runs in the
// log. Every endpoint gets a Result, unless the context ends first.
func RunNow(ctx context.Context, options Options, slots []store.Slot) error {
	r, stopRunner, err := startRunner(ctx, options)
	if err != nil {
		return err
	}
	defer stopRunner()

	line := newHostLine(slots)
	var runs sync.WaitGroup
	for host := line.next(ctx); host != nil && r.slots.await(ctx); host = line.next(ctx) {
		runs.Go(func() { line.putBack(host, r.runNext(ctx, host)) })
	}
	runs.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	(&logFeeder{Options: &r.Options}).flush(last)
	return ctx.Err()
}

// runNext uses up one reserved slot on a host's next endpoint, and returns how long the host rests.
func (r *runner) runNext(ctx context.Context, host *hostWork) time.Duration {
	id, now := host.endpoints[0], r.Now()
	turn, err := r.Store.TakeTurn(ctx, id, now, now.Add(lease))
	if err == nil && turn.Endpoint.Watched {
		host.endpoints = host.endpoints[1:]
		r.run(ctx, turn)
		return r.HostGap
	}
	defer r.slots.release(1)
	if busy, ok := errors.AsType[*store.HostBusyError](err); ok {
		if busy.Rest.Backoff.Sub(now) <= patience {
			return turnPoll
		}
		err = fmt.Errorf("its host asked not to be contacted before %s", busy.Rest.Backoff.Format(time.RFC3339))
	} else if err == nil {
		err = fmt.Errorf("%w; 'lookout track' its URL to watch it again", ErrNotWatched)
		if turn.Endpoint.OptedOut {
			err = fmt.Errorf("%w: its maintainer opted out of all contact on %s", ErrNotWatched, phrase.Moment(turn.Endpoint.OptedOutAt))
		}
		err = errors.Join(err, r.Store.EndTurn(ctx, turn, store.Rest{Until: now}, time.Time{}))
	}
	host.endpoints = host.endpoints[1:]
	e, lookupErr := r.Store.Endpoint(ctx, id)
	r.Report(Result{Endpoint: e, Err: errors.Join(err, lookupErr)})
	return 0
}

// hostWork is the endpoints of one host that are still to run.
type hostWork struct{ endpoints []int64 }

// hostLine gives out hosts in turn. A host is out of the line while it runs or rests.
type hostLine struct {
	ready chan *hostWork

	mu   sync.Mutex
	left int
}

func newHostLine(slots []store.Slot) *hostLine {
	line := &hostLine{ready: make(chan *hostWork, len(slots))}
	hosts := map[int64]*hostWork{}
	for _, slot := range slots {
		if hosts[slot.HostID] == nil {
			hosts[slot.HostID] = new(hostWork)
			line.ready <- hosts[slot.HostID]
		}
		hosts[slot.HostID].endpoints = append(hosts[slot.HostID].endpoints, slot.EndpointID)
	}
	if line.left = len(hosts); line.left == 0 {
		close(line.ready)
	}
	return line
}

// next returns nil when every host is done, or the context has ended.
func (l *hostLine) next(ctx context.Context) *hostWork {
	select {
	case host := <-l.ready:
		return host
	case <-ctx.Done():
		return nil
	}
}

func (l *hostLine) putBack(host *hostWork, after time.Duration) {
	if len(host.endpoints) > 0 {
		time.AfterFunc(after, func() { l.ready <- host })
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.left--; l.left == 0 {
		close(l.ready)
	}
}
