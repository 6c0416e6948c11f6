package stored

import (
	"encoding/json"
	"os"
	"os/exec"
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
		t.Run(release.Name(), func(t *testing.T) { openFixture(t, filepath.Join("testdata", release.Name())) })
	}
}

// fixture is a copy of a release's files that a test may change.
type fixture string

func copyOf(t *testing.T, dir string) fixture {
	copied := t.TempDir()
	testbed.Check(os.CopyFS(copied, os.DirFS(dir)))
	return fixture(copied)
}

func (s fixture) path(name string) string { return filepath.Join(string(s), name) }
func (s fixture) read(name string) []byte { return testbed.Must(os.ReadFile(s.path(name))) }

// unpack makes the data folder as the release left it, without this build's help.
func (s fixture) unpack(t *testing.T, into string, members ...string) {
	testbed.Check(os.MkdirAll(into, 0o700))
	output(t, exec.Command("tar", append([]string{"-xzf", s.path("backup.tar.gz"), "-C", into}, members...)...))
}

func openFixture(t *testing.T, dir string) {
	w := newWorld(t)
	t.Run("evidence", func(t *testing.T) { verifyEvidence(t, copyOf(t, dir)) })
	t.Run("sqlite", func(t *testing.T) {
		s, lookout := copyOf(t, dir), harness.New(t)
		s.unpack(t, lookout.Data)
		openArchive(t, s, lookout)
	})
	t.Run("backup", func(t *testing.T) {
		s, lookout := copyOf(t, dir), harness.New(t)
		lookout.Run("restore", s.path("backup.tar.gz"))
		requireWhole(t, s, lookout)
	})
	t.Run("postgres", func(t *testing.T) {
		s, lookout := copyOf(t, dir), harness.New(t)
		s.unpack(t, lookout.Data, "keys")
		lookout.DB = testbed.Postgres(t)
		output(t, exec.Command("psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--file", s.path("postgres.sql"), lookout.DB))
		openArchive(t, s, lookout)
	})
	t.Run("project", func(t *testing.T) { auditProject(t, w, copyOf(t, dir)) })
}

func verifyEvidence(t *testing.T, s fixture) {
	lookout := harness.New(t)
	lookout.Run("verify", "--keys", s.path("keys.json"), "--envelope", s.path("envelope.json"))
	for _, kind := range []string{"mcp", "canonical", "gated", "x402"} {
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
	requireWhole(t, s, lookout)
	serve(t, lookout)
	var answers map[string]json.RawMessage
	testbed.Check(json.Unmarshal(s.read("answers.json"), &answers))
	ask := func(path string) []byte { return call("GET", path, string(s.read("claim-secret.txt")), "") }
	for path, then := range answers {
		requireKept(t, path, then, ask(path))
	}

	for ref, want := range map[string]string{"acme/tides": "serving", "acme/vault": "needs_login", "acme/weather": "serving"} {
		var report struct{ Availability string }
		if lookout.JSON(&report, "report", ref); report.Availability != want {
			t.Errorf("%s is %q, want %s", ref, report.Availability, want)
		}
	}
	if page := string(ask("/servers/acme/tides")); !strings.Contains(page, "serving, 2. silent, 1.") {
		t.Errorf("the uptime strip does not tell the old runs apart:\n%s", page)
	}

	// The servers are as they were, so only the operator's baseline fails, and nothing is news.
	run := []string{"run", "--host-gap", "0s", "--allow-net", loopback}
	lookout.Exits(0, append(run, "org.example/notes", "acme/vault", "acme/weather")...)
	lookout.Exits(1, append(run, "acme/tides")...)
	for path, then := range answers {
		if strings.HasPrefix(path, "/api/v1/history") {
			requireKept(t, "after new runs, "+path, then, ask(path))
		}
	}
	lookout.Run("attestation", "acme/tides", "--bundle", s.path("new.json"))
	lookout.Run("verify", "--keys", s.path("keys.json"), "--bundle", s.path("new.json"))
	var look struct{ Status string }
	if lookout.JSON(&look, "monitor", ownURL, "--state", s.path("monitor.json")); look.Status != "consistent" {
		t.Errorf("to the old monitor the log is %q", look.Status)
	}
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

func requireWhole(t *testing.T, s fixture, lookout *harness.Lookout) {
	t.Helper()
	requireKept(t, "fsck", s.read("fsck.json"), []byte(lookout.Run("fsck", "--json")))
}

func auditProject(t *testing.T, w world, s fixture) {
	lookout := harness.New(t)
	audit := func(want int, says string) {
		t.Helper()
		cmd := lookout.Command("audit")
		cmd.Dir = s.path("project")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want || !strings.Contains(string(out), says) {
			t.Errorf("audit: %v, want status %d and %q:\n%s", cmd.ProcessState, want, says, out)
		}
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
func serve(t *testing.T, lookout *harness.Lookout) *harness.Process {
	server := harness.Start(t, lookout.Command("serve", "--role", "api", "--listen", ownHost, "--allow-requests-to", loopback))
	server.AwaitOK(ownURL + "/readyz")
	return server
}
