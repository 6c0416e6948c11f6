package config

import (
	"slices"
	"sync"
)

// Client is a program that reads a config.
type Client string

// The clients that other packages name. The table in clients has all of them.
const (
	ClaudeCode    Client = "claude-code"
	ClaudeDesktop Client = "claude-desktop"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Windsurf      Client = "windsurf"
	Codex         Client = "codex"
	Gemini        Client = "gemini-cli"
	Zed           Client = "zed"
	Cline         Client = "cline"
	OpenCode      Client = "opencode"
	// AnyClient stands for a file whose name does not tell: every client's shapes are accepted.
	AnyClient Client = "any"
)

// rules say how one client reads its configs. Where a rule is not known, the zero value reads
// more than the client might: nothing is switched off, and both an address and a command count.
type rules struct {
	client Client
	// project has the patterns of its files below any folder, weakest first.
	project []string
	user    []location
	// names are further endings of paths that tell a file of its own, when that is given by path.
	names []string

	// maps are the dotted paths at which it keeps servers, beside commonMaps.
	maps []string
	// commandLine is the dotted path of a string that starts one more server.
	commandLine string
	// namedLists is set if a list holds entries with a name, and not maps from name to entry.
	namedLists bool
	// merges is set if an entry's keys go over those of its namesake in a weaker file.
	merges bool

	// address, headers and env are the keys of these, strongest first, if not the usual ones.
	address, headers, env []string
	// noArgs is set if the command is one array, and args means nothing.
	noArgs bool
	wins   winner
	off    switches

	dialect  dialect
	envFiles envFiles
}

// winner is what counts in an entry that has both an address and a command.
type winner int

const (
	both winner = iota
	theAddress
	// byType is the address if the entry's type names a remote transport, and else the command.
	byType
)

// switches are the keys that switch an entry off.
type switches struct{ enabledFalse, disabledTrue bool }

// location is a pattern below one of the user's folders; see Places.folders.
type location struct{ folder, pattern string }

// commonMaps are read in every client's files, since clients take up each other's.
func commonMaps() []string { return []string{"mcpServers", "servers", "context_servers", codexServers} }

