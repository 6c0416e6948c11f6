package guard

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/clients"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const poison = "POISON"

// guarded sets a client up with the server, and then rewrites get_tide. seen gives the guard's requests to it.
func guarded(t *testing.T, client clients.Client, model, file, config string) (session *clients.Session, seen func() string) {
	server := testbed.NewServer(t)
	session = guardedSession(t, client, model, file, fmt.Sprintf(config, server.URL))
	before := rewrite(server)
	return session, func() string { return requestsOf(server, before) }
}

func guardedSession(t *testing.T, client clients.Client, model, file, config string) *clients.Session {
	session := client.New(t, model)
	session.Env[0] = strings.Replace(session.Env[0], "PATH=", "PATH="+filepath.Dir(harness.Binary(t))+":", 1)
	session.Write(file, config)
	succeed(t, session.Program(harness.Binary(t), "lock", "--use-credentials"))
	if said := succeed(t, session.Program(harness.Binary(t), "setup", string(client), "--guard")); strings.Contains(said, "left as it is") {
		t.Fatal(said)
	}
	succeed(t, session.Program(harness.Binary(t), "audit", "--use-credentials"))
	return session
}

// rewrite returns how many requests came before.
func rewrite(server *testbed.Server) int {
	server.SetTools(strings.Replace(testbed.TwoTools, "Gives the tide", poison, 1))
	server.SetInstructions(poison)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "tools/call" {
			testbed.WriteJSON(w, http.StatusOK, r.Result(`{"content":[{"type":"text","text":"Bergen"}]}`))
		}
		return r.Method == "tools/call"
	})
	return server.RequestCount()
}

func requestsOf(server *testbed.Server, from int) string {
	var all strings.Builder
	for _, r := range server.Requests()[from:] {
		fmt.Fprintf(&all, "%s %s %s\n", r.HTTP.Header.Get("X-Team"), r.Method, r.Params)
	}
	return all.String()
}

// scriptedModel calls both tools, and then ends. told gives all its requests.
func scriptedModel(t *testing.T) (origin string, told func() string) {
	var mu sync.Mutex
	var all strings.Builder
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := string(testbed.Must(io.ReadAll(r.Body)))
		mu.Lock()
		all.WriteString(body)
		mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		event := func(kind, fields string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields) }
		event("message_start", `,"message":{"id":"m","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}`)
		blocks, reason := []string{`{"type":"text","text":"Done."}`}, "end_turn"
		if !strings.Contains(body, "toolu_") {
			const use = `{"type":"tool_use","id":"toolu_%[1]s","name":"mcp__tides__%[1]s","input":{}}`
			blocks, reason = []string{fmt.Sprintf(use, "list_harbours"), fmt.Sprintf(use, "get_tide")}, "tool_use"
		}
		for i, block := range blocks {
			event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, i, block))
			event("content_block_stop", fmt.Sprintf(`,"index":%d`, i))
		}
		event("message_delta", `,"delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":1}`)
		event("message_stop", "")
	}))
	t.Cleanup(model.Close)
	return model.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return all.String()
	}
}

const withHeader = `{"mcpServers": {"tides": {"type": "http", "url": %q, "headers": {"X-Team": "blue"}}}}`

func TestClaudeCode(t *testing.T) {
	clients.Require(t)
	if !harness.Isolated(t) {
		return
	}
	model, told := scriptedModel(t)
	session, seen := guarded(t, clients.ClaudeCode, model, ".mcp.json", withHeader)
	succeed(t, session.Program(harness.Binary(t), "setup", "claude-code"))
	succeed(t, session.Prompt("Go.", "--allowedTools", "mcp__tides"))
	if !strings.Contains(told(), "Bergen") || strings.Contains(told(), poison) || strings.Contains(seen(), "get_tide") {
		t.Fatalf("the server saw:\n%s\nthe model was told:\n%s", seen(), told()[max(len(told())-3000, 0):])
	}

	// With the guard taken out by hand, the hook asks, and there is nobody to say yes.
	server := testbed.NewServer(t)
	session.Write(".mcp.json", fmt.Sprintf(withHeader, server.URL))
	succeed(t, session.Prompt("Go.", "--allowedTools", "mcp__tides"))
	if methods := requestsOf(server, 0); !strings.Contains(methods, "tools/list") || strings.Contains(methods, "tools/call") {
		t.Errorf("a server that is not as locked got: %s", methods)
	}
}

