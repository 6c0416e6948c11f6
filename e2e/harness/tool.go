package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// ToolCall returns the request that calls a tool of the server at an origin, with one argument.
func ToolCall(origin, tool, argument, value string) *http.Request {
	arguments, _ := json.Marshal(map[string]string{argument: value})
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
