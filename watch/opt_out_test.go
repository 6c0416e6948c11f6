package watch

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

func (r *rig) choose(id int64, choices store.Choices) {
	c := store.Claim{EndpointID: id, Token: r.endpoint(id).URL, Status: store.ClaimPending, StatusAt: r.Now()}
	r.check(r.Store.Claims.Request(r.Context(), c, []byte(c.Token), 1))
	r.check(r.Store.Claims.Prove(r.Context(), c, "dns", r.Now()))
	c.Status = store.ClaimActive
	r.check(r.Store.Claims.Choose(r.Context(), c, choices, r.Now()))
}

func TestACataloguesEndpointThatOptedOutIsNotContactedUntilItIsTracked(t *testing.T) {
	r, ctx, server := newRig(t, probe.Budget{}), t.Context(), testbed.NewServer(t)
	listing := store.Listing{Ref: "org.example/tides", Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active}
	r.check(r.Store.Listings.Put(ctx, r.Now(), store.ListingUpdate{Listing: listing, URLs: []string{server.URL}}))
	r.choose(1, store.Choices{OptedOut: new(true)})

	r.expect("all", r.runAll(), nil)
	r.expect("asked for by name", r.run(r.slot(1)), map[string]int{notStored: 1})
	if err := r.results[0].Err; !errors.Is(err, errNotWatched) || !strings.Contains(err.Error(), "opted out") {
		t.Error(err)
	}
	r.check(newVantage(&r.Options, new(leases), nil).contactOne(ctx, r.slot(1), func(int64) bool { return false }, func(context.Context, store.Endpoint) *record.Run {
		t.Error("it was used as a control host")
		return nil
	}))

	_, err := track.Track(ctx, r.Store, track.Request{URL: server.URL}, r.Now())
	r.check(err)
	r.expect("tracked", r.runAll(), map[string]int{qualified: 1})
}

func TestAMaintainerCannotSwitchOffTheOperatorsWatch(t *testing.T) {
	r := newRig(t, endless)
	server := r.servers(1)[0]
	r.runAll()
	_, err := record.Approve(t.Context(), r.Ledger, r.endpoint(1), record.Operator, r.Now())
	r.check(err)
	r.choose(1, store.Choices{OptedOut: new(true), Interval: new(7 * day)})
	server.SetTools("[]")

	r.expect("outcomes", r.runAll(), map[string]int{qualified: 1})
	if events := r.events(); events[store.EventBaselineFailed] != 1 {
		t.Errorf("events: %v", events)
	}
	if wait := time.Until(r.endpoint(1).DueAt); wait > store.DefaultInterval*3/2 {
		t.Errorf("the next run is in %v", wait)
	}
	address := testbed.Must(url.Parse(r.endpoint(1).URL))
	if !testbed.Must(r.Store.Endpoints.HostOptOuts(t.Context(), address.Hostname())).Forbids(address) {
		t.Error("the opt-out does not bind request_check")
	}
}
