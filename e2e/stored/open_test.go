package stored

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestReleasedFixturesOpen(t *testing.T) {
	for _, release := range testbed.Must(os.ReadDir("testdata")) {
		dir := filepath.Join("testdata", release.Name())
		t.Run(release.Name(), func(t *testing.T) { openFixture(t, dir) })
		if release.Name() != "v0.1.0" {
			t.Run(release.Name()+" company", func(t *testing.T) { openCompany(t, filepath.Join(dir, "company")) })
		}
	}
}

func openFixture(t *testing.T, dir string) {
	w := newWorld(t)
	t.Run("evidence", func(t *testing.T) {
		s := copyOf(t, dir)
		harness.New(t).Run("verify", "--keys", s.path("keys.json"), "--envelope", s.path("envelope.json"))
		verifyBundles(t, s, "mcp", "canonical", "gated", "x402")
	})
	inEachDatabase(t, dir, func(t *testing.T, _ fixture) *harness.Lookout { return harness.New(t) }, openArchive)
	t.Run("project", func(t *testing.T) { auditProject(t, w, copyOf(t, dir)) })
}

func verifyBundles(t *testing.T, s fixture, kinds ...string) {
	lookout := harness.New(t)
	for _, kind := range kinds {
		var result replay.Result
		printed, _ := lookout.Command("verify", "--json", "--keys", s.path("keys.json"), "--bundle", s.path(kind+".bundle.json")).Output()
		testbed.Check(json.Unmarshal(printed, &result))
		// A corrected check leaves an old result undecided. Nothing else may.
		corrected := false
		for _, step := range result.Steps {
			if step.Outcome == replay.Undecided && step.Name == "checks" && result.OtherSuite {
				corrected = true
			} else if step.Outcome == replay.Undecided || step.Outcome == replay.Failed {
				t.Errorf("the %s bundle: %+v", kind, step)
			}
		}
		if !result.Verified && !corrected {
			t.Errorf("the %s bundle does not verify: %s", kind, printed)
		}
	}
}

// openArchive demands that an archive holds all that it did, and that it can be carried on.
func openArchive(t *testing.T, s fixture, lookout *harness.Lookout) {
	serve(t, lookout)
	secret := string(s.read("claim-secret.txt"))
	s.requireAnswers(t, "", secret)

	for ref, want := range map[string]string{"acme/tides": "serving", "acme/vault": "needs_login", "acme/weather": "serving"} {
		var report struct{ Availability string }
		if lookout.JSON(&report, "report", ref); report.Availability != want {
			t.Errorf("%s is %q, want %s", ref, report.Availability, want)
		}
	}
	if page := string(call("GET", "/servers/acme/tides", secret, "")); !strings.Contains(page, "serving, 2. silent, 1.") {
		t.Errorf("the uptime strip does not tell the old runs apart:\n%s", page)
	}

	// The servers are as they were, so only the operator's baseline fails, and nothing is news.
	run := []string{"run", "--host-gap", "0s", "--allow-net", loopback}
	lookout.Exits(0, append(run, "org.example/notes", "acme/vault", "acme/weather")...)
	lookout.Exits(1, append(run, "acme/tides")...)
	s.requireAnswers(t, "/api/v1/history", secret)
	lookout.Run("attestation", "acme/tides", "--bundle", s.path("new.json"))
	lookout.Run("verify", "--keys", s.path("keys.json"), "--bundle", s.path("new.json"))
	requireConsistent(t, lookout, "--state", s.path("monitor.json"))
	lookout.Run("fsck")
	pruneAndForget(t, s, lookout)
}

// pruneAndForget takes from an archive that is served, and whose runs a release stored.
func pruneAndForget(t *testing.T, s fixture, lookout *harness.Lookout) {
	var done struct{ Runs int }
	if lookout.JSON(&done, "prune", "--yes", "--before", time.Now().Format(time.RFC3339Nano)); done.Runs == 0 {
		t.Error("no run was pruned")
	}
	lookout.Run("fsck")
	for _, ref := range []string{"acme/tides", "acme/weather"} {
		lookout.Run("forget", "--yes", ref)
		lookout.Exits(2, "report", ref)
		lookout.Run("fsck")
	}
	for _, name := range []string{"archive.db", "archive.db-wal"} {
		if data, _ := os.ReadFile(filepath.Join(lookout.Data, name)); regexp.MustCompile(`tides|lighthouse|127\.77\.0\.[14]`).Match(data) {
			t.Errorf("%s still names what was forgotten", name)
		}
	}
	lookout.Run("attestation", "org.example/notes", "--bundle", s.path("new.json"))
	lookout.Run("verify", "--keys", s.path("keys.json"), "--bundle", s.path("new.json"))
	lookout.Run("monitor", ownURL, "--state", s.path("monitor.json"))
}

func requireConsistent(t *testing.T, lookout *harness.Lookout, flags ...string) {
	t.Helper()
	var found struct{ Status string }
	if lookout.JSON(&found, "monitor", append([]string{ownURL}, flags...)...); found.Status != "consistent" {
		t.Errorf("to the old monitor the log is %q", found.Status)
	}
}

func auditProject(t *testing.T, w world, s fixture) {
	lookout := harness.New(t)
	audit := func(want int, says string) {
		t.Helper()
		s.inProject(t, lookout, want, says, "audit")
	}
	// The stdio and the gated server were never read, which takes an exception.
	audit(2, "3 unchanged, 2 not compared")
	for _, name := range []string{"local", "vault"} {
		lookout.Run("lock", s.path("project"), name, "--except", "not_compared", "--reason", "It is not read.")
	}
	audit(0, "3 unchanged")
	lookout.Run("diff", s.path("tools.json"), tidesURL)
	w.notes.SetTools(strings.Replace(notesTools, "Adds", "Today, adds", 1))
	audit(0, "It holds the date.")
	w.seller.Sell("/weather", testbed.Offer{})
	audit(1, "payee")
	w.tides.SetTools(approvedTools)
	audit(1, "list_lighthouses")
	lookout.Exits(1, "diff", s.path("tools.json"), tidesURL)
}

// serve starts an observatory that answers, and probes nothing.
func serve(t *testing.T, lookout *harness.Lookout, flags ...string) *harness.Process {
	server := harness.Start(t, lookout.Command(append([]string{"serve", "--role", "api", "--listen", ownHost, "--allow-requests-to", loopback}, flags...)...))
	server.AwaitOK(ownURL + "/readyz")
	return server
}
