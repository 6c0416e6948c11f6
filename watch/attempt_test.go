package watch

import (
	"context"
	"errors"
	"net/http/httptrace"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestARunThatStartsAfreshForgetsWhatItShowedOfOurNetwork(t *testing.T) {
	t.Parallel()
	const values = 1 << 20 // only one run at a time may hold so many
	other, leave := limit.Open(t.Context())
	testbed.Must(limit.Fit(other, func(ctx context.Context) (bool, error) { return true, limit.ChargeValues(ctx, values) }))

	ctx, release := limit.Open(t.Context())
	defer release()
	var dropped time.Time
	tried := new(attempt)
	testbed.Must(limit.Fit(tried.watch(ctx), func(ctx context.Context) (bool, error) {
		if dropped.IsZero() {
			httptrace.ContextClientTrace(ctx).ConnectDone("tcp", "", nil)
			dropped = time.Now()
			defer leave()
		}
		return true, limit.ChargeValues(ctx, values)
	}))
	if tried.reached.Load() || !tried.began.After(dropped) {
		t.Errorf("reached: %v; began %v after it was dropped", tried.reached.Load(), tried.began.Sub(dropped))
	}
}

func TestAControlHostThatTheArchiveWasTooSlowToAskIsAnError(t *testing.T) {
	r := newRig(t, endless)
	r.servers(1)
	late, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	control := store.Slot{EndpointID: 1, HostID: r.endpoint(1).HostID}
	err := newVantage(&r.Options, new(pulse)).hear(late, control, func(int64) bool { return false })
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
