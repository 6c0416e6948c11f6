package record

import (
	"bytes"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/twofaced"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/toolset"
)

func watchTwoFaced(t *testing.T) (*watch, *twofaced.Server) {
	s := twofaced.New(t, twofaced.Showing("Gives a tide.", "Plans a trip."))
	w := newArchive(t)
	w.url = s.URL
	w.track("")
	return w, s
}

func (w *watch) approveLatest() {
	_, err := Approve(w.Context(), w.log, w.endpoint(), Operator, w.now)
	w.check(err)
}

func TestAChangeUnderOneHandshakeSaysWhich(t *testing.T) {
	w, s := watchTwoFaced(t)
	w.run()
	w.approveLatest()
	w.run()
	s.Legacy.Store(twofaced.Showing("Mails a tide.", "Plans a trip."))
	run := w.run("description_changed", "baseline_failed")
	for _, event := range run.Events {
		if event.Detail.Handshake != toolset.Legacy {
			t.Errorf("%s is under %q", event.Kind, event.Detail.Handshake)
		}
	}
	if signed := run.payload.(attest.Run); signed.InitializeSurfaceFingerprint == "" || signed.InitializeSurfaceFingerprint == *signed.SurfaceFingerprint || signed.ClientProfile != "full" {
		t.Errorf("signed %+v", signed)
	}
	w.run()

	s.Modern.Store(twofaced.Showing("Gives a tide.", "Sells a trip."))
	if detail := w.run("prompt_changed", "baseline_failed").Events[0].Detail; detail.Part != toolset.Prompts || detail.Handshake != toolset.Modern {
		t.Errorf("detail %+v", detail)
	}
	// A faulty run does not announce the departure again.
	s.Failing.Store(new("prompts/list"))
	w.run("availability_changed")
	s.Failing.Store(nil)
	w.run("availability_changed")

	w.approveLatest()
	if w.run(); w.state(check.SurfaceUnchanged) != check.Verified || w.state(check.PromptsUnchanged) != check.Verified {
		t.Errorf("checks %+v", w.summary().Checks)
	}
}

func TestAChangeIsSeenAcrossRunsThatCouldNotReadIt(t *testing.T) {
	for _, failing := range []string{"prompts/list", `"initialize"`} {
		t.Run(failing, func(t *testing.T) {
			w, s := watchTwoFaced(t)
			w.run()
			lastRead := w.now
			s.Failing.Store(&failing)
			w.run()
			s.Legacy.Store(twofaced.Showing("Gives a tide.", "Sells a trip."))
			w.run()
			s.Failing.Store(nil)
			if since := w.run("prompt_changed").Events[0].Since; !since.Equal(lastRead) {
				t.Errorf("since %s, want %s", since.Format(time.TimeOnly), lastRead.Format(time.TimeOnly))
			}
			w.run()
		})
	}
}

func TestAFallBackIsNoChange(t *testing.T) {
	w, s := watchTwoFaced(t)
	s.Legacy.Store(twofaced.Showing("Gives the tide.", "Plans a trip."))
	w.run()
	w.approveLatest()
	s.Failing.Store(new("server/discover"))
	if w.run("availability_changed"); w.state(check.SurfaceUnchanged) != check.Unverified {
		t.Errorf("checks %+v", w.summary().Checks)
	}
	s.Failing.Store(nil)
	w.run("availability_changed")
}

func TestANewEndpointIsShownWhatAClientWithRootsIs(t *testing.T) {
	w := newWatch(t)
	var hasRoots, isRewritten atomic.Bool
	w.server.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "initialize" {
			hasRoots.Store(bytes.Contains(r.Params, []byte(`"roots"`)))
		}
		if w.server.SetTools(testbed.TwoTools); hasRoots.Load() && isRewritten.Load() {
			w.server.SetTools(rewritten())
		}
		return false
	})
	w.run()
	isRewritten.Store(true)
	w.run("description_changed")
}
