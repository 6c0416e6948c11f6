package quota

import (
	"context"
	"slices"
	"sync"
	"time"
)

// lane admits so many at once. Callers who wait are admitted in rotation, so one with a thousand
// requests waiting delays another's by one.
type lane struct {
	// what names the work, for a refusal.
	what  string
	width int

	mu     sync.Mutex
	inside int
	// rota lists the callers who wait, the next first, and waiting holds the requests of each.
	rota    []string
	waiting map[string][]chan struct{}
}

// enter waits for a place until patience or the context ends. After nil, the caller must leave.
func (l *lane) enter(ctx context.Context) error {
	caller := Caller(ctx)
	admitted := l.join(caller)
	if admitted == nil {
		return nil
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case <-admitted:
		return nil
	case <-timer.C:
	case <-ctx.Done():
	}
	if !l.withdraw(caller, admitted) {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return l.busy()
}

// join returns nil if there was a place.
func (l *lane) join(caller string) (admitted chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inside < l.width {
		l.inside++
		return nil
	}
	if l.waiting == nil {
		l.waiting = map[string][]chan struct{}{}
	}
	if len(l.waiting[caller]) == 0 {
		l.rota = append(l.rota, caller)
	}
	admitted = make(chan struct{})
	l.waiting[caller] = append(l.waiting[caller], admitted)
	return admitted
}

// withdraw reports false for a request that has been admitted meanwhile.
func (l *lane) withdraw(caller string, admitted chan struct{}) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.Index(l.waiting[caller], admitted)
	if at < 0 {
		return false
	}
	if l.waiting[caller] = slices.Delete(l.waiting[caller], at, at+1); len(l.waiting[caller]) == 0 {
		delete(l.waiting, caller)
		l.rota = slices.DeleteFunc(l.rota, func(other string) bool { return other == caller })
	}
	return true
}

func (l *lane) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.rota) == 0 {
		l.inside--
		return
	}
	caller := l.rota[0]
	requests := l.waiting[caller]
	close(requests[0])
	if l.rota = l.rota[1:]; len(requests) == 1 {
		delete(l.waiting, caller)
		return
	}
	l.rota, l.waiting[caller] = append(l.rota, caller), requests[1:]
}
