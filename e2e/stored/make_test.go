package stored

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

var keep = flag.String("keep", "", "keep the new fixture under this name in testdata")

func TestThisBuildsFixture(t *testing.T) {
	testbed.Slow(t)
	dir := t.TempDir()
	company := filepath.Join(dir, "company")
	if !t.Run("make", func(t *testing.T) { makeFixture(t, fixture(dir)) }) || !t.Run("open", func(t *testing.T) { openFixture(t, dir) }) ||
		!t.Run("make company", func(t *testing.T) { makeCompany(t, fixture(company)) }) || !t.Run("open company", func(t *testing.T) { openCompany(t, company) }) ||
		*keep == "" {
		return
	}
	kept := filepath.Join("testdata", *keep)
	if _, err := os.Stat(kept); err == nil {
		t.Fatalf("%s exists, and a fixture is never replaced", kept)
	}
	testbed.Check(os.CopyFS(kept, os.DirFS(dir)))
}

// makeFixture uses the binary as an operator, a maintainer, a sceptic and a team would, and leaves their files in s.
func makeFixture(t *testing.T, s fixture) {
	in, save := s.path, s.save
	w, lookout := newWorld(t), harness.New(t)
	operate(t, w, lookout)

	server := serve(t, lookout)
	secret := claimNotes(w)
	lookout.Run("keys", "rotate")
	lookout.Run("run", "org.example/notes", "--host-gap", "0s", "--allow-net", loopback)
	memory := filepath.Join(t.TempDir(), "monitor.json")
	lookout.Run("monitor", ownURL, "--state", memory)
	save("monitor.json", testbed.Must(os.ReadFile(memory)))
	s.saveAnswers(allPaths(), secret)
	save("claim-secret.txt", []byte(secret))
	server.Terminate()

	save("envelope.json", []byte(lookout.Run("attestation", "acme/tides", "--json")))
	lookout.Run("attestation", "acme/tides", "--bundle", in("mcp.bundle.json"))
	lookout.Run("attestation", "org.example/notes", "--bundle", in("canonical.bundle.json"))
	lookout.Run("attestation", "acme/vault", "--bundle", in("gated.bundle.json"))
	lookout.Run("attestation", "acme/weather", "--bundle", in("x402.bundle.json"))
	lookout.Run("check", tidesURL, "--save", in("tools.json"))

	save("project/.mcp.json", fmt.Appendf(nil, `{"mcpServers":{"tides":{"type":"http","url":%q},"notes":{"type":"http","url":%q},`+
		`"vault":{"type":"http","url":%q},"local":{"command":"notes-server","args":["--stdio"]}}}`+"\n", tidesURL, notesURL, vaultURL))
	lookout.Exits(2, "lock", in("project")) // Two of its servers are not read.
	for _, args := range [][]string{{"lock", "--x402", weatherURL}, {"lock", "notes", "--except", "description_changed", "--tool", "add_note", "--reason", "It holds the date."}} {
		s.inProject(t, lookout, 0, "", args...)
	}
	s.saveArchive(t, lookout)
}

// operate gives the archive listings of each source, baselines, changes, an outage and a correction.
func operate(t *testing.T, w world, lookout *harness.Lookout) {
	registry, bazaar, chain := testbed.StartRegistry(), testbed.StartBazaar(100), new(testbed.Chain)
	defer registry.Close()
	defer bazaar.Close()
	registry.Publish(time.Now(), fmt.Sprintf(`{"name":"org.example/notes","version":"1.0.0","description":"Keeps notes.","remotes":[{"type":"streamable-http","url":%q}]}`, notesURL))
	registry.Publish(time.Now(), `{"name":"org.example/almanac","version":"2.1.0","packages":[{"registryType":"npm","identifier":"@example/almanac"}]}`)
	bazaar.SetItems(testbed.BazaarItem("GET", weatherURL, "Forecasts by the hour"))
	chain.Finalize(7, testbed.Payment{Block: 3, From: testbed.PayeeA, To: testbed.PayeeB, Units: 1_500_000})

	w.tides.SetTools(approvedTools)
	w.seller.Sell("/weather", testbed.Offer{})
	lookout.Run("track", tidesURL, "--name", "acme/tides")
	lookout.Run("track", vaultURL, "--name", "acme/vault")
	lookout.Run("track", weatherURL, "--name", "acme/weather", "--x402")
	lookout.Run("sync", "--registry", registry.URL, "--bazaar", bazaar.URL)
	run := func(status int, targets ...string) {
		lookout.Exits(status, append([]string{"run", "--host-gap", "0s", "--allow-net", loopback}, targets...)...)
	}
	run(0, "acme/tides", "acme/vault", "acme/weather", "org.example/notes")
	lookout.Run("approve", "acme/tides")

	w.tides.SetMode(testbed.Down)
	run(2, "acme/tides")
	var silent struct {
		RunID string `json:"run_id"`
	}
	lookout.JSON(&silent, "attestation", "acme/tides")
	lookout.Run("correct", "acme/tides", "--exclude-run", silent.RunID, "--statement", "This run met our own firewall.", "--evidence", "The firewall's log.")

	w.tides.SetMode(testbed.Open)
	w.tides.SetTools(rewrittenTools)
	w.seller.Sell("/weather", testbed.Offer{PayTo: testbed.PayeeB, Amount: "20000"})
	run(1, "acme/tides", "acme/weather")
	lookout.Run("sync", "--base-rpc", testbed.OnHost(t, 0, chain))
}

// claimNotes proves a claim, approves a baseline and chooses an interval. It returns the claim's secret.
func claimNotes(w world) string {
	var claim struct {
		Secret, Token string
		Latest        struct {
			Fingerprint string `json:"surface_fingerprint"`
		} `json:"latest_tools"`
	}
	query := "?target=" + url.QueryEscape(notesURL)
	testbed.Check(json.Unmarshal(call("POST", "/api/v1/claims"+query, "", "{}"), &claim))
	token, secret := claim.Token, claim.Secret
	w.notes.Intercept(func(response http.ResponseWriter, r testbed.Request) bool {
		if r.HTTP.URL.Path != "/.well-known/lookout-claim.txt" {
			return false
		}
		testbed.Must(io.WriteString(response, token))
		return true
	})
	testbed.Check(json.Unmarshal(call("POST", "/api/v1/claims/verify"+query, secret, "{}"), &claim))
	call("POST", "/api/v1/claims/approve"+query, secret, fmt.Sprintf(`{"surface_fingerprint":%q}`, claim.Latest.Fingerprint))
	call("PATCH", "/api/v1/claims"+query, secret, `{"interval_hours":6}`)
	return secret
}

// allPaths ask the observatory about all that it holds.
func allPaths() []string {
	paths := []string{
		"/api/v1/claims?target=" + url.QueryEscape(notesURL), "/api/v1/score?target=acme/tides",
		"/api/v1/search?query=lighthouses", "/api/v1/search?query=forecasts", "/api/v1/report?target=org.example/almanac",
		"/.well-known/lookout-keys.json", "/log/leaves?start=0&count=1000", "/log/handovers",
	}
	for _, ref := range []string{"acme/tides", "acme/vault", "acme/weather", "org.example/notes"} {
		paths = append(paths, "/api/v1/report?target="+ref, "/api/v1/history?limit=50&target="+ref, "/api/v1/attestation?target="+ref)
	}
	return paths
}
