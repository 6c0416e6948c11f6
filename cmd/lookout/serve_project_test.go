package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestStdioAnswersFromTheProject(t *testing.T) {
	dir, server := t.TempDir(), testbed.NewServer(t)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command("lookout", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "LOOKOUT_CACHE="+t.TempDir())
		return cmd
	}
	configure := func(setting, others string) {
		text := fmt.Sprintf(`{"mcpServers": {"tides": {"type": "http", "url": %q%s}%s}}`, server.URL, setting, others)
		testbed.Check(os.WriteFile(filepath.Join(dir, ".mcp.json"), []byte(text), 0o644))
	}
	configure("", "")
	testbed.Check(command("lock").Run())
	requests := server.RequestCount()
	transport := &mcp.CommandTransport{Command: command("serve", "--stdio", "--data", t.TempDir())}
	session := testbed.Must(mcp.NewClient(&mcp.Implementation{Name: "c", Version: "1"}, nil).Connect(t.Context(), transport, nil))
	defer session.Close()
	expect := func(target, opening string) {
		t.Helper()
		for tool, query := range map[string]any{"check_mcps": map[string][]string{"targets": {target}}, "get_mcp_report": map[string]string{"target": target}} {
			said := testbed.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: query})).Content[0].(*mcp.TextContent).Text
			if !strings.HasPrefix(said, opening) || !strings.Contains(said, "unsigned") {
				t.Errorf("%s of %s: %s", tool, target, said)
			}
		}
	}
	expect("tides", "Its entry matches what was approved, with 2 tools")
	expect(server.URL, "Its entry matches")
	configure(`, "timeout": 5`, `, "memory": {"command": "npx", "args": ["-y", "@acme/memory@1.0.0"]}, "own": {"command": "./own"}`)
	expect("tides", "DOES NOT MATCH")
	expect("npm:@acme/memory", "NOT APPROVED")
	expect("own", "NOT APPROVED")
	if server.RequestCount() != requests {
		t.Error("a lookup contacted the server")
	}
}
