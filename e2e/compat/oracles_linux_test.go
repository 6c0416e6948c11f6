package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/e2e/clients"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// An oracle connects a real client to every server. loaded has the mark of each tool that the client
// loaded, and log whatever it said of the others.
type oracle func(t *testing.T, urls []string) (loaded, log string)

func outputOf(t *testing.T, cmd *exec.Cmd) (stdout, stderr string) {
	var log bytes.Buffer
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd.Path, err, &log)
	}
	return string(out), log.String()
}

func typeScript(major string) oracle {
	return func(t *testing.T, urls []string) (loaded, log string) {
		return outputOf(t, harness.Node(t, "testdata/typescript.js", append([]string{major}, urls...)...))
	}
}

func python(t *testing.T, urls []string) (loaded, log string) {
	const interpreter = "/opt/mcp-python/bin/python"
	if _, err := os.Stat(interpreter); err != nil {
		testbed.Missing(t, "the Python SDK, from make e2e-deps")
	}
	cmd := exec.Command(interpreter, append([]string{"testdata/python.py"}, urls...)...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return outputOf(t, cmd)
}

func goSDK(t *testing.T, urls []string) (loaded, log string) {
	var tools, errs strings.Builder
	for _, url := range urls {
		client := mcp.NewClient(&mcp.Implementation{Name: "oracle", Version: "1"}, nil)
		session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil)
		if err != nil {
			fmt.Fprintln(&errs, url, err)
			continue
		}
		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil {
				fmt.Fprintln(&errs, url, err)
				break
			}
			fmt.Fprintln(&tools, tool.Name, tool.Description)
		}
		session.Close()
	}
	return tools.String(), errs.String()
}

// agent starts a client with many servers at once. What it loaded is what it offers to the model.
func agent(client clients.Client) oracle {
	const serversPerStart = 120
	return func(t *testing.T, urls []string) (loaded, log string) {
		for batch := range slices.Chunk(urls, serversPerStart) {
			model, offered := recordingModel(t)
			session := client.New(t, model)
			cmd := session.Prompt("Go.", configure(session, batch)...)
			said, _ := cmd.CombinedOutput() // it fails, since the model refuses
			if offered() == "" {
				t.Fatalf("the model was offered nothing:\n%s", said)
			}
			loaded, log = loaded+offered(), log+string(said)
		}
		return loaded, log
	}
}

// serverName gives the first servers a single letter, which leaves most room for their tools' names.
func serverName(i int) string {
	if i < 26 {
		return string(rune('a' + i))
	}
	return "s" + strconv.Itoa(i)
}

// configure adds the servers, and gives the arguments that make the client wait for all of them.
func configure(session *clients.Session, urls []string) (args []string) {
	entries := func(entry func(url string) object) string {
		named := object{}
		for i, url := range urls {
			named[serverName(i)] = entry(url)
		}
		return string(testbed.Must(json.Marshal(named)))
	}
	switch session.Client {
	case clients.ClaudeCode:
		session.Write("servers.json", `{"mcpServers":`+entries(func(url string) object { return object{"type": "http", "url": url, "alwaysLoad": true} })+"}")
		session.Env = append(session.Env, "ENABLE_TOOL_SEARCH=false", "MCP_CONNECTION_NONBLOCKING=false", "MCP_TIMEOUT=300000", "MCP_CONNECT_TIMEOUT_MS=300000", "DISABLE_COMPACT=1")
		return []string{"--mcp-config", "servers.json"}
	case clients.Codex:
		config := "mcp_optional_startup_grace_ms = 0\n"
		for i, url := range urls {
			config += fmt.Sprintf("[mcp_servers.%s]\nurl = %q\nstartup_timeout_sec = 300\n", serverName(i), url)
		}
		session.Write(".codex/config.toml", config)
		return []string{"--model", "local"} // for a model that it knows, it offers tools only through a search
	case clients.Gemini:
		session.Write(".gemini/settings.json", `{"mcpServers":`+entries(func(url string) object { return object{"httpUrl": url, "trust": true} })+"}")
		// Unattended, it would otherwise hide a server's write_file along with its own. The model calls nothing.
		return []string{"--model", "gemini-2.5-pro", "--approval-mode", "yolo"}
	case clients.OpenCode:
		session.Write("opencode.json", `{"mcp":`+entries(func(url string) object {
			return object{"type": "remote", "url": url, "oauth": false, "timeout": 300000}
		})+"}")
	}
	return nil
}

// recordingModel refuses every request, and keeps the tools that it was offered.
func recordingModel(t *testing.T) (origin string, offered func() string) {
	var mu sync.Mutex
	var all strings.Builder
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Tools json.RawMessage }
		if json.NewDecoder(r.Body).Decode(&request) == nil {
			mu.Lock()
			defer mu.Unlock()
			all.Write(request.Tools)
		}
		testbed.WriteJSON(w, http.StatusBadRequest, `{"type":"error","error":{"type":"invalid_request_error","message":"Enough."}}`)
	}))
	t.Cleanup(model.Close)
	return model.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return all.String()
	}
}
