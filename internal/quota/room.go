package quota

import (
	"context"
	"fmt"
	"sync"
)

const (
	// smallEnough is what a connection may hold without asking.
	smallEnough = 64 << 10
	// roomInAll is a Room's size, of which one caller has a share.
	roomInAll, roomPerCaller = 32 << 20, 8 << 20
)

// Room bounds the memory that clients can keep in use by sending or reading slowly.
type Room struct {
	// What names what is held, for a refusal.
	What string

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
	caller := Caller(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.held[caller] >= roomPerCaller:
		return nil, BusyError(fmt.Sprintf("your address already has %d MiB of %s under way", roomPerCaller>>20, r.What))
	case r.inAll >= roomInAll:
		return nil, BusyError(fmt.Sprintf("it already has %d MiB of %s under way", roomInAll>>20, r.What))
	case r.held == nil:
		r.held = map[string]int{}
	}
	r.inAll += bytes
	r.held[caller] += bytes
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.inAll -= bytes
		if r.held[caller] -= bytes; r.held[caller] == 0 {
			delete(r.held, caller)
		}
	}, nil
}
