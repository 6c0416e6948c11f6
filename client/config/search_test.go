package config

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var everything = Search{Ignores: func(string) bool { return false }, Marker: "own.lock"}

func TestTheCheckoutIsSearched(t *testing.T) {
	root := t.TempDir()
	git := func(args ...string) {
		t.Helper()
		if out, err := exec.Command("git", append([]string{"-C", root}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	git("init", "-q")
	git("init", "-q", "apps/web/vendored")
	git("config", "core.fsmonitor", "touch '"+filepath.Join(root, "ran")+"' #")
	write(t, root, ".gitignore", ".mcp.json\nbuild/\n")
	for _, name := range []string{
		".mcp.json", "apps/web/.mcp.json", "apps/web/forced/.mcp.json", "apps/web/ignored/.mcp.json", "apps/web/build/opencode.json",
		"apps/web/vendored/opencode.json", "apps/web/inner/own.lock", "apps/web/inner/.Cursor/MCP.json", "apps/api/opencode.json",
		"apps/other/own.lock", "apps/other/opencode.json", "apps/web/examples/opencode.json", "build/shared/mcp.json", "apps/web/linked/README",
	} {
		write(t, root, name, "{}")
	}
	git("-c", "core.fsmonitor=false", "add", "-f", "apps/web/forced")
	if err := os.Symlink(filepath.Join(root, "build", "shared"), filepath.Join(root, "apps", "web", "linked", ".roo")); err != nil {
		t.Skip(err)
	}
	places, err := Here(filepath.Join(root, "apps", "web"))
	if err != nil {
		t.Fatal(err)
	}
	files, problems := places.ProjectFiles(t.Context(), Search{Marker: "own.lock", Ignores: func(name string) bool {
		return strings.HasPrefix(name, "examples/") || name == ".mcp.json"
	}})
	var got []string
	for _, file := range files {
		got = append(got, file.Name)
	}
	want := []string{"../../.mcp.json", ".mcp.json", "../api/opencode.json", "forced/.mcp.json", "inner/.Cursor/MCP.json", "linked/.roo/mcp.json"}
	if diff := cmp.Diff(want, got); diff != "" || problems != nil {
		t.Error(problems, diff)
	}
	if _, err := os.Stat(filepath.Join(root, "ran")); err == nil {
		t.Error("the search ran a program that the checkout names")
	}
}

func TestServersInUnknownPlacesAreNamed(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       bool
	}{
		{".new/settings.json", `{"mcpServers": {"a": {"command": "x"}}}`, true},
		{"tool.json", `{"agents": [{"amp.mcpServers": {"a": {"url": "x"}}}]}`, true},
		{"mcp.json", `{"servers": {"a": {"url": "x"}}}`, true},
		{"my-mcp.json", `{"a": {"command": "x", "args": []}}`, true},
		{"crush.json", `{"mcp": {"a": {"type": "http", "url": "x"}}}`, true},
		{"agent.yaml", "a: 1\n---\nmcp_servers:\n  - name: a\n    command: x\n", true},
		{"agent.toml", "[[mcp_servers]]\ncommand = 'x'\n", true},
		{"agents/a.md", "---\nmcpServers:\n  - a: {command: x}\n---\n", true},
		{"broken.json5", "{mcpServers: {a: {command: 'x'}}}", true},
		{".gemini/settings.json", `{"later": {"mcpServers": {"a": {"command": "x"}}}}`, true},
		{".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\n[profiles.p.mcp_servers.b]\ncommand = 'y'\n", true},

		{"README.md", "```json\n{\"mcpServers\": {\"a\": {\"command\": \"x\"}}}\n```\n", false},
		{"compose.yaml", "services:\n  mcp:\n    command: x\n    database: {url: y}\n", false},
		{"mcp-openapi.yaml", "servers:\n  - url: https://a.test\n", false},
		{"schema.json", `{"properties": {"mcpServers": {"type": "object"}}}`, false},
		{"empty.json", `{"mcpServers": {}}`, false},
		{"node_modules/a/mcp.json", `{"mcpServers": {"a": {"command": "x"}}}`, false},
	} {
		places := testPlaces(t, nil)
		write(t, places.Project, c.name, c.text)
		files, problems := places.ProjectFiles(t.Context(), everything)
		for _, file := range files {
			if _, err := places.Read(file); err != nil {
				problems = append(problems, *err.(*Problem)) //nolint:errorlint // Read promises this type.
			}
		}
		if got := slices.ContainsFunc(problems, func(p Problem) bool { return p.Unknown && p.File == c.name }); got != c.want {
			t.Errorf("%s: got %v", c.name, problems)
		}
	}
}

func TestALoopOfLinksEndsTheSearchWithAProblem(t *testing.T) {
	places := testPlaces(t, nil)
	agents := filepath.Dir(write(t, places.Project, ".claude/agents/a.txt", ""))
	for _, name := range []string{"x", "y"} {
		if err := os.Symlink(".", filepath.Join(agents, name)); err != nil {
			t.Skip(err)
		}
	}
	files := places.KnownFiles()
	if !slices.ContainsFunc(files, func(f File) bool { _, err := places.Read(f); return err != nil }) {
		t.Errorf("got %v", files)
	}
}

func TestVariablesMoveTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	places := testPlaces(t, map[string]string{"GEMINI_CLI_HOME": dir})
	path := write(t, dir, ".gemini/settings.json", "{}")
	if files := places.UserFiles(); len(files) != 1 || files[0].Path != path || files[0].Client != Gemini {
		t.Errorf("got %v", files)
	}
}
