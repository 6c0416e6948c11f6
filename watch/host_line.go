package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/store"
)

// hostWork is the endpoints of one host that are still to run.
type hostWork struct {
	endpoints []int64
	// waited is how long the next one has been kept waiting.
	waited    time.Duration
	mentioned bool
}

// hostLine gives out hosts in turn. A host is out of the line while it runs or cools down.
type hostLine struct {
	ready chan *hostWork
	// left counts the hosts that are not done.
	left atomic.Int64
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
	if line.left.Store(int64(len(hosts))); len(hosts) == 0 {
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
	} else if l.left.Add(-1) == 0 {
		close(l.ready)
	}
}
