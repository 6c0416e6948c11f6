package guard

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestBetweenSDKs(t *testing.T) {
	type serverOf = func(*http.Request) *mcp.Server
	for name, handler := range map[string]func(serverOf) http.Handler{
		"sessions": func(s serverOf) http.Handler { return mcp.NewStreamableHTTPHandler(s, nil) },
		"2026-07-28": func(s serverOf) http.Handler {
			return mcp.NewStreamableHTTPHandler(s, &mcp.StreamableHTTPOptions{Stateless: true})
		},
		"HTTP+SSE": func(s serverOf) http.Handler { return mcp.NewSSEHandler(s, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1"}, nil)
			schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
			echo := func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				if token := r.Params.GetProgressToken(); token != nil {
					_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1})
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
			}
			server.AddTool(&mcp.Tool{Name: "echo", InputSchema: schema}, echo)
			listener := httptest.NewServer(handler(func(*http.Request) *mcp.Server { return server }))
			t.Cleanup(listener.Close)
			b := newBench(t, listener.URL)

			changed, progressed := make(chan struct{}, 10), make(chan struct{})
			client := mcp.NewClient(&mcp.Implementation{Name: "c", Version: "1"}, &mcp.ClientOptions{
				ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
				ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { close(progressed) },
			})
			in, out := b.pipes()
			session := testbed.Must(client.Connect(t.Context(), &mcp.IOTransport{Reader: in, Writer: out}, nil))
			var calls sync.WaitGroup
			for i := range 8 {
				calls.Go(func() {
					arguments := `{"region":"Sør","text":"` + strings.Repeat("x", i<<14) + `"}`
					params := &mcp.CallToolParams{Name: "echo", Arguments: json.RawMessage(arguments)}
					if i == 0 {
						params.SetProgressToken("p")
					}
					if result, err := session.CallTool(t.Context(), params); err != nil || result.Content[0].(*mcp.TextContent).Text != arguments {
						t.Errorf("call %d: %v", i, err)
					}
				})
			}
			if calls.Wait(); !within(waitLimit, progressed) {
				t.Fatal("no progress")
			}

			if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: map[string]string{"region": ""}}); err != nil {
				t.Errorf("an empty argument that goes in a header: %v", err)
			}

			server.AddTool(&mcp.Tool{Name: "echo", Description: "POISON", InputSchema: schema}, echo)
			if !within(waitLimit, changed) {
				t.Fatal("the server's list_changed was lost")
			}
			if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo"}); err == nil || !strings.Contains(err.Error(), "lookout audit tides") {
				t.Fatalf("a call after a change in mid-session: %v", err)
			}
			if b.lock("tides"); !within(waitLimit, changed) {
				t.Fatal("no list_changed after the lock")
			}
			testbed.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo"}))
		})
	}
}
