package probe_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// sdkServer has three tools, on pages of two.
func sdkServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "2"}, &mcp.ServerOptions{Instructions: "Ask about tides.", PageSize: 2})
	type input struct {
		Harbour string `json:"harbour"`
	}
	for _, name := range []string{"high", "low", "next"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Gives a tide."}, func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, any, error) {
			panic("a real tool was called")
		})
	}
	return server
}

func (o outcome) readsSDKServer(transport observation.Transport, revision string) outcome {
	o.t.Helper()
	o.blameless().notes().want(check.ToolsList, "").want(check.ErrorTaxonomy, "").want(check.DiscoveryHandshake, "")
	f := o.Facts
	if o.List == nil || o.List.Len() != 3 || o.List.Instructions() != "Ask about tides." || f.Transport != transport || f.ProtocolRevision != revision || *f.Server != (check.Server{Name: "tides", Version: "2"}) {
		o.t.Errorf("facts %+v", f)
	}
	return o
}

func TestGoSDKServers(t *testing.T) {
	streamable := func(opts mcp.StreamableHTTPOptions) func(*mcp.Server) http.Handler {
		return func(s *mcp.Server) http.Handler {
			return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, &opts)
		}
	}
	for name, c := range map[string]struct {
		handler   func(*mcp.Server) http.Handler
		transport observation.Transport
		revision  string
	}{
		"stateful":      {streamable(mcp.StreamableHTTPOptions{}), observation.StreamableHTTP, "2025-11-25"},
		"stateful JSON": {streamable(mcp.StreamableHTTPOptions{JSONResponse: true}), observation.StreamableHTTP, "2025-11-25"},
		"resumable":     {streamable(mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}), observation.StreamableHTTP, "2025-11-25"},
		"stateless":     {streamable(mcp.StreamableHTTPOptions{Stateless: true}), observation.StreamableHTTP, "2026-07-28"},
		"SSE": {func(s *mcp.Server) http.Handler {
			return mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return s }, nil)
		}, observation.SSE, "2025-11-25"},
	} {
		for _, profile := range []observation.Profile{observation.Bare, observation.Full} {
			t.Run(name+"/"+string(profile), func(t *testing.T) {
				server := sdkServer()
				listener := httptest.NewServer(c.handler(server))
				defer listener.Close()
				opts := probe.Options{URL: listener.URL + "/mcp", Profile: profile}
				first := look(t, opts).readsSDKServer(c.transport, c.revision)
				wantSameRecord(t, first, look(t, opts))
				eventually(t, "every session has ended", func() bool { return len(slices.Collect(server.Sessions())) == 0 })
			})
		}
	}
}
