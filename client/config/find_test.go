package config

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func clientsByName(files []File) map[string]Client {
	found := map[string]Client{}
	for _, file := range files {
		found[file.Name] = file.Client
	}
	return found
}

func TestProjectFiles(t *testing.T) {
	places := testPlaces(t, nil)
	places.Project = filepath.Join(places.Project, "odd [name]")
	want := map[string]Client{
		".mcp.json": ClaudeCode, ".cursor/mcp.json": Cursor, ".vscode/mcp.json": VSCode, "a.code-workspace": VSCode,
		".codex/config.toml": Codex, ".gemini/settings.json": Gemini, ".zed/settings.json": Zed, "opencode.jsonc": OpenCode,
	}
	for name, client := range want {
		if file := places.File(write(t, places.Project, name, "")); file.Client != client || file.Name != name {
			t.Errorf("%s given by path is %+v", name, file)
		}
	}
	write(t, places.Project, ".devcontainer", "a file where a folder is looked for")
	if diff := cmp.Diff(want, clientsByName(places.KnownFiles())); diff != "" {
		t.Error(diff)
	}
}

func TestUserFiles(t *testing.T) {
	for system, want := range map[string]map[string]Client{
		"linux": {
			"~/.claude.json": ClaudeCode, "~/.cursor/mcp.json": Cursor, "~/.codex/config.toml": Codex,
			"~/.codeium/windsurf/mcp_config.json": Windsurf, "~/.gemini/extensions/e/gemini-extension.json": Gemini,
			"~/.config/zed/settings.json": Zed, "~/.config/Code/User/profiles/1/mcp.json": VSCode,
			"~/.cline/data/settings/cline_mcp_settings.json": Cline, "~/.config/opencode/opencode.json": OpenCode,
		},
		"darwin": {
			"~/Library/Application Support/Claude/claude_desktop_config.json": ClaudeDesktop, "~/.config/zed/settings.json": Zed,
		},
		"windows": {
			"~/AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json":            ClaudeDesktop,
			"~/AppData/Roaming/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json": Cline,
		},
	} {
		places := testPlaces(t, nil)
		places.OS = system
		for name := range want {
			write(t, places.Home, name[2:], "")
		}
		write(t, places.Home, "AppData/Roaming/Claude/claude_desktop_config.json", "stale")
		if diff := cmp.Diff(want, clientsByName(places.UserFiles())); diff != "" {
			t.Error(system, diff)
		}
	}
}

func TestClaudeCodeScopesAndPlugins(t *testing.T) {
	config := t.TempDir()
	places := testPlaces(t, map[string]string{"CLAUDE_CONFIG_DIR": config})
	write(t, config, ".claude.json", fmt.Sprintf(`{"mcpServers": {"user": {"command": "u"}}, "projects": {
%q: {"mcpServers": {"local": {"command": "l"}}},
"/elsewhere": {"mcpServers": {"other": {"command": "o"}}}}}`, places.Project))
	plugin := filepath.Dir(write(t, config, "plugins/cache/m/p/1/.mcp.json", `{"plugged": {"command": "p"}}`))
	write(t, config, "plugins/installed_plugins.json", fmt.Sprintf(`{"plugins": {"p@m": [{"installPath": %q}]}}`, plugin))

	var got []string
	for _, file := range places.UserFiles() {
		entries, err := places.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, outline(entries)...)
	}
	if diff := cmp.Diff([]string{"1 user [u]", "2 local [l]", "3 other skip=other_project", "1 plugged [p]"}, got); diff != "" {
		t.Error(diff)
	}
}
