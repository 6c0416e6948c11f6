package probe_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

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

// A server may list other tools under each revision, so a fall-back would read as a change.
func TestAPassingFaultDoesNotChooseTheRevision(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, fault := range map[string]http.HandlerFunc{
		"cold start": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"cut off": func(w http.ResponseWriter, _ *http.Request) {
			stream(w, "data: {")
			panic(http.ErrAbortHandler)
		},
		"empty stream": func(w http.ResponseWriter, _ *http.Request) { stream(w, ": hello\n\n") },
		"404":          status(http.StatusNotFound), "empty": status(http.StatusOK),
		"408": status(http.StatusRequestTimeout), "500": status(http.StatusInternalServerError),
		"502": status(http.StatusBadGateway), "503": status(http.StatusServiceUnavailable),
	} {
		for _, method := range []string{"server/discover", "tools/list"} {
			if name == "cold start" && method == "tools/list" {
				continue // it takes the whole run, which then has no list
			}
			t.Run(name+"/"+method, func(t *testing.T) {
				t.Parallel()
				server, faults := sdkServer(), new(atomic.Int64)
				both := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
				listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.Header.Get("Mcp-Method") == method && faults.Add(-1) >= 0 {
						fault(w, r)
					} else {
						both.ServeHTTP(w, r)
					}
				}))
				defer listener.Close()
				opts := probe.Options{URL: listener.URL}
				if name == "cold start" {
					opts.Budget.Discover = 3 * time.Second
				}
				faults.Store(1)
				look(t, opts).readsSDKServer(observation.StreamableHTTP, "2026-07-28")

				// One that lasts is the server's own, and its older list is what a client gets.
				faults.Store(100)
				o := look(t, opts).blameless().want(check.ToolsList, "").want(check.ErrorTaxonomy, "")
				if tries := 100 - faults.Load(); o.Facts.ProtocolRevision != "2025-11-25" || tries != 2 {
					t.Errorf("revision %s after %d tries", o.Facts.ProtocolRevision, tries)
				}
			})
		}
	}
}
