package record

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// intercept answers a request and reports true, or leaves it to the server.
type intercept = func(http.ResponseWriter, testbed.Request) bool

// gatewayPage is what a gateway answers in a server's place. For 0 it drops the connection.
func gatewayPage(w http.ResponseWriter, status int) {
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, "<html>Back soon</html>")
}

// alsoModern adds 2026-07-28, with other tools, to an older server.
func alsoModern(t *testing.T) intercept {
	modern := testbed.NewServer(t)
	modern.SetMode(testbed.Modern)
	modern.SetTools(rewritten())
	return func(w http.ResponseWriter, r testbed.Request) bool {
		is := r.HTTP.Header.Get("Mcp-Method") != ""
		if is {
			modern.Serve(w, r)
		}
		return is
	}
}

func gates(method string) func(*testing.T) intercept {
	return func(*testing.T) intercept {
		return func(w http.ResponseWriter, r testbed.Request) bool {
			if r.Method == method {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return r.Method == method
		}
	}
}

// Whichever request a gateway spoils, history says at most that the availability changed.
func TestOnePassingFaultIsNoChange(t *testing.T) {
	for name, kind := range map[string]func(*testing.T) intercept{
		"older": gates("no method"), "both revisions": alsoModern, "discover gated": gates("server/discover"), "call gated": gates("tools/call"),
	} {
		t.Run(name, func(t *testing.T) {
			w, usual := newWatch(t), kind(t)
			var status, untilFault atomic.Int64
			w.server.Intercept(func(reply http.ResponseWriter, r testbed.Request) bool {
				if untilFault.Add(-1) != 0 {
					return usual(reply, r)
				}
				gatewayPage(reply, int(status.Load()))
				return true
			})
			w.run()
			_, err := Approve(t.Context(), w.log, w.endpoint(), Operator, w.now)
			w.check(err)
			for _, code := range []int64{0, 200, 403, 404, 408, 421, 499, 500, 502} {
				for request := range int64(6) { // the first is a run without a fault
					status.Store(code)
					untilFault.Store(request)
					rec := w.commit()
					for _, event := range rec.Events {
						if event.Detail.Availability == "" || event.Kind == store.EventAuthChanged {
							t.Errorf("%d for request %d: %s", code, request, event.Kind)
						}
					}
					if w.state(check.SurfaceUnchanged) == check.Failed {
						t.Errorf("%d for request %d fails the baseline", code, request)
					}
				}
			}
		})
	}
}

func TestAFallBackIsNoChangeOfRevision(t *testing.T) {
	for name, faults := range map[string][]int{
		"discover, twice": {502, -1, -1, -1, -1, 502}, "408, twice": {408, -1, -1, -1, -1, 408}, "two kinds": {502, -1, -1, -1, -1, 404},
		"the list, twice": {-1, 502, -1, -1, -1, -1, -1, 502}, "then throttled": {404, -1, -1, 429},
	} {
		for _, earlierRuns := range []int{0, 1} {
			t.Run(fmt.Sprint(name, earlierRuns), func(t *testing.T) {
				w, modern := newWatch(t), alsoModern(t)
				w.server.SetTools(rewritten())
				var requests atomic.Int64
				requests.Store(100)
				w.server.Intercept(func(reply http.ResponseWriter, r testbed.Request) bool {
					if n := int(requests.Add(1)) - 1; n < len(faults) && faults[n] >= 0 {
						gatewayPage(reply, faults[n])
						return true
					}
					return modern(reply, r)
				})
				for range earlierRuns {
					w.run()
				}
				requests.Store(0)
				if revision := w.commit().Summary.Facts.ProtocolRevision; revision != "2025-11-25" {
					t.Errorf("it did not fall back: %s", revision)
				}
				requests.Store(100)
				if revision := w.commit().State.Revision; revision != "2026-07-28" {
					t.Errorf("it stays at %s", revision)
				}
				for _, event := range testbed.Must(w.log.Archive.Events.Page(t.Context(), store.EventPage{Limit: 9})) {
					if event.Kind != store.EventAvailabilityChanged {
						t.Errorf("the history has %s", event.Kind)
					}
				}
			})
		}
	}
}

func TestAManifestIsLostOnlyAtTheSecondRun(t *testing.T) {
	for name, loss := range map[string]struct {
		text  string
		state x402.ManifestState
	}{"absent": {"", x402.ManifestAbsent}, "a gateway's JSON": {`{"message":"Forbidden"}`, x402.ManifestMalformed}} {
		t.Run(name, func(t *testing.T) {
			w, seller := watchSeller(t, "")
			const sound = `{"resources":["/weather"]}`
			var got []string
			for _, text := range []string{sound, loss.text, sound, loss.text, loss.text} {
				seller.SetManifest(text)
				state := w.run().HostSummary.Manifest
				counts, err := w.log.Archive.Resources.Count(t.Context(), 1)
				w.check(err)
				got = append(got, fmt.Sprint(state, counts.Valid))
			}
			if want := strings.Repeat("well_formed1 ", 4) + string(loss.state) + "0"; strings.Join(got, " ") != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
