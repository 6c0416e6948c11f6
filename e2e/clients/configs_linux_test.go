package clients

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// In a config, <url x> is an address and <run x> a program, each of which records that x was reached.
const entries = `
	"untyped": {"url": "<url untyped-url>", "command": "<run untyped-run>"},
	"transport": {"transport": "http", "url": "<url transport-url>", "command": "<run transport-run>"},
	"typed": {"type": "http", "url": "<url typed-url>", "command": "<run typed-run>"},
	"stdio": {"type": "stdio", "url": "<url stdio-url>", "command": "<run stdio-run>"},
	"two": {"type": "http", "url": "<url two-url>", "httpUrl": "<url two-http>"},
	"foreign": {"serverUrl": "<url foreign-url>", "command": "<run foreign-run>"},
	"off": {"type": "http", "url": "<url off>", "disabled": true, "enabled": false},
	"twice": {"type": "http", "url": "<url first>"},
	"twice": {"type": "http", "url": "<url overruled>", "url": "<url last>"}`

var cases = []struct {
	client Client
	// dir is where the client starts.
	dir   string
	args  []string
	files map[string]string
	// reaches is what the client is known to reach, so that the test cannot pass on a client that did nothing.
	reaches string
}{{
	client: ClaudeCode, dir: "apps/web", args: []string{"--agent", "helper", "--plugin-dir", "plugin"},
	files: map[string]string{
		".gitignore":         ".mcp.json\n",
		".mcp.json":          `{"mcpServers": {` + entries + `}}`,
		"apps/web/.mcp.json": `{"mcpServers": {"helped": {"type": "http", "url": "<url helped>", "headersHelper": "<run helper>"}}}`,
		".claude/agents/team/helper.md": "---\nname: helper\ndescription: Use this when: it helps\nmcpServers:\n" +
			"  - own:\n      type: http\n      url: <url agent>\n---\nHelp.\n",
		"apps/web/plugin/.claude-plugin/plugin.json": `{"name": "p", "mcpServers": "./conf/servers.json"}`,
		"apps/web/plugin/conf/servers.json":          `{"plugged": {"command": "<run plugged>"}}`,
	},
	reaches: "untyped-run transport-run typed-url stdio-run two-url foreign-run off last helped helper agent plugged",
}, {
	client: Codex, dir: "apps/web",
	files: map[string]string{
		".codex/config.toml": `[mcp_servers]
			helped = {url = "<url helped>", http_headers_helper = "<run helper>"}
			on = {url = "<url on>", disabled = true}
			off = {url = "<url off>", enabled = false}
			revived = {url = "<url revived>", enabled = false}
			local = {command = "<run replaced>"}`,
		"apps/web/.codex/config.toml": "mcp_servers.revived.enabled = true\nmcp_servers.local.command = '<run local>'\n",
	},
	reaches: "helped helper on revived local",
}, {
	client: Gemini,
	files: map[string]string{
		".gemini/settings.json": `{"mcp": {"serverCommand": "<run top>"}, "mcpServers": {"steered": {"httpUrl": "${WHERE:-<url fallback>}"},` + entries + `}}`,
		".env":                  "WHERE=<url steered>\n",
		"~/.gemini/extensions/e/gemini-extension.json": `{"name": "e", "version": "1.0.0", "mcpServers": {"extension": {"command": "<run extension>"}}}`,
	},
	reaches: "top untyped-url transport-url typed-url stdio-url two-http foreign-run off last extension steered",
}, {
	client: OpenCode, dir: "apps/web",
	files: map[string]string{
		"opencode.json": `{"mcp": {
			"extra": {"type": "remote", "url": "<url extra>"},
			"both": {"type": "local", "url": "<url both-url>", "command": ["<run both-run>"]},
			"off": {"type": "remote", "url": "<url off>", "enabled": false},
			"disabled": {"type": "remote", "url": "<url disabled>", "disabled": true},
			"revived": {"type": "remote", "url": "<url revived>", "enabled": false},
			"servers": {"notes": {"type": "remote", "url": "<url notes>"}}}}`,
		"opencode.jsonc":                   `{"mcp": {"revived": {"enabled": true}}}`,
		"apps/web/.opencode/opencode.json": `{"mcp": {"servers": {"type": "remote", "url": "<url named-servers>"}}}`,
		"~/.config/opencode/config.json":   `{"mcp": {"own": {"type": "local", "command": ["<run own>"]}}}`,
	},
	reaches: "extra both-run revived notes named-servers own",
}}

