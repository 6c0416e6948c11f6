package harness

import (
	"fmt"
	"net/http"
	"strings"
)

// ToolCall returns the request that calls a tool of the server at an origin, about one target.
func ToolCall(origin, tool, target string) *http.Request {
	arguments := fmt.Sprintf(`{"target":%q}`, target)
	if tool == "check_mcps" {
		arguments = fmt.Sprintf(`{"targets":[%q]}`, target)
	}
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
	request, err := http.NewRequest(http.MethodPost, origin+"/mcp", strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Mcp-Protocol-Version", "2025-11-25")
	return request
}
