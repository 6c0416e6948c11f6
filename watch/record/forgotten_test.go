package record

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

func TestARunOfWhatWasForgottenLeavesTheNextEndpointAlone(t *testing.T) {
	w, ctx := newArchive(t), t.Context()
	archive, recorder := w.log.Archive, New(Options{Ledger: w.log, Now: w.clock})
	refusing := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(refusing.Close)
	testbed.Must(track.Track(ctx, archive, track.Request{URL: refusing.URL, Headers: []string{"X-Api-Key: " + keyFile(t, "k3y-5d8e2f6a10")}}, w.now))
	forgotten := w.endpoint()
	forgotten.Network = ""

	next := forgotten
	for _, url := range []string{"https://wiki.corp.example/mcp", forgotten.URL} {
		last := next.ID
		testbed.Must(w.log.Forget(ctx, testbed.Must(archive.Retention.PlanForget(ctx, 0, []int64{last}))))
		testbed.Must(track.Track(ctx, archive, track.Request{URL: url}, w.now))
		next = testbed.Must(archive.Endpoints.Page(ctx, 0, 1))[0]
		if listing := testbed.Must(archive.Listings.Page(ctx, store.ListingPage{Limit: 1}))[0]; next.ID <= last || listing.ID <= last {
			t.Errorf("after %d come endpoint %d and listing %d", last, next.ID, listing.ID)
		}

		if _, err := recorder.Run(ctx, forgotten); err == nil {
			t.Fatal("the credentials were not refused")
		}
		w.check(recorder.noteNetwork(ctx, forgotten, new(Run)))
		expiring := &Run{Commit: store.Commit{Run: store.Run{RunHead: store.RunHead{ObservedAt: w.now}}}, Certificate: &observation.TLS{NotAfter: w.now}}
		w.check(recorder.noteCertificate(ctx, forgotten, expiring))
		if after, alerted := testbed.Must(archive.Endpoints.ByID(ctx, next.ID)), testbed.Must(archive.Alerts.Due(ctx, w.now)); alerted || !reflect.DeepEqual(after, next) {
			t.Errorf("%s: alerted: %t, network %q, fault %q, expiring: %t", url, alerted, after.Network, after.CredentialFault, after.CertificateExpiring)
		}
	}
}
