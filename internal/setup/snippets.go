package setup

import (
	"strings"

	"github.com/mcplookout/lookout/internal/clientconfig"
	"github.com/mcplookout/lookout/internal/jsonc"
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
		client      clientconfig.Client
		title, file string
	}{
		{clientconfig.ClaudeCode, "Claude Code", ".mcp.json"},
		{clientconfig.Cursor, "Cursor", ".cursor/mcp.json"},
		{clientconfig.VSCode, "VS Code", ".vscode/mcp.json"},
		{clientconfig.Codex, "Codex", ".codex/config.toml"},
		{clientconfig.ClaudeDesktop, "Claude Desktop", "claude_desktop_config.json"},
		{clientconfig.Windsurf, "Windsurf", "~/.codeium/windsurf/mcp_config.json"},
		{clientconfig.Gemini, "Gemini CLI", ".gemini/settings.json"},
		{clientconfig.Zed, "Zed", ".zed/settings.json"},
		{clientconfig.Cline, "Cline", "cline_mcp_settings.json"},
		{clientconfig.OpenCode, "OpenCode", "opencode.json"},
	} {
		config := tomlEntry(url)
		if c.client != clientconfig.Codex {
			text, _ := jsonc.Set(nil, []string{serverMap(c.client), serverName}, []byte(jsonEntry(c.client, url))) // An empty file takes any path.
			config = string(text)
		}
		snippet := Snippet{Title: c.title, File: c.file, Config: config}
		if _, err := layoutOf(string(c.client), Options{}); err == nil {
			snippet.Command = "lookout setup " + string(c.client) + " --url " + shellWord(url)
		}
		snippets = append(snippets, snippet)
	}
	return snippets
}

// ClaudeAddLine returns the command that adds the MCP endpoint at url to Claude Code.
func ClaudeAddLine(url string) string {
	return "claude mcp add --transport http " + serverName + " " + shellWord(url)
}

func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n\"'`$&|;<>()[]{}*?!#~\\") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
