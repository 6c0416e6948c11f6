//nolint:staticcheck // Sampling and roots are deprecated, and clients still use them.
package guard

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
)

const asServer = "serve-on-stdio"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == asServer {
		_ = asking().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	m.Run()
}

func saying(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// asking has a tool that needs the client's model, person and roots, one that reports progress and
// waits to be cancelled, and one that waits until it has been.
func asking() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1"}, nil)
	add := func(name string, handler mcp.ToolHandler) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}}, handler)
	}
	// The SDK turns these into requests of its own under the revisions that have them.
	add("ask", func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answers := r.Params.InputResponses
		if len(answers) == 0 {
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{
				"model":  &mcp.CreateMessageParams{MaxTokens: 9, Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Which tide?"}}}},
				"person": &mcp.ElicitParams{Message: "Which harbour?", RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{"harbour": map[string]string{"type": "string"}}}},
				"roots":  &mcp.ListRootsParams{},
			}}, nil
		}
		return saying(fmt.Sprintf("%s %s %s", encode(answers["model"]), encode(answers["person"]), encode(answers["roots"]))), nil
	})
	cancelled := make(chan struct{})
	add("wait", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Message: "waiting"})
		<-ctx.Done()
		close(cancelled)
		return nil, ctx.Err()
	})
	add("cancelled", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return saying(fmt.Sprint(within(waitLimit, cancelled))), nil
	})
	return server
}

func TestServerAsksAndClientCancels(t *testing.T) {
	type serverOf = func(*http.Request) *mcp.Server
	const legacy, latest = "2025-11-25", "2026-07-28"
	for name, c := range map[string]struct {
		revision string
		handler  func(serverOf) http.Handler
	}{
		"stdio":            {legacy, nil},
		"stdio 2026-07-28": {latest, nil},
		"HTTP":             {legacy, func(s serverOf) http.Handler { return mcp.NewStreamableHTTPHandler(s, nil) }},
		"HTTP 2026-07-28": {latest, func(s serverOf) http.Handler {
			return mcp.NewStreamableHTTPHandler(s, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
		}},
		"HTTP+SSE": {legacy, func(s serverOf) http.Handler { return mcp.NewSSEHandler(s, nil) }},
	} {
		t.Run(name, func(t *testing.T) {
			var b *bench
			if server := asking(); c.handler == nil {
				b = newCommandBench(t, testbed.Must(os.Executable()), asServer)
			} else {
				listener := httptest.NewServer(c.handler(func(*http.Request) *mcp.Server { return server }))
				t.Cleanup(listener.Close)
				b = newBench(t, listener.URL)
			}
			ctx, stop := context.WithTimeout(t.Context(), 2*waitLimit)
			defer stop()
			waiting, cancel := context.WithCancel(ctx)
			defer cancel()
			client := mcp.NewClient(&mcp.Implementation{Name: "c", Version: "1"}, &mcp.ClientOptions{
				CreateMessageHandler: func(_ context.Context, r *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
					return &mcp.CreateMessageResult{Model: "m", Role: "assistant", Content: &mcp.TextContent{Text: r.Params.Messages[0].Content.(*mcp.TextContent).Text + " High."}}, nil
				},
				ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"harbour": r.Params.Message + " Bergen."}}, nil
				},
				ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
					if r.Params.ProgressToken == "p" && r.Params.Message == "waiting" {
						cancel()
					}
				},
			})
			client.AddRoots(&mcp.Root{URI: "file:///charts"})
			in, out := b.pipes()
			session := testbed.Must(client.Connect(ctx, &mcp.IOTransport{Reader: in, Writer: out}, &mcp.ClientSessionOptions{ProtocolVersion: c.revision}))
			if got := session.InitializeResult().ProtocolVersion; got != c.revision {
				t.Fatalf("the revision is %s", got)
			}
			call := func(name string) string {
				return testbed.Must(session.CallTool(ctx, &mcp.CallToolParams{Name: name})).Content[0].(*mcp.TextContent).Text
			}
			answers := call("ask")
			for _, want := range []string{"Which tide? High.", "Which harbour? Bergen.", "file:///charts"} {
				if !strings.Contains(answers, want) {
					t.Errorf("the server got %s, without %s", answers, want)
				}
			}
			wait := &mcp.CallToolParams{Name: "wait"}
			wait.SetProgressToken("p")
			if _, err := session.CallTool(waiting, wait); err == nil || ctx.Err() != nil {
				t.Fatalf("no progress came: %v", err)
			}
			if call("cancelled") != "true" {
				t.Error("the server's call was not cancelled")
			}
		})
	}
}
