package quota

import (
	"context"
	"fmt"
	"sync"
)

const (
	// smallEnough is what a connection may hold without asking.
	smallEnough = 64 << 10
	// What is over hugeFrom is counted apart, so that two slow bundles cannot crowd out every long page.
	hugeFrom = 1 << 20
	// roomInAll is the size of each of those two parts of a Room, of which one caller has a share.
	roomInAll, roomPerCaller = 32 << 20, 8 << 20
)

// Room bounds the memory that clients can keep in use by sending or reading slowly.
type Room struct {
	// What names what is held, for a refusal.
	What string

	large, huge part
}

type part struct {
	mu    sync.Mutex
	inAll int
	held  map[string]int
}

// Hold counts bytes against the context's caller until release is called, or gives a BusyError.
// Anything is let in while there is room left, so that what is larger than the room can be served too.
func (r *Room) Hold(ctx context.Context, bytes int) (release func(), err error) {
	if bytes <= smallEnough {
		return func() {}, nil
	}
	if bytes > hugeFrom {
		return r.huge.hold(Caller(ctx), bytes, r.What)
	}
	return r.large.hold(Caller(ctx), bytes, r.What)
}

func (p *part) hold(caller string, bytes int, what string) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.held[caller] >= roomPerCaller:
		return nil, BusyError(fmt.Sprintf("your address already has %d MiB of %s under way", roomPerCaller>>20, what))
	case p.inAll >= roomInAll:
		return nil, BusyError(fmt.Sprintf("it already has %d MiB of %s under way", roomInAll>>20, what))
	case p.held == nil:
		p.held = map[string]int{}
	}
	p.inAll += bytes
	p.held[caller] += bytes
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inAll -= bytes
		if p.held[caller] -= bytes; p.held[caller] == 0 {
			delete(p.held, caller)
		}
	}, nil
}
