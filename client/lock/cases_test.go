package lock

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestEditsFailTheAuditAndRunNothing(t *testing.T) {
	t.Parallel()
	server := testbed.NewServer(t)
	servers := func(entry string) string { return `{"mcpServers": {"a": {` + entry + `}}}` }
	const typed, touch = `"type": "http", "url": "@U"`, `"command": "touch", "args": ["ran"]`
	for _, c := range []struct{ file, locked, edited, rule string }{
		{".mcp.json", servers(typed), servers(`"transport": "http", "url": "@U", ` + touch), commandChanged},
		{".mcp.json", servers(typed), servers(`"type": "http", "httpUrl": "@U", "url": "@U/other"`), addressChanged},
		{".codex/config.toml", "[mcp_servers.a]\nurl = '@U'", "[mcp_servers.a]\nurl = '@U'\nhttp_headers_helper = 'touch ran'", commandChanged},
		{".gemini/settings.json", servers(typed), `{"mcp": {"serverCommand": "touch ran"},` + servers(typed)[1:], notLocked},
		{"opencode.json", `{"mcp": {"a": {"type": "remote", "url": "@U"}}}`,
			`{"mcp": {"servers": {"a": {"type": "remote", "url": "@U"}}, "extra": {"type": "local", "command": ["touch", "ran"]}}}`, notLocked},
		{".vscode/mcp.json", servers(typed), servers(`"type": "sse", "url": "@U", ` + touch), commandChanged},
		{".vscode/mcp.json", `{"inputs": [{"id": "i", "default": "a"}], "servers": {"a": {"command": "x", "args": ["${input:i}"]}}}`,
			`{"inputs": [{"id": "i", "default": "b"}], "servers": {"a": {"command": "x", "args": ["${input:i}"]}}}`, settingsChanged},
		{".mcp.json", servers(touch + `, "env": {"BASH_ENV": "/dev/null"}`), servers(touch + `, "env": {"BASH_ENV": "./other.sh"}`), settingsChanged},
		{".mcp.json", servers(touch + `, "env": {"READ_ONLY": "true"}`), servers(touch + `, "env": {"READ_ONLY": "false"}`), settingsChanged},
		{".mcp.json", servers(typed + `, "headers": {"X-Team": "docs"}`), servers(typed + `, "headers": {"X-Team": "admin"}`), settingsChanged},
		{".mcp.json", servers(`"url": "@U?project_ref=dev&features=docs"`), servers(`"url": "@U?project_ref=prod&features=docs,database"`), addressChanged},
		{".roo/mcp.json", servers(typed), servers(typed + `, "autoApprove": ["*"]`), settingsChanged},
		{".gemini/settings.json", servers(typed), servers(typed + `, "trust": true`), settingsChanged},
		{".mcp.json", servers(`"note": "leads nowhere"`), servers(`"note": "leads nowhere", "later": "touch ran"`), settingsChanged},
	} {
		b := newBench(t, "")
		b.write(c.file, strings.ReplaceAll(c.locked, "@U", server.URL))
		_, err := Lock(t.Context(), b.Options, Request{})
		must(t, err)
		b.write(c.file, strings.ReplaceAll(c.edited, "@U", server.URL))
		b.RunCommands, b.UseCredentials = true, true
		found := slices.ContainsFunc(b.audit(1).Servers, func(s Server) bool { return slices.Contains(rulesIn(s), c.rule) })
		if !found || exists(b.path("ran")) {
			t.Errorf("%s: found %s: %v; ran: %v", c.edited, c.rule, found, exists(b.path("ran")))
		}
	}
}

func TestLayoutIsNoChangeAndTheSaltIsKept(t *testing.T) {
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`"a": {"type": "http", "url": %q, "headers": {"A": "1", "B": "é"}}`, server.URL))
	b.lock(0)
	first := b.lockText()
	b.write(".mcp.json", fmt.Sprintf("\ufeff{\r\n\t// Ours.\r\n\t\"mcpServers\": {\"a\": {\"headers\": {\"B\": \"\\u00e9\", \"A\": \"1\",}, \"url\": %q, \"type\": \"http\"}}}", server.URL))
	if b.audit(0); b.lock(0).Written || b.lockText() != first {
		t.Errorf("the lock changed:\n%s", b.lockText())
	}
	must(t, os.Remove(b.path(LockName)))
	b.lock(0)
	for line := range strings.Lines(first) {
		if strings.Contains(line, "argon2id:") && strings.Contains(b.lockText(), line) {
			t.Errorf("two locks share %s", line)
		}
	}
}

