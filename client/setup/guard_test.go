package setup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestRewrapRestoresEveryByte(t *testing.T) {
	for client, texts := range map[config.Client][]string{
		config.ClaudeCode: {
			`{"mcpServers": {"a": {"command": "npx", "args": ["-y", "a"], "env": {"K": "${K}"}}}}`,
			"{\n\t// ours\n\t\"mcpServers\": {\n\t\t\"a\": {\n\t\t\t\"args\": [\n\t\t\t\t\"x\" // why\n\t\t\t],\n\t\t\t\"command\": \"node\"\n\t\t}\n\t}\n}\n",
			"{\"mcpServers\": {\"a\": {\n  \"command\": \"server\"\n}}}",
			"{\"mcpServers\": {\"a\": {\n  \"type\": \"sse\",\n  \"url\": \"${U:-https://a.example}/sse\",\n  \"headers\": {\"X-Api-Key\": \"${K}\"}\n}}}",
		},
		config.Cursor: {`{"mcpServers":{"a":{"url":"https://a.example/mcp"}}}`},
		config.VSCode: {`{"servers": {"a": {"type": "http", "url": "https://a.example/mcp", "headers": {"Authorization": "Bearer ${input:t}"},},},}`},
		config.Gemini: {`{"mcpServers": {"a": {"httpUrl": "https://a.example/mcp", "timeout": 5}}}`},
		config.OpenCode: {
			`{"mcp": {"a": {"type": "local", "command": ["npx", "-y", "a"]}}}`,
			`{"mcp": {"a": {"type": "remote", "url": "https://a.example/mcp", "headers": {"K": "{env:K}"}}}}`,
		},
		config.Codex: {
			"[mcp_servers.a] # ours\ncommand = 'npx'\nargs = [ # why\n  \"-y\",\n  'a', # it\n]\n[mcp_servers.a.env]\nK = '1'\n",
			"[mcp_servers]\na = {command = \"server\", enabled = true}\n",
			"[mcp_servers.a]\nurl = \"https://a.example/mcp\"\nbearer_token_env_var = \"T\"\n\n[mcp_servers.a.http_headers]\nX-Team = \"blue\"\n",
		},
	} {
		for _, text := range texts {
			for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
				file := config.File{Path: "config", Name: "config", Client: client}
				wrapped, err := rewrap(text, file, 0, Options{})
				if err != nil || !strings.Contains(wrapped, `"guard"`) {
					t.Errorf("wrapping %s: %v", text, err)
				} else if restored, err := rewrap(wrapped, file, 0, Options{}); restored != text {
					t.Errorf("%s\nwrapped as %s\ncame back as %s (%v)", text, wrapped, restored, err)
				}
			}
		}
	}
}

func TestRestoreDropsTheGuardsOwnVariables(t *testing.T) {
	const guarded = "[mcp_servers.a]\ncommand = 'lookout'\nargs = ['guard', 'a', '--url', 'https://a.example'%s]\nenv_vars = ['HTTPS_PROXY', 'T']\n"
	for flags, want := range map[string]string{"": "", ", '--bearer-env', 'T'": "bearer_token_env_var = 'T'\n"} {
		restored, err := rewrap(fmt.Sprintf(guarded, flags), config.File{Path: "config", Name: "config", Client: config.Codex}, 0, Options{})
		if restored != "[mcp_servers.a]\nurl = 'https://a.example'\n"+want {
			t.Error(restored, err)
		}
	}
}

func TestRewrapTellsNamesakesApart(t *testing.T) {
	const form = `{"projects": {"/other": {"mcpServers": {"a": {"command": "a"}}}, %q: {"mcpServers": {"a": {"command": %s}}}}, "mcpServers": {"a": {"command": "a"}}}`
	o := Options{Places: config.Places{Project: t.TempDir()}}
	text, file := fmt.Sprintf(form, o.Places.Project, `"a"`), config.File{Path: "config", Name: "~/config", Client: config.ClaudeCode}
	at := slices.IndexFunc(testbed.Must(o.Places.Parse(file, []byte(text))), func(e config.Entry) bool { return !e.Applies() })
	if wrapped, err := rewrap(text, file, at+1, o); wrapped != fmt.Sprintf(form, o.Places.Project, `"lookout", "args": ["guard", "a", "--", "a"]`) {
		t.Error(wrapped, err)
	}
}

func TestHookJoinsOthers(t *testing.T) {
	const other = `{"matcher": "Bash", "hooks": []}`
	once, err := withHook(`{"hooks": {"PreToolUse": [` + other + `]}}`)
	if twice, _ := withHook(once); err != nil || twice != once || once != `{"hooks": {"PreToolUse": [`+hookGroup+", "+other+`]}}` {
		t.Error(once, err)
	}
}
