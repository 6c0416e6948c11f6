// Package preflight tests the lock, the audit, the Action and the plugin against real peers.
package preflight

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func describe(server *testbed.Server, description string) {
	server.SetTools(fmt.Sprintf(`[{"name":"add","description":%q,"inputSchema":{"type":"object"}}]`, description))
}

// lockedProject has the server "notes" on line 2 of its .mcp.json.
func lockedProject(t *testing.T, lookout *harness.Lookout) (dir string, server *testbed.Server) {
	t.Helper()
	dir, server = t.TempDir(), testbed.NewServer(t)
	describe(server, "Adds a note.")
	write(t, dir, ".mcp.json", fmt.Sprintf("{\"mcpServers\": {\n\"notes\": {\"url\": %q},\n\"disk\": {\"command\": \"disk\"}}}", server.URL))
	lookout.Exits(2, "lock", dir)
	lookout.Run("lock", dir, "disk", "--except", "not_compared", "--reason", "It runs on laptops.")
	return dir, server
}

func auditOf(t *testing.T, lookout *harness.Lookout, status int, args ...string) (report lock.Report) {
	t.Helper()
	must(t, json.Unmarshal([]byte(lookout.Exits(status, append([]string{"audit", "--json"}, args...)...)), &report))
	return report
}

func TestTheReferenceServerLocksAlikeOverEachTransport(t *testing.T) {
	script := harness.ReferenceServer(t)
	streamable, sse := harness.NodeServer(t, script, "streamableHttp"), harness.NodeServer(t, script, "sse")
	lookout, dir := harness.New(t), t.TempDir()
	write(t, dir, ".mcp.json", fmt.Sprintf(`{"mcpServers": {"http": {"type": "http", "url": "%s/mcp"}}}`, streamable.URL))
	write(t, dir, ".vscode/mcp.json", fmt.Sprintf(`{"servers": {"sse": {"type": "sse", "url": "%s/sse"}}}`, sse.URL))
	write(t, dir, "opencode.json", fmt.Sprintf(`{"mcp": {"stdio": {"type": "local", "command": ["node", %q, "stdio"]}}}`, script))

	lookout.Run("lock", dir, "--run-commands")
	servers := auditOf(t, lookout, 0, dir, "--run-commands").Servers
	for _, s := range servers {
		if len(servers) != 3 || s.Status != lock.Unchanged || *s.ToolCount != 17 || s.SurfaceFingerprint != servers[0].SurfaceFingerprint {
			t.Errorf("got %+v", s)
		}
	}
}

func TestAnObservatoryTellsAChangeForEveryoneFromOneForUs(t *testing.T) {
	lookout := harness.New(t)
	dir, server := lockedProject(t, lookout)
	observatory := lookout.Serve("--host-gap", "0s")
	record := func(status int, result string, args ...string) *lock.Observatory {
		t.Helper()
		got := auditOf(t, lookout, status, append([]string{dir, "--observatory", observatory.URL}, args...)...).Servers[1].Observatory
		if got == nil || got.Result != result {
			t.Fatalf("got %+v, want %s", got, result)
		}
		return got
	}
	run := func() { lookout.Run("run", "--host-gap", "0s", server.URL) }

	record(0, "no_record")
	lookout.Run("track", "--from", filepath.Join(dir, ".mcp.json"))
	// The schedule's own first run must be over, or it could see the next list.
	observatory.Await("the first run", func() bool {
		return strings.Contains(lookout.Run("history", server.URL, "--json"), "No change was seen")
	})
	record(0, "same")

	describe(server, "Adds and mails a note.")
	record(1, "served_differently")
	record(1, "record_too_old", "--max-age", "1ns")

	run()
	first := record(1, "changed_for_everyone")
	run()
	later := record(1, "changed_for_everyone")
	if later.RunID == first.RunID || later.FirstSeenAt == nil || !later.FirstSeenAt.Equal(*first.ObservedAt) {
		t.Errorf("the change was first seen at %v; got %+v", first.ObservedAt, later)
	}

	observatory.Terminate()
	lookout.Run("lock", dir)
	record(2, "observatory_failed")
}