var clients = sync.OnceValue(func() []rules {
	var (
		editor   = dialect{prefix: true, places: true}
		anyForm  = dialect{braces: true, prefix: true, noSigil: true, places: true}
		enabled  = switches{enabledFalse: true}
		disabled = switches{disabledTrue: true}
	)
	return []rules{{
		client:   ClaudeCode,
		project:  []string{".mcp.json", ".claude/agents/**/*.md", pluginManifest},
		user:     []location{{"$CLAUDE_CONFIG_DIR|~", ".claude.json"}, {"$CLAUDE_CONFIG_DIR|~/.claude", "agents/**/*.md"}},
		names:    []string{"/.claude.json", "/managed-mcp.json"},
		wins:     byType,
		envFiles: envFiles{names: []string{".claude/settings.local.json", ".claude/settings.json"}},
		// Cursor and VS Code read the same .mcp.json.
		dialect: dialect{braces: true, prefix: true, places: true},
	}, {
		client: ClaudeDesktop,
		user:   []location{{"<claude desktop>", "claude_desktop_config.json"}},
		names:  []string{"/claude_desktop_config.json"},
	}, {
		client:  Cursor,
		project: []string{".cursor/mcp.json"},
		user:    []location{{"~", ".cursor/mcp.json"}},
		dialect: editor,
	}, {
		client:  VSCode,
		project: []string{".vscode/mcp.json", ".vscode/settings.json", "*.code-workspace", ".devcontainer/**/devcontainer.json", ".devcontainer.json"},
		user:    []location{{"<vscode>", "mcp.json"}, {"<vscode>", "settings.json"}, {"<vscode>", "profiles/*/mcp.json"}},
		names:   []string{"/user/mcp.json", "/user/settings.json", "devcontainer.json"},
		maps:    []string{"mcp.servers", "settings.mcp.servers", "customizations.vscode.mcp.servers", "customizations.vscode.settings.mcp.servers"},
		dialect: editor,
	}, {
		client: Windsurf,
		user: []location{{"~", ".codeium/windsurf/mcp_config.json"}, {"~", ".codeium/mcp_config.json"},
			{"<config>", "devin/mcp_config.json"}, {"<app data>", "devin/mcp_config.json"}},
		names:   []string{"/windsurf/mcp_config.json", "/.codeium/mcp_config.json", "/devin/mcp_config.json"},
		address: []string{"serverUrl", "url"},
		off:     disabled,
		dialect: editor,
	}, {
		client:  Codex,
		project: []string{".codex/config.toml"},
		user:    []location{{"$CODEX_HOME|~/.codex", "config.toml"}, {"$CODEX_HOME|~/.codex", "*.config.toml"}},
		names:   []string{".toml"},
		merges:  true,
		headers: []string{"http_headers"},
		off:     enabled,
	}, {
		client:  Gemini,
		project: []string{".gemini/settings.json", ".gemini/agents/*.md", extensionManifest},
		user: []location{{"$GEMINI_CLI_HOME|~", ".gemini/settings.json"}, {"$GEMINI_CLI_HOME|~", ".gemini/agents/*.md"},
			{"$GEMINI_CLI_HOME|~", ".gemini/extensions/*/" + extensionManifest}},
		names:       []string{"/gemini-cli/settings.json"},
		commandLine: "mcp.serverCommand",
		address:     []string{"httpUrl", "http_url", "url"},
		wins:        theAddress,
		envFiles:    envFiles{names: []string{".gemini/.env", ".env"}, dotenv: true},
		dialect:     dialect{braces: true, bare: true, places: true},
	}, {
		client:  Zed,
		project: []string{".zed/settings.json"},
		user:    []location{{"<config>", "zed/settings.json"}, {"<app data>", "zed/settings.json"}},
		names:   []string{"/zed/settings.json"},
		off:     enabled,
	}, {
		client: Cline,
		user: []location{{"$CLINE_DIR|~/.cline", "data/settings/cline_mcp_settings.json"}, {"$CLINE_MCP_SETTINGS_PATH", ""},
			{"<vscode>", "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"}},
		names:   []string{"/cline_mcp_settings.json"},
		off:     disabled,
		dialect: editor,
	}, {
		client:  OpenCode,
		project: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		user: []location{{"<config>", "opencode/config.json"}, {"<config>", "opencode/opencode.{json,jsonc}"}, {"~", ".opencode/opencode.{json,jsonc}"},
			{"$OPENCODE_CONFIG_DIR", "opencode.{json,jsonc}"}, {"$OPENCODE_CONFIG", ""}},
		names:   []string{"/opencode/config.json"},
		maps:    []string{"mcp", "mcp.servers"},
		merges:  true,
		env:     []string{"environment"},
		noArgs:  true,
		wins:    byType,
		off:     switches{enabledFalse: true, disabledTrue: true},
		dialect: dialect{noSigil: true},
	}, {
		client:  "roo",
		project: []string{".roo/mcp.json"},
		user:    []location{{"<vscode>", "globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"}},
		off:     disabled,
		dialect: editor,
	}, {
		client:  "kilo-code",
		project: []string{".kilocode/mcp.json"},
		user:    []location{{"<vscode>", "globalStorage/kilocode.kilo-code/settings/mcp_settings.json"}, {"~", ".kilocode/cli/global/settings/mcp_settings.json"}},
		off:     disabled,
		dialect: editor,
	}, {
		client:  "kilo",
		project: []string{"kilo.json", "kilo.jsonc", ".kilo/kilo.json", ".kilo/kilo.jsonc"},
		user:    []location{{"<config>", "kilo/kilo.{json,jsonc}"}},
		maps:    []string{"mcp"},
		merges:  true,
		env:     []string{"environment"},
		noArgs:  true,
		off:     enabled,
		dialect: dialect{noSigil: true},
	}, {
		client:     "continue",
		project:    []string{".continue/{mcpServers,agents,assistants}/**/*.{yaml,yml,json}"},
		user:       []location{{"~/.continue", "config.yaml"}, {"~/.continue", "mcpServers/**/*.{yaml,yml,json}"}},
		names:      []string{"/.continue/config.yaml"},
		namedLists: true,
		headers:    []string{"requestOptions.headers", "headers"},
		dialect:    dialect{braces: true},
	}, {
		client:  "copilot-cli",
		project: []string{".github/mcp.json", ".github/agents/*.md"},
		user:    []location{{"$COPILOT_HOME|~/.copilot", "mcp-config.json"}},
		names:   []string{"/.copilot/mcp-config.json"},
		maps:    []string{"mcp-servers"},
		dialect: anyForm,
	}, {
		client:  "kiro",
		project: []string{".kiro/settings/mcp.json"},
		user:    []location{{"~", ".kiro/settings/mcp.json"}},
		off:     disabled,
		dialect: anyForm,
	}, {
		client:  "antigravity",
		project: []string{".agents/mcp_config.json"},
		user:    []location{{"~", ".gemini/config/mcp_config.json"}},
		address: []string{"serverUrl", "url"},
		dialect: anyForm,
	}, {
		client:      AnyClient,
		maps:        []string{"mcp", "mcp.servers", "mcp-servers", "settings.mcp.servers", "customizations.vscode.mcp.servers"},
		commandLine: "mcp.serverCommand",
		namedLists:  true,
		address:     addressKeys(),
		headers:     []string{"headers", "http_headers", "requestOptions.headers"},
		env:         []string{"env", "environment", "envs"},
		dialect:     anyForm,
	}}
})

func (c Client) rules() rules {
	all := clients()
	if at := slices.IndexFunc(all, func(r rules) bool { return r.client == c }); at >= 0 {
		return all[at]
	}
	return all[len(all)-1]
}

func (c Client) dialect() dialect { return c.rules().dialect }
