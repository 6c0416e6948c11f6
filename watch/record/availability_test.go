package record

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

func TestAnApprovedServerCannotHideItsList(t *testing.T) {
	for name, list := range map[string]string{
		"a repeating cursor": `{"tools":` + rewritten() + `,"nextCursor":"again"}`,
		"5,001 tools":        `{"tools":[` + strings.Repeat(`{"name":"a"},`, 5000) + `{"name":"a"}]}`,
		"4.2 MB of _meta":    `{"tools":` + rewritten() + `,"_meta":{"a":"` + strings.Repeat("a", 4_200_000) + `"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatch(t)
			w.run()
			w.approveLatest()
			w.server.Intercept(func(reply http.ResponseWriter, r testbed.Request) bool {
				if r.Method == "tools/list" {
					testbed.WriteJSON(reply, http.StatusOK, r.Result(list))
				}
				return r.Method == "tools/list"
			})
			if event := w.run(store.EventAvailabilityChanged).Events[0]; event.Detail.Availability != availability.ListUnreadable || event.NoAlert {
				t.Errorf("got %+v", event)
			}
		})
	}
}

func TestAnX402HostsAvailability(t *testing.T) {
	w, seller := watchSeller(t, "/weather")
	w.run()
	for _, step := range []struct {
		status int
		want   availability.State
	}{
		{http.StatusOK, availability.NotServing}, {http.StatusForbidden, availability.Blocked}, {http.StatusUnauthorized, availability.NeedsLogin},
		{http.StatusNotFound, availability.NotServing}, {http.StatusPaymentRequired, availability.Serving},
	} {
		seller.Sell("/weather", testbed.Offer{Status: step.status})
		if got := w.run(store.EventAvailabilityChanged).State.Availability; got != step.want {
			t.Errorf("HTTP %d is %s, want %s", step.status, got, step.want)
		}
	}
}
