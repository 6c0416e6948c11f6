package tools_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/internal/tools"
)

// Every combination of these is sent both ways. The first few of each list are the ordinary ones.
var (
	directHeaders = []string{
		"", "Mcp-Protocol-Version: 2025-11-25", "Mcp-Protocol-Version: 2026-07-28|Mcp-Method: tools/call|Mcp-Name: check_mcps",
		"Mcp-Protocol-Version: 2024-11-05|Mcp-Session-Id: x", "Mcp-Protocol-Version: 2025-06-18|Mcp-Method: other|Mcp-Name: other",
		"Mcp-Protocol-Version: 2026-07-28", "Mcp-Protocol-Version: 2026-07-28|Mcp-Method: tools/call|Mcp-Name: other", "Mcp-Protocol-Version: 1999-01-01",
		"Accept: application/json", "Content-Type: text/plain", "Content-Type: application/json; charset=utf-8", "Last-Event-Id: 1",
	}
	directMetas = []string{
		``, `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`,
		`,"_meta":{"progressToken":1}`, `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`, `,"_meta":[]`, `,"task":{}`,
	}
	directCalls = []string{
		`"id":7,"params":{"name":"check_mcps","arguments":{"targets":["acme/tides","<\u2028\"é"]}`,
		`"id":"a\"b","params":{"name":"check_mcps","arguments":{"targets":[]}`,
		`"id":1.0,"params":{"name":"search_mcps","arguments":{"query":"tide"}`,
		`"id":1,"params":{"name":"no_such_tool","arguments":{}`, `"id":1,"params":{"name":"check_mcps"`, `"id":null,"params":{"name":"check_mcps","arguments":{}`,
	}
)

func TestACallIsAnsweredDirectlyOnlyAsTheSDKWouldAnswerIt(t *testing.T) {
	o := observatory.New(t)
	o.Watch("acme/tides", testbed.TwoTools)
	server := tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now})
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server.Server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	for h, headers := range directHeaders {
		for m, meta := range directMetas {
			for c, call := range directCalls {
				body := `{"jsonrpc":"2.0","method":"tools/call",` + call + meta + `}}`
				request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
				for line := range strings.SplitSeq("Content-Type: application/json|Accept: application/json, text/event-stream|"+headers, "|") {
					if name, value, found := strings.Cut(line, ": "); found {
						request.Header.Set(name, value)
					}
				}
				direct := server.AnswerCall(t.Context(), request.Header, []byte(body))
				if ordinary := c < 2 && (h < 2 && m == 0 || h == 2 && m == 1); direct == nil {
					if ordinary {
						t.Errorf("%s %s was left to the SDK", headers, body)
					}
					continue
				}
				reply := httptest.NewRecorder()
				sdk.ServeHTTP(reply, request)
				var got, want any
				if json.Unmarshal(direct, &got) != nil || json.Unmarshal(reply.Body.Bytes(), &want) != nil || reply.Code != http.StatusOK || !cmp.Equal(got, want) {
					t.Errorf("%s %s\ngot  %s\nwant %d %s", headers, body, direct, reply.Code, reply.Body)
				}
			}
		}
	}
}
