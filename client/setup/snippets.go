package setup

import (
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/jsonc"
	"github.com/mcplookout/lookout/internal/text"
)

// Snippet is how one client is connected to Lookout.
type Snippet struct {
	Title string
	// File is where Config goes.
	File   string
	Config string
	// Command writes the entry and the instruction. It is empty if `lookout setup` does not know the client.
	Command string
}

// Snippets returns each client's entry for the MCP endpoint at url.
func Snippets(url string) []Snippet {
	var snippets []Snippet
	for _, c := range []struct {
		client      config.Client
		title, file string
	}{
		{config.ClaudeCode, "Claude Code", ".mcp.json"},
		{config.Cursor, "Cursor", ".cursor/mcp.json"},
		{config.VSCode, "VS Code", ".vscode/mcp.json"},
		{config.Codex, "Codex", ".codex/config.toml"},
		{config.ClaudeDesktop, "Claude Desktop", "claude_desktop_config.json"},
		{config.Windsurf, "Windsurf", "~/.codeium/windsurf/mcp_config.json"},
		{config.Gemini, "Gemini CLI", ".gemini/settings.json"},
		{config.Zed, "Zed", ".zed/settings.json"},
		{config.Cline, "Cline", "cline_mcp_settings.json"},
		{config.OpenCode, "OpenCode", "opencode.json"},
	} {
		cfg := tomlEntry(url)
		if c.client != config.Codex {
			whole, _ := jsonc.Set(nil, []string{serverMap(c.client), ServerName}, []byte(jsonEntry(c.client, url))) // An empty file takes any path.
			cfg = string(whole)
		}
		snippet := Snippet{Title: c.title, File: c.file, Config: cfg}
		if _, err := layoutOf(string(c.client), Options{}); err == nil {
			snippet.Command = "lookout setup " + strings.TrimSuffix(string(c.client), "-cli") + " --url " + text.ShellWord(url)
		}
		snippets = append(snippets, snippet)
	}
	return snippets
}

// ClaudeAddLine returns the command that adds the MCP endpoint at url to Claude Code.
func ClaudeAddLine(url string) string {
	return "claude mcp add --transport http " + ServerName + " " + text.ShellWord(url)
}
