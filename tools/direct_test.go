package tools_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/tools"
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

// bothWays returns a function that reports whether a request was answered directly, and fails if the SDK answers it otherwise.
func bothWays(tb testing.TB) func(t *testing.T, headers, body string) bool {
	o := observatory.New(tb)
	o.Watch("acme/tides", testbed.TwoTools)
	server := tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now})
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server.Server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	return func(t *testing.T, headers, body string) bool {
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		for line := range strings.SplitSeq("Content-Type: application/json|Accept: application/json, text/event-stream|"+headers, "|") {
			if name, value, found := strings.Cut(line, ": "); found {
				request.Header.Set(name, value)
			}
		}
		direct := server.AnswerCall(t.Context(), request.Header, []byte(body))
		if direct == nil {
			return false
		}
		reply := httptest.NewRecorder()
		sdk.ServeHTTP(reply, request)
		var got, want any
		if json.Unmarshal(direct, &got) != nil || json.Unmarshal(reply.Body.Bytes(), &want) != nil || reply.Code != http.StatusOK || !cmp.Equal(got, want) {
			t.Errorf("%q %q\ngot  %s\nwant %d %s", headers, body, direct, reply.Code, reply.Body)
		}
		return true
	}
}

func directBody(call, meta string) string {
	return `{"jsonrpc":"2.0","method":"tools/call",` + call + meta + `}}`
}

func TestACallIsAnsweredDirectlyOnlyAsTheSDKWouldAnswerIt(t *testing.T) {
	answeredDirectly := bothWays(t)
	for h, headers := range directHeaders {
		for m, meta := range directMetas {
			for c, call := range directCalls {
				if ordinary := c < 2 && (h < 2 && m == 0 || h == 2 && m == 1); !answeredDirectly(t, headers, directBody(call, meta)) && ordinary {
					t.Errorf("%s %s was left to the SDK", headers, directBody(call, meta))
				}
			}
		}
	}
}

func FuzzDirectCall(f *testing.F) {
	const modern = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":`
	for _, call := range append(directCalls, `"id":9007199254740993,"params":{"name":"get_score","arguments":{"target":"tides"}`, `"id":"\ud800","params":{"name":"get_mcp_history","arguments":{}`) {
		f.Add(directHeaders[1], directBody(call, ""))
	}
	for _, meta := range []string{`,"_meta":{"a":1e400}`, `,"_meta":{"io.modelcontextprotocol/logLevel":1}`} {
		f.Add("", directBody(directCalls[0], meta))
	}
	for _, rest := range []string{`{}}`, `{"roots":1}}`, `{"roots":{"listChanged":true},"elicitation":{"form":{}}},"io.modelcontextprotocol/clientInfo":{"name":"a","version":"1"}}`,
		`{},"io.modelcontextprotocol/clientInfo":{"name":1}}`, `{},"io.modelcontextprotocol/logLevel":"x"}`} {
		f.Add(directHeaders[2], directBody(directCalls[0], modern+rest))
	}
	answeredDirectly := bothWays(f)
	f.Fuzz(func(t *testing.T, headers, body string) {
		// request_check would contact the address, which only a test's own servers may be.
		if message, _ := canon.Parse([]byte(body)); message.Get("params").Get("name").Text() != "request_check" {
			answeredDirectly(t, headers, body)
		}
	})
}
