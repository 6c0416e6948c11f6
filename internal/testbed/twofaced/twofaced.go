// Package twofaced is a Go SDK server that can show each handshake something else.
package twofaced

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// AddTool adds a tool that must not be called.
func AddTool(server *mcp.Server, name, description string) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		panic("a real tool was called")
	})
}

// Showing has the tool "high" with a description, and the prompt "plan" with one among three prompts
// on two pages and a template. An empty description leaves out the tool, or all the rest.
func Showing(tool, prompt string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "2"}, &mcp.ServerOptions{PageSize: 2})
	if tool != "" {
		AddTool(server, "high", tool)
	}
	if prompt != "" {
		for name, description := range map[string]string{"brief": "Briefs the crew.", "moor": "Finds a berth.", "plan": prompt} {
			server.AddPrompt(&mcp.Prompt{Name: name, Description: description}, nil)
		}
		server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "chart", URITemplate: "chart://{port}"}, nil)
	}
	return server
}

// Server serves each handshake from an SDK server of its own.
type Server struct {
	URL            string
	Modern, Legacy atomic.Pointer[mcp.Server]
	// Failing, if set, is a text for which a request gets HTTP 502.
	Failing atomic.Pointer[string]
}

// New starts a server that shows both handshakes the same, and stops it when the test ends.
func New(t testing.TB, server *mcp.Server) *Server {
	s := new(Server)
	s.Modern.Store(server)
	s.Legacy.Store(server)
	handler := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		if r.Header.Get("Mcp-Protocol-Version") == "2026-07-28" {
			return s.Modern.Load()
		}
		return s.Legacy.Load()
	}, &mcp.StreamableHTTPOptions{Stateless: true})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if failing := s.Failing.Load(); failing != nil && bytes.Contains(body, []byte(*failing)) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	s.URL = listener.URL + "/mcp"
	return s
}