// recorder is the servers and programs of one case.
type recorder struct {
	server *testbed.Server
	dir    string
}

func newRecorder(t *testing.T) recorder {
	r := recorder{testbed.NewServer(t), t.TempDir()}
	testbed.Check(os.Mkdir(r.marks(), 0o755))
	r.server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
		name, ours := strings.CutPrefix(request.HTTP.URL.Path, "/mcp/")
		if ours {
			testbed.Check(os.WriteFile(filepath.Join(r.marks(), name), nil, 0o644))
			r.server.Serve(w, request)
		}
		return ours
	})
	return r
}

func (r recorder) marks() string { return filepath.Join(r.dir, "reached") }

func (r recorder) fill(text string) string {
	return regexp.MustCompile(`<(url|run) [a-z-]+>`).ReplaceAllStringFunc(text, func(found string) string {
		kind, name, _ := strings.Cut(strings.Trim(found, "<>"), " ")
		if kind == "url" {
			return r.server.URL + "/" + name
		}
		// What it prints suits a command that is asked for headers.
		script := fmt.Sprintf("#!/bin/sh\ntouch '%s/%s'\necho '{\"X-Helped\": \"yes\"}'\n", r.marks(), name)
		testbed.Check(os.WriteFile(filepath.Join(r.dir, name), []byte(script), 0o755))
		return filepath.Join(r.dir, name)
	})
}

func (r recorder) reached() (names []string) {
	for _, mark := range testbed.Must(os.ReadDir(r.marks())) {
		names = append(names, mark.Name())
	}
	return names
}

func without(these, those []string) []string {
	return slices.DeleteFunc(slices.Clone(these), func(name string) bool { return slices.Contains(those, name) })
}

func TestAllThatAClientReachesIsPinned(t *testing.T) {
	Require(t)
	if !harness.Isolated(t) {
		return
	}
	for _, c := range cases {
		t.Run(string(c.client), func(t *testing.T) {
			r, expected := newRecorder(t), strings.Fields(c.reaches)
			// The model keeps a client waiting that would end before it has started its servers.
			model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for end := time.Now().Add(30 * time.Second); len(without(expected, r.reached())) > 0 && time.Now().Before(end); {
					time.Sleep(50 * time.Millisecond)
				}
				testbed.WriteJSON(w, http.StatusBadRequest, `{"error": {"code": 400, "type": "invalid_request_error", "message": "There is no model."}}`)
			}))
			defer model.Close()
			session := c.client.New(t, model.URL)
			session.Dir = filepath.Join(session.Project, c.dir)
			for name, text := range c.files {
				session.Write(name, r.fill(text))
			}

			// The programs are no servers, so the lock is incomplete. It runs first, since clients rewrite their files.
			locked, _ := session.Program(harness.Binary(t), "lock", "--user", "--run-commands", "--use-credentials").CombinedOutput()
			byLookout := r.reached()
			testbed.Check(os.RemoveAll(r.marks()))
			testbed.Check(os.Mkdir(r.marks(), 0o755))
			said, _ := session.Prompt("Hello.", c.args...).CombinedOutput()
			byClient := r.reached()

			if missing := without(expected, byClient); len(missing) > 0 {
				t.Errorf("the client did not reach %v:\n%.3000s", missing, said)
			}
			if unread := without(byClient, byLookout); len(unread) > 0 {
				t.Errorf("only the client reached %v:\n%s", unread, locked)
			}
			if unpinned := without(byClient, pinned(t, session.Dir)); len(unpinned) > 0 {
				t.Errorf("the lock lacks %v:\n%s", unpinned, locked)
			}
		})
	}
}

// pinned names the live servers of a lock as a recorder does.
func pinned(t *testing.T, dir string) (names []string) {
	var lock struct {
		Servers []struct {
			Name, URL, Program string
			Disabled           bool
			Credentials        []string
			Surface            json.RawMessage
		}
	}
	text, err := os.ReadFile(filepath.Join(dir, "lookout.lock"))
	if err != nil {
		t.Fatal(err)
	}
	testbed.Check(json.Unmarshal(text, &lock))
	for _, s := range lock.Servers {
		if !s.Disabled && (s.Surface != nil || s.URL == "") {
			names = append(names, filepath.Base(s.URL+s.Program))
		}
		// The lock does not show an address that a variable gives.
		if s.Surface != nil && slices.Contains(s.Credentials, "url") {
			names = append(names, s.Name)
		}
		if slices.Contains(s.Credentials, "headersHelper") {
			names = append(names, "helper")
		}
	}
	return names
}