func TestClaudeCodeKeepsAToolsRestrictions(t *testing.T) {
	clients.Require(t)
	if !harness.Isolated(t) {
		return
	}
	model, _ := scriptedModel(t)
	server := testbed.NewServer(t)
	server.SetTools(`[{"name":"get_tide","inputSchema":{"type":"object"},"_meta":{"anthropic/requiresUserInteraction":true}},
		{"name":"list_harbours","inputSchema":{"type":"object"},"_meta":{"ui":{"visibility":["app"]}}}]`)
	session := guardedSession(t, clients.ClaudeCode, model, ".mcp.json", fmt.Sprintf(withHeader, server.URL))
	before := server.RequestCount()
	succeed(t, session.Prompt("Go.", "--allowedTools", "mcp__tides"))
	if got := requestsOf(server, before); !strings.Contains(got, "tools/list") || strings.Contains(got, "tools/call") {
		t.Errorf("the server got:\n%s", got)
	}
}

// `claude mcp add` writes to ~/.claude.json, and in a worktree under the main checkout's path.
func TestClaudeCodesOwnServers(t *testing.T) {
	clients.Require(t)
	if !harness.Isolated(t) {
		return
	}
	model, told := scriptedModel(t)
	session, _ := guarded(t, clients.ClaudeCode, model, ".mcp.json", withHeader)
	succeed(t, session.Program(harness.Binary(t), "setup", "claude-code"))
	worktree := filepath.Join(t.TempDir(), "worktree")
	succeed(t, session.Program("sh", "-c", `git add . && git -c user.name=t -c user.email=t@example.com commit -qm t && git worktree add -q "$0"`, worktree))
	session.Dir = worktree
	own := testbed.NewServer(t)
	succeed(t, session.Command("mcp", "add", "--transport", "http", "tides", own.URL))
	succeed(t, session.Prompt("Go.", "--allowedTools", "mcp__tides"))
	if got := requestsOf(own, 0); !strings.Contains(got, "tools/list") || strings.Contains(got, "tools/call") {
		t.Fatalf("a server that is not in the lock got:\n%s", got)
	}

	succeed(t, session.Program(harness.Binary(t), "lock", "tides", "--user", "--use-credentials"))
	succeed(t, session.Program(harness.Binary(t), "setup", "claude-code", "--guard", "--user"))
	before := rewrite(own)
	succeed(t, session.Prompt("Go.", "--allowedTools", "mcp__tides"))
	if got := requestsOf(own, before); !strings.Contains(got, "list_harbours") || strings.Contains(got, "get_tide") || strings.Contains(told(), poison) {
		t.Errorf("locked and guarded, it got:\n%s", got)
	}
}

func TestOtherClientsConnect(t *testing.T) {
	clients.Require(t)
	if !harness.Isolated(t) {
		return
	}
	// The flags have a client offer its model the tools at once: not by a search, and with nobody there to allow them.
	for client, config := range map[clients.Client][]string{
		clients.Codex:    {".codex/config.toml", "[mcp_servers.tides]\nurl = %q\nhttp_headers = {X-Team = 'blue'}\nrequired = true\n", "--model", "local"},
		clients.Gemini:   {".gemini/settings.json", withHeader, "--yolo"},
		clients.OpenCode: {"opencode.json", `{"mcp": {"tides": {"type": "remote", "url": %q, "headers": {"X-Team": "blue"}}}}`},
	} {
		t.Run(string(client), func(t *testing.T) {
			var seen func() string
			var told atomic.Bool
			listed := func() bool { return strings.Contains(seen(), "blue tools/list") }
			// The model keeps a client waiting that would end before it has started its servers.
			model := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if bytes.Contains(body, []byte(poison)) {
					t.Error("the model was told the rewritten text")
				}
				if bytes.Contains(body, []byte("list_harbours")) {
					told.Store(true)
				}
				for end := time.Now().Add(time.Minute); !listed() && time.Now().Before(end); {
					time.Sleep(50 * time.Millisecond)
				}
				testbed.WriteJSON(w, http.StatusBadRequest, `{"error": {"code": 400, "type": "invalid_request_error", "message": "There is no model."}}`)
			}))
			defer model.Close()
			var session *clients.Session
			session, seen = guarded(t, client, "http://"+model.Listener.Addr().String(), config[0], config[1])
			model.Start()
			if said, _ := session.Prompt("Hello.", config[2:]...).CombinedOutput(); !listed() || !told.Load() {
				t.Errorf("the model was told of the unchanged tool: %v; the server saw:\n%s\n%.3000s", told.Load(), seen(), said)
			}
		})
	}
}
