package unpaid

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/probe/internal/diagnose"
	"github.com/mcplookout/lookout/probe/observation"
)

// trace follows one request. The transport reports from its own goroutines, even after the request has ended.
type trace struct {
	config   *tls.Config
	head     *limit.Head
	mu       sync.Mutex
	progress progress
}

// progress is how far a request got.
type progress struct {
	tls         *observation.TLS
	tlsFailure  observation.Failure
	connectedAt time.Time
}

func (t *trace) attach(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		TLSHandshakeDone: func(state tls.ConnectionState, err error) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.progress.tls, t.progress.tlsFailure = diagnose.Handshake(state, err, t.config)
		},
		GotConn: func(httptrace.GotConnInfo) {
			t.head.Begin() // the certificates do not count towards the reply's head
			t.mu.Lock()
			defer t.mu.Unlock()
			t.progress.connectedAt = time.Now()
		},
	})
}

func (t *trace) sofar() progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress
}

func (p progress) failure(err error) observation.Failure {
	switch {
	case p.tlsFailure != "":
		return p.tlsFailure
	case p.connectedAt.IsZero():
		return diagnose.Dial(err)
	}
	return transferFailure(err)
}

func transferFailure(err error) observation.Failure {
	// The transport has no error values for the last two.
	switch text := err.Error(); {
	case errors.Is(err, context.DeadlineExceeded):
		return observation.Timeout
	case strings.Contains(text, "headers exceeded"):
		return observation.TooLarge
	case strings.Contains(text, "malformed HTTP"):
		return observation.NotHTTP
	}
	return observation.ConnectionLost
}
