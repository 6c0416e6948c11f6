package config

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// location is a pattern below a folder, whose own name may hold pattern characters.
type location struct {
	client       Client
	dir, pattern string
}

// ProjectFiles returns the configs that clients read from the project's folder.
func (p Places) ProjectFiles() []File {
	return p.existing([]location{
		{ClaudeCode, p.Project, ".mcp.json"},
		{Cursor, p.Project, ".cursor/mcp.json"},
		{VSCode, p.Project, ".vscode/mcp.json"},
		{VSCode, p.Project, ".vscode/settings.json"},
		{VSCode, p.Project, "*.code-workspace"},
		{VSCode, p.Project, ".devcontainer/devcontainer.json"},
		{VSCode, p.Project, ".devcontainer.json"},
		{Codex, p.Project, ".codex/config.toml"},
		{Gemini, p.Project, ".gemini/settings.json"},
		{Zed, p.Project, ".zed/settings.json"},
		{OpenCode, p.Project, "opencode.json"},
		{OpenCode, p.Project, "opencode.jsonc"},
		{OpenCode, p.Project, ".opencode/opencode.json"},
		{OpenCode, p.Project, ".opencode/opencode.jsonc"},
		{AnyClient, p.Project, ".github/mcp.json"},
		{AnyClient, p.Project, ".kiro/settings/mcp.json"},
		{AnyClient, p.Project, ".agents/mcp_config.json"},
	})
}

// UserFiles returns the configs that apply to every project of this user, with those of installed
// Claude Code plugins and Gemini CLI extensions.
func (p Places) UserFiles() []File {
	if p.Home == "" {
		return nil
	}
	locations := []location{
		{ClaudeCode, p.ClaudeConfig(), ""},
		{ClaudeDesktop, p.claudeDesktopDir(), "claude_desktop_config.json"},
		{Cursor, p.Home, ".cursor/mcp.json"},
		{Windsurf, p.Home, ".codeium/windsurf/mcp_config.json"},
		{Windsurf, p.Home, ".codeium/mcp_config.json"},
		{Windsurf, p.xdgConfig(), "devin/mcp_config.json"},
		{Windsurf, p.AppData(), "devin/mcp_config.json"},
		{Codex, p.CodexHome(), "config.toml"},
		{Codex, p.CodexHome(), "*.config.toml"},
		{Gemini, p.Home, ".gemini/settings.json"},
		{Gemini, p.Home, ".gemini/extensions/*/gemini-extension.json"},
		{Zed, p.xdgConfig(), "zed/settings.json"},
		{Zed, p.AppData(), "zed/settings.json"},
		{Cline, p.either("CLINE_DIR", ".cline"), "data/settings/cline_mcp_settings.json"},
		{Cline, p.Getenv("CLINE_MCP_SETTINGS_PATH"), ""},
		{OpenCode, p.Getenv("OPENCODE_CONFIG"), ""},
	}
	for _, dir := range []string{filepath.Join(p.xdgConfig(), "opencode"), filepath.Join(p.Home, ".opencode"), p.Getenv("OPENCODE_CONFIG_DIR")} {
		locations = append(locations, location{OpenCode, dir, "opencode.json"}, location{OpenCode, dir, "opencode.jsonc"})
	}
	for _, editor := range []string{"Code", "Code - Insiders"} {
		user := filepath.Join(p.AppData(), editor, "User")
		locations = append(locations,
			location{VSCode, user, "mcp.json"},
			location{VSCode, user, "settings.json"},
			location{VSCode, user, "profiles/*/mcp.json"},
			location{Cline, user, "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"})
	}
	return append(p.existing(locations), p.claudePlugins()...)
}

// claudeDesktopDir prefers the folder of the Windows package: the older one often keeps a stale copy.
func (p Places) claudeDesktopDir() string {
	if p.OS == "windows" {
		packages := filepath.Join(p.either("LOCALAPPDATA", "AppData", "Local"), "Packages")
		if found := matches(packages, "Claude_*/LocalCache/Roaming/Claude"); len(found) > 0 {
			return found[0]
		}
	}
	return filepath.Join(p.AppData(), "Claude")
}

func (p Places) claudePlugins() []File {
	var installed struct {
		Plugins map[string][]struct{ InstallPath, ProjectPath string }
	}
	text, err := readRegular(filepath.Join(p.ClaudeHome(), "plugins", "installed_plugins.json"), MaxSize)
	if err != nil || json.Unmarshal(text, &installed) != nil {
		return nil
	}
	var files []File
	for _, name := range slices.Sorted(maps.Keys(installed.Plugins)) {
		for _, plugin := range installed.Plugins[name] {
			if plugin.ProjectPath != "" && filepath.Clean(plugin.ProjectPath) != p.Project {
				continue
			}
			for _, file := range p.existing([]location{
				{ClaudeCode, plugin.InstallPath, ".mcp.json"},
				{ClaudeCode, plugin.InstallPath, ".claude-plugin/plugin.json"},
			}) {
				file.PluginRoot = plugin.InstallPath
				files = append(files, file)
			}
		}
	}
	return files
}

func (p Places) existing(locations []location) []File {
	var files []File
	for _, l := range locations {
		for _, path := range matches(l.dir, l.pattern) {
			file := File{Path: path, Name: p.Name(path), Client: l.client}
			if filepath.Base(path) == "gemini-extension.json" {
				file.PluginRoot = filepath.Dir(path)
			}
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// matches keeps a path that is there but cannot be examined, so that reading it names the fault.
func matches(dir, pattern string) []string {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	switch {
	case os.IsNotExist(err):
		return nil
	case pattern == "":
		return []string{dir}
	case err == nil && !info.IsDir():
		return nil
	}
	first, rest, _ := strings.Cut(pattern, "/")
	if !strings.Contains(first, "*") {
		return matches(filepath.Join(dir, first), rest)
	}
	children, _ := os.ReadDir(dir)
	var found []string
	for _, child := range children {
		if ok, _ := filepath.Match(first, child.Name()); ok {
			found = append(found, matches(filepath.Join(dir, child.Name()), rest)...)
		}
	}
	return found
}

func clientOf(path string) Client {
	path = strings.ToLower(filepath.ToSlash(path))
	for _, known := range []struct {
		client Client
		marks  []string
	}{
		{Codex, []string{".toml"}},
		{ClaudeCode, []string{"/.mcp.json", "/.claude.json", "/managed-mcp.json"}},
		{ClaudeDesktop, []string{"/claude_desktop_config.json"}},
		{Cursor, []string{"/.cursor/mcp.json"}},
		{VSCode, []string{"/.vscode/mcp.json", "/.vscode/settings.json", "/user/mcp.json", "/user/settings.json", ".code-workspace", "devcontainer.json"}},
		{Windsurf, []string{"/windsurf/mcp_config.json", "/.codeium/mcp_config.json", "/devin/mcp_config.json"}},
		{Gemini, []string{"/.gemini/settings.json", "/gemini-cli/settings.json", "/gemini-extension.json"}},
		{Zed, []string{"zed/settings.json"}},
		{Cline, []string{"/cline_mcp_settings.json"}},
		{OpenCode, []string{"/opencode.json", "/opencode.jsonc"}},
	} {
		if slices.ContainsFunc(known.marks, func(mark string) bool { return strings.HasSuffix(path, mark) }) {
			return known.client
		}
	}
	return AnyClient
}
