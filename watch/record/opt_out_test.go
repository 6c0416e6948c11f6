package record

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

func (w *watch) optOut(url string) {
	ctx, archive := w.Context(), w.log.Archive
	_, err := track.Track(ctx, archive, track.Request{URL: url, NotSecret: true}, w.now)
	w.check(err)
	c := store.Claim{EndpointID: 2, Token: "token", Status: store.ClaimPending, StatusAt: w.now}
	w.check(archive.Claims.Request(ctx, c, []byte(c.Token), 1))
	w.check(archive.Claims.Prove(ctx, c, "dns", w.now))
	c.Status = store.ClaimActive
	w.check(archive.Claims.Choose(ctx, c, store.Choices{OptedOut: new(true)}, w.now))
}

func TestNoCataloguesRunIsLedToAnEndpointThatOptedOut(t *testing.T) {
	w := newWatch(t)
	w.optOut(w.server.Origin + "/private")
	_, err := track.Track(w.Context(), w.log.Archive, track.Request{URL: w.server.Origin + "/paid", X402: true}, w.now)
	w.check(err)
	for _, location := range []string{"/private", "/Private/?a=b", "//" + strings.TrimPrefix(w.server.Origin, "http://") + "/x/../%70rivate"} {
		w.server.Intercept(func(rw http.ResponseWriter, r testbed.Request) bool {
			if strings.Contains(strings.ToLower(r.HTTP.URL.Path), "private") {
				t.Errorf("%s was asked for", r.HTTP.URL)
			}
			rw.Header().Set("Location", location)
			rw.WriteHeader(http.StatusTemporaryRedirect)
			return true
		})
		for _, id := range []int64{1, 3} {
			e, err := w.log.Archive.Endpoints.ByID(w.Context(), id)
			w.check(err)
			e.Trusted = false
			rec, err := New(Options{Ledger: w.log, Now: w.clock, Probe: probe.Options{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}}).Run(w.Context(), e)
			if w.check(err); rec.Run.Outcome != store.Uncounted || len(rec.Events) > 0 {
				t.Errorf("a redirect of %s to %s gave the outcome %q and %v", e.URL, location, rec.Run.Outcome, rec.Events)
			}
		}
	}
}

func TestOneTenantsOptOutLeavesAnotherWatched(t *testing.T) {
	w := newWatch(t)
	w.optOut(w.server.URL + "?tenant=a")
	if rec := w.run(); rec.Run.Outcome != store.Qualified {
		t.Errorf("got %q", rec.Run.Outcome)
	}
}

func TestARedirectToAPathThatOptedOutDoesNotEndTheOperatorsWatch(t *testing.T) {
	w := newWatch(t)
	w.optOut(w.server.Origin + "/private")
	w.server.Intercept(func(rw http.ResponseWriter, r testbed.Request) bool {
		moved := r.HTTP.URL.Path == "/mcp"
		if moved {
			http.Redirect(rw, r.HTTP, "/private", http.StatusTemporaryRedirect)
		}
		return moved
	})
	if rec := w.run(); rec.Run.Availability != availability.Serving {
		t.Errorf("got %q", rec.Run.Availability)
	}
}
