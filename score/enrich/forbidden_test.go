package enrich

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAnOrganisationsAllowListHoldsUpNoOther(t *testing.T) {
	w := newWorld(t, nil)
	for n := range 2 * mostFailures {
		w.list(fmt.Sprint("io.github.acme/r", n), fmt.Sprint("acme/r", n))
	}
	w.list("io.github.zeta/open", "zeta/open")
	w.hub.Fail(func(reply http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/repos/acme/") {
			testbed.WriteJSON(reply, http.StatusForbidden, `{"message":"The acme organization has an IP allow list enabled."}`)
		} else {
			testbed.WriteJSON(reply, http.StatusOK, `{"id":1,"full_name":"zeta/open","pushed_at":"2026-02-01T00:00:00Z"}`)
		}
	})
	if progress := w.round()[0]; progress.Waiting != 0 || progress.Failed != 2*mostFailures {
		t.Errorf("%+v", progress)
	}
	w.wantLiveness("io.github.zeta/open", "alive")
	w.wantLiveness("io.github.acme/r0", "status 403")
}
