// Package servers runs lookout check on stock MCP servers, none of which may draw a finding.
package servers

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	markmcp "github.com/mark3labs/mcp-go/mcp"
	markserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
)

const (
	legacy = "2025-11-25"
	modern = "2026-07-28"

	streamable = "streamable-http"
)

// expected is what a check must see, besides no finding.
type expected struct {
	transport, revision string
	tools               int
}

func (want expected) check(t *testing.T, args ...string) harness.Report {
	t.Helper()
	return want.checkRefused(t, nil, args...)
}

// checkRefused is for a sound server that some clients refuse, by these rules.
func (want expected) checkRefused(t *testing.T, rules []string, args ...string) (report harness.Report) {
	t.Helper()
	harness.New(t).JSON(&report, "check", args...)
	report.RequireSound(t, want.tools, rules...)
	if report.Transport != want.transport || report.ProtocolRevision != want.revision {
		t.Errorf("%s over %s, want %s over %s", report.ProtocolRevision, report.Transport, want.revision, want.transport)
	}
	return report
}

func TestTheReferenceServer(t *testing.T) {
	script := harness.ReferenceServer(t)
	targets := map[string][]string{
		streamable: {harness.NodeServer(t, script, "streamableHttp").URL + "/mcp"},
		"sse":      {harness.NodeServer(t, script, "sse").URL + "/sse"},
		"stdio":    {"--", "node", script, "stdio"},
	}
	for profile, tools := range map[string]int{"bare": 13, "full": 17} {
		surfaces := map[string]bool{}
		for transport, target := range targets {
			t.Run(transport+" "+profile, func(t *testing.T) {
				report := expected{transport, legacy, tools}.check(t, append([]string{"--profile", profile}, target...)...)
				surfaces[report.SurfaceFingerprint] = true
			})
		}
		if len(surfaces) > 1 {
			t.Errorf("with profile %s the fingerprint depends on the transport: %v", profile, surfaces)
		}
	}
}

func TestTypeScriptServers(t *testing.T) {
	for _, peer := range []struct{ sdk, form, revision string }{
		{"1", "stateful", legacy}, {"1", "stateless", legacy}, {"1", "json", legacy},
		{"2", "stateful", legacy}, {"2", "stateless", legacy}, {"2", "json", legacy},
		{"2", "handler", modern}, {"2", "handler-json", modern}, {"2", "modern-only", modern},
	} {
		t.Run(peer.sdk+" "+peer.form, func(t *testing.T) {
			t.Parallel()
			server := harness.NodeServer(t, "testdata/server.js", peer.sdk, peer.form)
			refusals := map[string][]string{"modern-only": {"no_initialize"}}[peer.form]
			expected{streamable, peer.revision, 2}.checkRefused(t, refusals, server.URL+"/mcp")
			if open := harness.GetJSON[int]("%s/sessions", server.URL); open != 0 {
				t.Errorf("%d sessions were left open", open)
			}
		})
	}
}

func TestAColdStartIsNoChange(t *testing.T) {
	const script, pastDiscover = "testdata/waking.js", "4000"
	same := func(t *testing.T, transport string, warm []string, cold func() []string) {
		t.Parallel()
		want, approved := expected{transport, modern, 1}, filepath.Join(t.TempDir(), "approved.json")
		want.check(t, append([]string{"--save", approved}, warm...)...)
		if state := want.check(t, append([]string{"--baseline", approved}, cold()...)...).State(check.SurfaceUnchanged); state != check.Verified {
			t.Errorf("the surface is %s", state)
		}
	}
	t.Run("http", func(t *testing.T) {
		url := harness.NodeServer(t, script, pastDiscover).URL
		same(t, streamable, []string{url}, func() []string {
			harness.GetJSON[bool]("%s/sleep", url)
			return []string{url}
		})
	})
	t.Run("stdio", func(t *testing.T) {
		path := testbed.Must(filepath.Abs(script))
		same(t, "stdio", []string{"--", "node", path, "0"}, func() []string { return []string{"--", "node", path, pastDiscover} })
	})
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type tideQuery struct {
	Harbour string `json:"harbour" jsonschema:"the harbour's name"`
	Days    *int   `json:"days,omitempty"`
}

type tide struct {
	Heights []float64 `json:"heights"`
}

func TestGoSDKServers(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1"}, &mcp.ServerOptions{PageSize: 2})
	for i := range 5 {
		mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprint("get_tide_", i), Description: "Gives the tide at a harbour."},
			func(context.Context, *mcp.CallToolRequest, tideQuery) (*mcp.CallToolResult, tide, error) {
				t.Error("a tool was called")
				return nil, tide{}, nil
			})
	}
	get := func(*http.Request) *mcp.Server { return server }
	handler := func(options mcp.StreamableHTTPOptions) http.Handler {
		return mcp.NewStreamableHTTPHandler(get, &options)
	}
	for name, peer := range map[string]struct {
		handler http.Handler
		expected
	}{
		"stateful":       {handler(mcp.StreamableHTTPOptions{}), expected{streamable, legacy, 5}},
		"stateful json":  {handler(mcp.StreamableHTTPOptions{JSONResponse: true}), expected{streamable, legacy, 5}},
		"resumable":      {handler(mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}), expected{streamable, legacy, 5}},
		"stateless":      {handler(mcp.StreamableHTTPOptions{Stateless: true}), expected{streamable, modern, 5}},
		"stateless json": {handler(mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}), expected{streamable, modern, 5}},
		"sse":            {mcp.NewSSEHandler(get, nil), expected{"sse", legacy, 5}},
	} {
		t.Run(name, func(t *testing.T) { peer.check(t, serve(t, peer.handler)) })
	}
}

func TestMark3LabsServers(t *testing.T) {
	server := markserver.NewMCPServer("tides", "1", markserver.WithPaginationLimit(2))
	never := func(context.Context, markmcp.CallToolRequest) (*markmcp.CallToolResult, error) {
		t.Error("a tool was called")
		return markmcp.NewToolResultText(""), nil
	}
	server.AddTool(markmcp.NewTool("get_tide", markmcp.WithDescription("Gives the tide."), markmcp.WithString("harbour", markmcp.Required())), never)
	server.AddTool(markmcp.NewTool("get_tides", markmcp.WithInputSchema[tideQuery](), markmcp.WithOutputSchema[tide]()), never)
	server.AddTool(markmcp.NewTool("list_harbours"), never)
	server.AddTool(markmcp.NewTool("list_seas"), never)
	for name, peer := range map[string]struct {
		handler http.Handler
		path    string
		expected
	}{
		"default":   {markserver.NewStreamableHTTPServer(server), "/mcp", expected{streamable, modern, 4}},
		"stateful":  {markserver.NewStreamableHTTPServer(server, markserver.WithStateful(true)), "/mcp", expected{streamable, modern, 4}},
		"stateless": {markserver.NewStreamableHTTPServer(server, markserver.WithStateLess(true)), "/mcp", expected{streamable, modern, 4}},
		"sse":       {markserver.NewSSEServer(server), "/sse", expected{"sse", legacy, 4}},
	} {
		t.Run(name, func(t *testing.T) { peer.check(t, serve(t, peer.handler)+peer.path) })
	}
}
