package server_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/server"
)

// BenchmarkLookup sets one check_mcps call beside a go-sdk tool that does nothing, both with no network.
func BenchmarkLookup(b *testing.B) {
	s := newInstance(b, server.Options{})
	watched := s.Watch("io.github.acme/tides", testbed.TwoTools)
	empty := mcp.NewServer(&mcp.Implementation{Name: "empty"}, nil)
	empty.AddTool(&mcp.Tool{Name: "empty", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
	baseline := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return empty }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	run := func(name string, h http.Handler, message, want string) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if w := ask(h, "/mcp", message); !strings.Contains(w.Body.String(), want) {
					b.Fatal(w.Body)
				}
			}
		})
	}
	run("empty tool", baseline, call("empty", `{}`), `"result"`)
	run("by ref", s, call("check_mcps", `{"targets":["io.github.acme/tides"]}`), `"tracked"`)
	run("by URL", s, call("check_mcps", `{"targets":["`+watched.URL+`"]}`), `"tracked"`)
}
