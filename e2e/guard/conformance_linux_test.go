package guard

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// ofHTTP are the scenarios that test HTTP itself, and so only the bridge.
var ofHTTP = []string{"dns-rebinding-protection", "http-custom-header-server-validation", "http-header-validation",
	"server-session-lifecycle", "server-sse-multiple-streams", "server-sse-polling"}

// TestConformance puts the Go SDK's conformance server behind the bridge: alone, guarded on stdio, and guarded over HTTP.
func TestConformance(t *testing.T) {
	testbed.Slow(t)
	suite := filepath.Join(testbed.Root(), "e2e", "login", "node_modules", "@modelcontextprotocol", "conformance", "dist", "index.js")
	if _, err := os.Stat(suite); err != nil {
		testbed.Missing(t, "the conformance suite, from npm ci in e2e/login")
	}
	if exec.Command("node", "-e", "process.exit(+(parseInt(process.versions.node) < 22))").Run() != nil {
		testbed.Missing(t, "Node 22 or later, for the conformance suite")
	}
	if !harness.Isolated(t) {
		return
	}
	server := filepath.Join(t.TempDir(), "server")
	succeed(t, exec.Command("go", "build", "-o", server, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"))
	names, urls := map[bool]string{true: "sessions", false: "stateless"}, map[bool]string{}
	entries := fmt.Sprintf(`{"command": %q}`, server)
	for hasSession, name := range names {
		address := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
		listen(t, exec.CommandContext(t.Context(), server, "-http", address, fmt.Sprint("-stateless=", !hasSession)), address)
		urls[hasSession] = "http://" + address
		entries += fmt.Sprintf(`, %q: {"type": "http", "url": %q}`, name, urls[hasSession])
	}
	p := newProject(t, entries)
	p.run("lock", "--run-commands")

	// results has each scenario's checks, with their states.
	results := func(command func(hasSession bool) *exec.Cmd) map[string][]string {
		listener, dir := httptest.NewServer(&bridge{t: t, command: command}), t.TempDir()
		t.Cleanup(listener.CloseClientConnections)
		out, _ := p.command("node", suite, "server", "--url", listener.URL, "--suite", "all", "--timeout", "120000", "--output-dir", dir).CombinedOutput()
		found := map[string][]string{}
		for _, path := range testbed.Must(filepath.Glob(filepath.Join(dir, "*", "checks.json"))) {
			var checks []struct{ ID, Status string }
			testbed.Check(json.Unmarshal(testbed.Must(os.ReadFile(path)), &checks))
			scenario := regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT`).FindStringSubmatch(filepath.Base(filepath.Dir(path)))[1]
			for _, check := range checks {
				found[scenario] = append(found[scenario], check.ID+" "+check.Status)
			}
		}
		if len(found) <= len(ofHTTP) {
			t.Fatalf("%s", out[max(len(out)-5000, 0):])
		}
		return found
	}
	direct := results(func(bool) *exec.Cmd { return p.command(server) })
	for scenario, checks := range direct {
		// This server has no tasks, and half of server-stateless is about HTTP statuses.
		mayFail := slices.Contains(ofHTTP, scenario) || strings.HasPrefix(scenario, "tasks-") || scenario == "server-stateless"
		if t.Log(scenario, checks); !mayFail && strings.Contains(fmt.Sprint(checks), "FAILURE") {
			t.Errorf("%s fails with no guard, and so shows nothing", scenario)
		}
	}
	for transport, command := range map[string]func(bool) *exec.Cmd{
		"stdio": func(bool) *exec.Cmd { return p.command("lookout", "guard", "tides", "--", server) },
		"HTTP":  func(s bool) *exec.Cmd { return p.command("lookout", "guard", names[s], "--url", urls[s]) },
	} {
		guarded := results(command)
		for scenario, want := range direct {
			if got := guarded[scenario]; !slices.Equal(got, want) && !slices.Contains(ofHTTP, scenario) {
				t.Errorf("%s, guarded on %s:\n%s\nand alone:\n%s", scenario, transport, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	}
}

func listen(t *testing.T, cmd *exec.Cmd, address string) {
	testbed.Check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	testbed.Eventually(t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}
