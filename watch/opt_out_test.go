package watch

import (
	"errors"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

func TestAnEndpointThatOptedOutGetsNoRunAndNoPing(t *testing.T) {
	r, ctx := newRig(t, probe.Budget{}), t.Context()
	server, seller := r.servers(1)[0], testbed.NewSeller(t)
	paid := track.Request{URL: seller.Sell("/weather", testbed.Offer{}), X402: true}
	_, err := track.Track(ctx, r.Store, paid, r.Now())
	r.check(err)
	slots, err := r.Store.Schedule.Watched(ctx)
	r.check(err)
	r.expect("before", r.run(slots...), map[string]int{qualified: 2})
	for _, slot := range slots {
		c := store.Claim{EndpointID: slot.EndpointID, Token: r.endpoint(slot.EndpointID).URL, Status: store.ClaimPending, StatusAt: r.Now()}
		r.check(r.Store.Claims.Request(ctx, c, []byte(c.Token), 1))
		r.check(r.Store.Claims.Prove(ctx, c, "dns", r.Now()))
		c.Status = store.ClaimActive
		r.check(r.Store.Claims.Choose(ctx, c, store.Choices{OptedOut: new(true)}, r.Now()))
	}
	requests := server.RequestCount() + len(seller.Requests())

	tracked, err := track.Track(ctx, r.Store, paid, r.Now())
	if r.check(err); !tracked.OptedOut || len(r.runAll()) != 0 {
		t.Errorf("tracked again: %+v, %v", tracked, r.outcomes())
	}
	r.expect("asked for by name", r.run(slots...), map[string]int{notStored: 2})
	if err := r.results[0].Err; !errors.Is(err, errNotWatched) || !strings.Contains(err.Error(), "opted out") {
		t.Error(err)
	}
	for _, sampledBefore := range slots {
		r.check(newVantage(&r.Options, nil).hear(ctx, sampledBefore, func(int64) bool { return false }))
	}
	if more := server.RequestCount() + len(seller.Requests()) - requests; more != 0 {
		t.Errorf("%d requests after the opt-out", more)
	}
}
