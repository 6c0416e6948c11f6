package site

import (
	"context"
	"net/http"
	"runtime"
	"sync"
	"time"
)

// turns bounds how many answers are built from the archive at once. One can cost hundreds of
// milliseconds and none counts against the rate limit, so a flood would otherwise starve /mcp.
type turns struct {
	taken chan struct{}
	// patience is how long a request waits for its turn.
	patience time.Duration
}

// newTurns leaves at least half of the store's connections, and of several cores, to other work.
func newTurns() turns {
	return turns{taken: make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), 6)), patience: 5 * time.Second}
}

// take returns nil if no turn came. Otherwise it returns what ends the turn, which may be called again.
func (t turns) take(ctx context.Context) (end func()) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	select {
	case t.taken <- struct{}{}:
		return sync.OnceFunc(func() { <-t.taken })
	case <-ctx.Done():
		return nil
	}
}

// inTurn is for a handler that waits for nobody, and has its whole answer before it writes.
func (s *Site) inTurn(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		end := s.turns.take(r.Context())
		if end == nil {
			w.Header().Set("Retry-After", "10")
			s.fail(w, r, problem{http.StatusServiceUnavailable, "Lookout is busy", "Too many pages are being asked for at once. Try again in a few seconds."})
			return
		}
		defer end()
		next(turnWriter{w, end}, r)
	})
}

// turnWriter ends a turn before the body is sent, so that a client that reads slowly holds none.
type turnWriter struct {
	http.ResponseWriter
	end func()
}

func (w turnWriter) Write(body []byte) (int, error) {
	w.end()
	return w.ResponseWriter.Write(body)
}