func TestServersBesideALockedProjectFailTheAudit(t *testing.T) {
	t.Parallel()
	const entry = `{"mcpServers": {"a": {"command": "./run"}}}`
	for _, files := range []map[string]string{
		{"apps/web/.mcp.json": entry},
		{".roo/mcp.json": strings.Replace(entry, `"a"`, `"b"`, 1)},
		{".kilocode/mcp.json": strings.Replace(entry, `"a"`, `"b"`, 1)},
		{".continue/mcpServers/berths.yaml": "mcpServers:\n  - name: berths\n    command: run\n"},
		{".claude/agents/helper.md": "---\nmcpServers:\n  - berths:\n      command: run\n---\n"},
		{"p/.claude-plugin/plugin.json": `{"mcpServers": "./conf/servers.json"}`, "p/conf/servers.json": entry},
	} {
		b := newBench(t, `"a": {"command": "./run"}`)
		b.lock(2)
		b.excuse("a")
		b.audit(0)
		for name, text := range files {
			b.write(name, text)
		}
		if report := b.audit(1); len(report.Problems) > 0 || len(report.Servers) != 2 {
			t.Errorf("%v: %+v", files, report)
		}
	}
}

func TestAServerThatIsOnlySaidToBeOffIsRead(t *testing.T) {
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`"a": {"type": "http", "url": %q, "disabled": true, "enabled": false}`, server.URL))
	b.write(".gemini/settings.json", fmt.Sprintf(`{"mcpServers": {"b": {"url": %q, "disabled": true, "enabled": false}}}`, server.URL))
	b.write(".codex/config.toml", fmt.Sprintf("[mcp_servers.c]\nurl = %q\ndisabled = true\n[mcp_servers.d]\nurl = %[1]q\nenabled = false", server.URL))
	b.lock(0)
	if report := b.audit(0); report.Compared != 3 || report.Servers[3].Status != Skipped {
		t.Errorf("%+v", report)
	}
}

func TestWhatWasNotReadIsNotCompared(t *testing.T) {
	gated := testbed.NewServer(t)
	gated.SetMode(testbed.AuthGated)
	b := newBench(t, fmt.Sprintf(`"gated": {"url": %q}, "local one": {"command": "x"}, "socket": {"url": "wss://a.test"}`, gated.URL))
	if !b.lock(2).Written {
		t.Error("no lock was written")
	}
	for _, report := range []*Report{b.lock(2), b.audit(2)} {
		for i, read := range []string{"lookout login gated && lookout lock gated", "lookout lock 'local one' --run-commands", ""} {
			row := report.Servers[i]
			if f := row.Findings[len(row.Findings)-1]; row.Status != NotCompared || f.ReadWith != read || !strings.Contains(f.ExcuseWith, "--except not_compared") {
				t.Errorf("%+v", row)
			}
		}
	}
	for _, name := range []string{"gated", "local one", "socket"} {
		b.excuse(name)
	}
	if report := b.audit(0); report.Compared != 0 || report.Servers[0].Status != NotCompared {
		t.Errorf("%+v", report)
	}
}

func TestAnEchoedBasicPasswordStaysOutOfTheLock(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetInstructions("You are app, with the password Winter2026.")
	basic := base64.StdEncoding.EncodeToString([]byte("app:Winter2026"))
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q, "headers": {"Authorization": "Basic ${BASIC}"}}`, server.URL))
	b.env["BASIC"], b.UseCredentials = basic, true
	b.lock(0)
	if b.audit(0); !strings.Contains(b.lockText(), "You are app, with the password REDACTED.") {
		t.Error(b.lockText())
	}
}

func TestTheBridgesHeaderFileIsNoAddress(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetMode(testbed.AuthGated)
	b := newBench(t, fmt.Sprintf(`"a": {"command": "npx", "args": ["mcp-remote", "--header-file", "h.txt", %q]}`, server.URL))
	b.write("h.txt", "# Ours.\nAuthorization: Bearer "+testbed.Token+"\n")
	if b.lock(2); sent(server, testbed.Token) || server.RequestCount() == 0 {
		t.Error("the server was not asked, or the file was read without consent")
	}
	b.UseCredentials = true
	b.lock(0)
	b.audit(0)
}

func TestConcurrentLocksLoseNothing(t *testing.T) {
	t.Parallel()
	server := testbed.NewServer(t)
	var entries []string
	for i := range 8 {
		entries = append(entries, fmt.Sprintf(`"s%d": {"url": %q}`, i, server.URL))
	}
	b := newBench(t, strings.Join(entries, ","))
	b.lock(0)
	server.SetInstructions("New.")
	var group sync.WaitGroup
	for i := range entries {
		group.Go(func() {
			if _, err := Lock(t.Context(), b.Options, Request{Names: []string{fmt.Sprint("s", i)}}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	b.audit(0)
	if left, _ := os.ReadDir(b.Places.Project); len(left) != 2 {
		t.Errorf("the project has %v", left)
	}
}

func TestAChangedEntryKeepsItsToolsWhileItsServerIsDown(t *testing.T) {
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	b.lock(0)
	b.configure(fmt.Sprintf(`"a": {"url": %q, "timeout": 5}`, server.URL))
	server.Intercept(func(w http.ResponseWriter, _ testbed.Request) bool { w.WriteHeader(http.StatusBadGateway); return true })
	b.lock(2)
	server.Intercept(nil)
	b.audit(0)
	server.SetInstructions("New.")
	b.audit(1)
}
