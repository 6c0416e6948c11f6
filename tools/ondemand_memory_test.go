package tools

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestOldRunsAreForgotten(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	for i, want := range []int{1, 2, 2} {
		r.want("observed", 1, r.server.URL+"?n="+strconv.Itoa(i))
		if got := r.observer.recent.Len(); got != want {
			t.Errorf("after run %d, %d are remembered", i, got)
		}
		r.Pass(repeatWithin * 2 / 3)
	}
}

func TestARunThatFindsNoMemoryIsBusyAndJudgesNothing(t *testing.T) {
	r := newRig(t, ObserverOptions{})
	// Each comma is charged as a value, so this list is of a size that only one run at a time may have.
	r.server.SetTools(`[{"name":"t","inputSchema":{"type":"object"},"description":"` + strings.Repeat(",", 500_000) + `"}]`)
	other, release := limit.Open(t.Context())
	defer release()
	testbed.Must(limit.Fit(other, func(ctx context.Context) (bool, error) { return true, limit.ChargeValues(ctx, 1_000_000) }))

	// The deadline stands for runTimeout.
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	run := &sharedRun{done: make(chan struct{})}
	r.observer.run(ctx, testbed.Must(url.Parse(r.server.URL)), store.HostOptOuts{}, run)
	if got := run.observation; run.err != nil || got.Reason != "busy" || got.RetryAfterSeconds != 60 || got.Facts != nil || !strings.Contains(got.Message, "says nothing about the server") {
		t.Fatalf("got %+v, %v", got, run.err)
	}

	release()
	r.Pass(time.Minute)
	if seen := r.want("observed", 1, r.server.URL); *seen.ToolCount != 1 {
		t.Errorf("with memory free: %+v", seen)
	}
}
