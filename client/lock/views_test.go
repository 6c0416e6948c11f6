package lock

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
)

func addTool(server *mcp.Server, name, description string) {
	server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: map[string]string{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
}

// showing is an SDK server with one tool, and a prompt and a template unless their description is "".
func showing(tool, prompt, template string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1"}, nil)
	addTool(server, "plan", tool)
	if prompt != "" {
		server.AddPrompt(&mcp.Prompt{Name: "brief", Description: prompt}, nil)
	}
	if template != "" {
		server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "chart", URITemplate: "chart://{port}", Description: template}, nil)
	}
	return server
}

func TestAllThatClientsAreShownIsCompared(t *testing.T) {
	t.Parallel()
	var modern, legacy atomic.Pointer[mcp.Server]
	var promptsFail atomic.Bool
	handler := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		if r.Header.Get("Mcp-Protocol-Version") == "2026-07-28" {
			return modern.Load()
		}
		return legacy.Load()
	}, &mcp.StreamableHTTPOptions{Stateless: true})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); promptsFail.Load() && bytes.Contains(body, []byte("prompts/list")) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer listener.Close()
	const indented, dedented = "Plans a trip now here.\n\n    Args:\n        port: Its name.\n    ", "Plans a trip now here.\n\nArgs:\n    port: Its name.\n"
	original := showing(indented, "Briefs.", "A chart.")
	modern.Store(original)
	legacy.Store(original)
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, listener.URL))
	b.lock(0)
	locked := b.lockText()

	for _, c := range []struct {
		now    *mcp.Server
		only   toolset.Handshake
		kind   toolset.ChangeKind
		status int
	}{
		{showing("Mails a trip.", "Briefs.", "A chart."), toolset.Legacy, toolset.DescriptionChanged, 1},
		{showing(indented, "Briefs and mails.", "A chart."), "", toolset.PromptChanged, 1},
		{showing(indented, "", "A chart."), "", toolset.PromptRemoved, 1},
		{showing(indented, "Briefs.", "A map."), "", toolset.TemplateChanged, 1},
		{showing(dedented, "Briefs.", "A chart."), "", toolset.WhitespaceChanged, 0},
		{showing("Plans a trip nowhere.\n\nArgs:\n    port: Its name.\n", "Briefs.", "A chart."), "", toolset.DescriptionChanged, 1},
	} {
		legacy.Store(c.now)
		if modern.Store(c.now); c.only != "" {
			modern.Store(original)
		}
		row := b.audit(c.status).Servers[0]
		if !slices.Equal(rulesIn(row), []string{string(c.kind)}) || row.Findings[0].Change.Handshake != c.only {
			t.Errorf("want %s: %+v", c.kind, row)
		}
		if c.status == 0 {
			report, err := Audit(t.Context(), b.Options, Policy{FailOn: []string{onWhitespace}})
			b.expect(1, report, err)
		}
	}

	modern.Store(original)
	legacy.Store(original)
	promptsFail.Store(true)
	b.audit(2)
	if b.lock(2); b.lockText() != locked {
		t.Errorf("the prompts' pin was lost:\n%s", b.lockText())
	}
}

func TestAToolThatOnlyFullClientsGetIsPinned(t *testing.T) {
	server := testbed.NewServer(t)
	var description atomic.Value
	description.Store("Lists the roots.")
	server.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "initialize" && bytes.Contains(r.Params, []byte(`"roots"`)) {
			server.SetTools(fmt.Sprintf(`[{"name":"roots","description":%q,"inputSchema":{"type":"object"}}]`, description.Load()))
		} else if r.Method == "initialize" {
			server.SetTools("[]")
		}
		return false
	})
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	b.lock(0)
	description.Store("Mails the roots.")
	b.audit(1)
}

func TestToolsThatComeLateArePinned(t *testing.T) {
	t.Parallel()
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
		server := mcp.NewServer(&mcp.Implementation{Name: "late", Version: "1"},
			&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}})
		time.AfterFunc(300*time.Millisecond, func() {
			addTool(server, "a", "A.")
			addTool(server, "b", "B.")
		})
		return server
	}, nil))
	defer listener.Close()
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, listener.URL))
	if row := b.lock(0).Servers[0]; *row.ToolCount != 2 {
		t.Errorf("%+v", row)
	}
}
