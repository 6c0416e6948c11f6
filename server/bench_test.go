package server_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/server"
)

// BenchmarkLookup sets one check_mcps call beside a go-sdk tool that does nothing, both over loopback HTTP.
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
			web := httptest.NewServer(h)
			defer web.Close()
			b.ReportAllocs()
			for b.Loop() {
				request := must(http.NewRequest(http.MethodPost, web.URL+"/mcp", strings.NewReader(message)))
				request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
				response, err := web.Client().Do(request)
				if err != nil {
					b.Fatal(err)
				}
				body := string(must(io.ReadAll(response.Body)))
				if response.Body.Close(); !strings.Contains(body, want) {
					b.Fatal(body)
				}
			}
		})
	}
	run("empty tool", baseline, call("empty", `{}`), `"result"`)
	run("by ref", s, call("check_mcps", `{"targets":["io.github.acme/tides"]}`), `"tracked"`)
	run("by URL", s, call("check_mcps", `{"targets":["`+watched.URL+`"]}`), `"tracked"`)
}
