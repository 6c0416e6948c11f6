package lock

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/probe"
)

// asServer makes the test binary a stdio server. It leaves the file "started" in its folder, and
// its one tool's description is its last argument and its variable LEVEL.
const asServer = "be-a-server"

func TestMain(m *testing.M) {
	if !slices.Contains(os.Args, asServer) {
		os.Exit(m.Run())
	}
	_ = os.WriteFile("started", nil, 0o644)
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "echo", Description: os.Args[len(os.Args)-1] + " " + os.Getenv("LEVEL"), InputSchema: map[string]string{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// bench is a project in a folder of its own, whose only variables are env.
type bench struct {
	t *testing.T
	Options
	env map[string]string
}

func newBench(t *testing.T, servers string) *bench {
	b := &bench{t: t, env: map[string]string{}}
	b.Places = config.Places{Project: t.TempDir(), Getenv: func(name string) string { return b.env[name] }}
	b.Budget = probe.Budget{Run: time.Minute, Discover: 30 * time.Second, Start: time.Minute}
	b.configure(servers)
	return b
}

func (b *bench) configure(servers string) { b.write(".mcp.json", `{"mcpServers": {`+servers+`}}`) }

func (b *bench) path(name string) string { return filepath.Join(b.Places.Project, name) }

func (b *bench) write(name, text string) {
	b.t.Helper()
	must(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	must(b.t, os.WriteFile(b.path(name), []byte(text), 0o644))
}

func (b *bench) lockText() string {
	b.t.Helper()
	text, err := os.ReadFile(b.path(LockName))
	must(b.t, err)
	return string(text)
}

func (b *bench) lock(status int) *Report {
	b.t.Helper()
	report, err := Lock(b.t.Context(), b.Options, Request{})
	return b.expect(status, report, err)
}

func (b *bench) audit(status int) *Report {
	b.t.Helper()
	report, err := Audit(b.t.Context(), b.Options, Policy{})
	return b.expect(status, report, err)
}

func (b *bench) excuse(server string) {
	b.t.Helper()
	_, err := Except(b.t.Context(), b.Options, Exception{Server: server, Rule: notCompared, Reason: "It is a test."})
	must(b.t, err)
}

func (b *bench) expect(status int, report *Report, err error) *Report {
	b.t.Helper()
	must(b.t, err)
	if report.ExitStatus != status {
		text, _ := encodeJSON(report)
		b.t.Fatalf("exit status %d, want %d:\n%s", report.ExitStatus, status, text)
	}
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rulesIn(server Server) (ids []string) {
	for _, f := range server.Findings {
		ids = append(ids, f.Rule)
	}
	return ids
}
