// Package x402 tests the unpaid probe against the official middleware, and inflow against go-ethereum's own node.
package x402

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/x402"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheOfficialMiddleware(t *testing.T) {
	t.Parallel()
	harness.NodeModule(t, "@x402/express/package.json")
	origin, lookout := harness.NodeServer(t, "testdata/seller.mjs").URL, harness.New(t)
	onBase := func(amount string) x402.Terms {
		return x402.Terms{Scheme: "exact", Network: x402.Base, Asset: testbed.BaseUSDC, PayTo: testbed.PayeeA, Amount: amount}
	}
	onSepolia := x402.Terms{Scheme: "exact", Network: "eip155:84532", Asset: "0x036cbd53842c5426634e7929541ec2318f3dcf7e", PayTo: testbed.PayeeA, Amount: "1000"}

	var listings []string
	for _, c := range []struct {
		method, path string
		want         []x402.Terms
	}{
		{"GET", "/weather", []x402.Terms{onBase("10000")}},
		{"GET", "/users/:id", []x402.Terms{onBase("1500000")}},
		{"POST", "/search", []x402.Terms{onBase("20000"), onSepolia}},
	} {
		var got x402.Result
		lookout.JSON(&got, "check", "--x402", origin+c.path, "--method", c.method)
		if !got.Valid() || *got.StatusCode != 402 || got.Version != 2 || !slices.Equal(got.Accepts, c.want) || got.Notes != nil {
			t.Errorf("%s: got %+v", c.path, got)
		}
		listings = append(listings, testbed.BazaarItem(c.method, origin+c.path, ""))
	}
	if said := lookout.Exits(2, "check", "--x402", origin+"/search"); !strings.Contains(said, "404") || !strings.Contains(said, "--method POST") {
		t.Errorf("with the wrong method: %s", said)
	}

	// The same resources, by way of a catalogue, a signed run and an offline replay.
	bazaar := testbed.StartBazaar(100)
	defer bazaar.Close()
	bazaar.SetItems(listings...)
	lookout.Run("sync", "--bazaar", bazaar.URL)
	lookout.Run("run", "--all", "--allow-net", "127.0.0.1/32")
	keys, bundle := filepath.Join(t.TempDir(), "keys.json"), filepath.Join(t.TempDir(), "bundle.json")
	check(t, os.WriteFile(keys, []byte(lookout.Run("keys", "--json")), 0o600))
	lookout.Run("attestation", origin, "--bundle", bundle)
	var verified struct {
		Payload struct{ Resources []x402.Result }
	}
	check(t, json.Unmarshal([]byte(lookout.Run("verify", "--keys", keys, "--bundle", bundle, "--json")), &verified))
	if signed := verified.Payload.Resources; len(signed) != 3 || slices.ContainsFunc(signed, func(r x402.Result) bool { return !r.Valid() }) {
		t.Errorf("the signed run has %+v", signed)
	}
	lookout.Run("fsck")

	response, err := http.Get(origin + "/served")
	check(t, err)
	defer response.Body.Close()
	if served, _ := io.ReadAll(response.Body); string(served) != `{"facilitator":0,"paidContent":0}` {
		t.Errorf("the probes caused %s", served)
	}
}
