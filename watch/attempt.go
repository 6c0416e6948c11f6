package watch

import (
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
)

// attempt is what a run shows of our network, beside its observation.
type attempt struct {
	began time.Time
	// reached is set once the host has accepted or refused a connection, so that packets got through.
	reached atomic.Bool
}

func (a *attempt) begin() {
	a.began = time.Now()
	a.reached.Store(false)
}

func (a *attempt) watch(ctx context.Context) context.Context {
	const refusedOnWindows = syscall.Errno(10061)
	a.begin()
	// What a dropped start showed of our network may no longer hold.
	limit.OnRestart(ctx, a.begin)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectDone: func(_, _ string, err error) {
		if err == nil || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows) {
			a.reached.Store(true)
		}
	}})
}
