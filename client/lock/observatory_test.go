package lock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

// signingObservatory serves one signed run, which a real observatory could not be made to misstate.
func signingObservatory(t *testing.T, run attest.Run, edit func(*attest.Envelope)) (address string, asked chan string) {
	t.Helper()
	ring, err := ring.Create(t.TempDir(), time.Now().AddDate(-1, 0, 0))
	must(t, err)
	signer, err := ring.Signer(run.ObservedAt.Time)
	must(t, err)
	statement, err := sign.Sign(signer, run)
	must(t, err)
	document, err := ring.Document()
	must(t, err)
	envelope := sign.Envelope(statement)
	if edit != nil {
		edit(&envelope)
	}
	asked = make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.String()
		_ = json.NewEncoder(w).Encode(map[string]any{
			"/.well-known/lookout-keys.json": document,
			"/api/v1/attestation":            map[string]any{"envelope": envelope},
			"/api/v1/history":                map[string]any{"events": []any{}},
		}[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return server.URL, asked
}

func TestOnlyAFreshLikeVerifiedRecordCounts(t *testing.T) {
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	ours := b.lock(0).Servers[0].SurfaceFingerprint
	otherRing, err := ring.Create(t.TempDir(), time.Now())
	must(t, err)
	otherKeys, err := otherRing.Document()
	must(t, err)

	for _, c := range []struct {
		result string
		status int
		run    func(*attest.Run)
		edit   func(*attest.Envelope)
		keys   *keys.Document
	}{
		{result: servedDifferently, status: 1},
		{result: sameList, run: func(r *attest.Run) { r.SurfaceFingerprint = &ours }},
		{result: recordTooOld, run: func(r *attest.Run) { r.ObservedAt = sign.At(time.Now().Add(-time.Hour)) }},
		{result: notComparable, run: func(r *attest.Run) { r.ClientProfile = "later" }},
		{result: notComparable, run: func(r *attest.Run) { r.SurfaceFingerprint = nil }},
		{result: notComparable, run: func(r *attest.Run) { r.ProtocolRevision = new("2024-11-05") }},
		{result: noRecord, run: func(r *attest.Run) { r.EndpointURL = server.Origin + "/other" }},
		{result: observatoryFailed, status: 2, edit: func(e *attest.Envelope) { e.Signatures[0].Sig = strings.ToLower(e.Signatures[0].Sig) }},
		{result: observatoryFailed, status: 2, keys: otherKeys},
	} {
		run := attest.Run{EndpointURL: server.URL, ObservedAt: sign.At(time.Now()), ClientProfile: "bare", SurfaceFingerprint: new("sha256:other")}
		if c.run != nil {
			c.run(&run)
		}
		address, _ := signingObservatory(t, run, c.edit)
		report, err := Audit(t.Context(), b.Options, Policy{FailOn: []string{onServed}, Observatory: ObservatoryOptions{URL: address + "/mcp", Keys: c.keys}})
		if got := b.expect(c.status, report, err).Servers[0].Observatory; got.Result != c.result {
			t.Errorf("got %+v, want %s", got, c.result)
		}
	}
}

func TestTheObservatoryIsComparedInItsOwnProfile(t *testing.T) {
	server := testbed.NewServer(t)
	server.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "initialize" {
			server.SetInstructions(fmt.Sprint("Has roots: ", strings.Contains(string(r.Params), "roots")))
		}
		return false
	})
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	bare, err := Lock(t.Context(), b.Options, Request{Profile: "bare"})
	must(t, err)
	_, err = Lock(t.Context(), b.Options, Request{Profile: "full"})
	must(t, err)
	address, _ := signingObservatory(t, attest.Run{EndpointURL: server.URL, ObservedAt: sign.At(time.Now()), ClientProfile: "bare", SurfaceFingerprint: &bare.Servers[0].SurfaceFingerprint}, nil)
	report, err := Audit(t.Context(), b.Options, Policy{Observatory: ObservatoryOptions{URL: address}})
	if row := b.expect(0, report, err).Servers[0]; row.Observatory.Result != sameList || row.SurfaceFingerprint == bare.Servers[0].SurfaceFingerprint {
		t.Errorf("%+v, %+v", row, row.Observatory)
	}
}

func TestURLsThatMayBePrivateAreNeverSent(t *testing.T) {
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`
		"query": {"url": "%s?tenant=acme"},
		"path": {"url": "%[1]s/Zq8xW2kLm9Rt4Vb7Nc1Y"},
		"variable": {"url": "${BASE}"},
		"header": {"url": "%[1]s", "headers": {"X-Key": "k"}}`, server.URL))
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool { server.Serve(w, r); return true })
	b.env["BASE"], b.UseCredentials = server.URL, true
	b.lock(0)
	address, asked := signingObservatory(t, attest.Run{ObservedAt: sign.At(time.Now())}, nil)
	report, err := Audit(t.Context(), b.Options, Policy{Observatory: ObservatoryOptions{URL: address}})
	for _, row := range b.expect(0, report, err).Servers {
		if row.Observatory == nil || row.Observatory.Result != notAsked {
			t.Errorf("%s: got %+v", row.Name, row.Observatory)
		}
	}
	if len(asked) > 0 {
		t.Errorf("the observatory was asked for %s", <-asked)
	}
}

// This calls only the decision, on literal addresses: nothing is resolved or dialled.
func TestWhichAddressesMayBeNamed(t *testing.T) {
	const public, loopback = "8.8.8.8", "127.0.0.1"
	for _, c := range []struct {
		observatory, server string
		want                bool
	}{
		{public, "1.1.1.1", true}, {public, "10.9.0.1", true}, {loopback, "[::1]", true},
		{public, loopback, false}, {public, "10.1.0.1", false}, {public, "[fd00::1]", false},
		{loopback, "192.168.1.1", false}, {"10.1.0.2", "10.1.0.1", false},
	} {
		w, err := newObservatoryClient(ObservatoryOptions{URL: "http://" + c.observatory, Share: []netip.Prefix{netip.MustParsePrefix("10.9.0.0/16")}})
		must(t, err)
		if got := w.mayName(t.Context(), &url.URL{Scheme: "http", Host: c.server}); got != c.want {
			t.Errorf("%s to %s: got %v", c.server, c.observatory, got)
		}
	}
}
