package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// era is the handshakes that a server answers.
type era string

const (
	legacy era = "legacy" // initialize
	both   era = "both"
	modern era = "modern" // server/discover
)

// object is JSON that a test breaks at will.
type object = map[string]any

// absent, as the value of a field, takes the field out.
const absent = "(absent)"

// server is one list, as it is served.
type server struct {
	about string
	era   era
	tools []any
	// handshake and result have the fields that are set over a sound handshake and tools/list result.
	handshake, result object
	// rule, unless it is empty, must be among the findings; "none" means that there must be none.
	rule string
	url  string
}

// mark stands for one tool, since clients rename tools as they please.
func mark(server, tool int) string { return fmt.Sprintf("zq%dx%dqz", server, tool) }

func set(target, fields object) object {
	for key, value := range fields {
		if target[key] = value; value == absent {
			delete(target, key)
		}
	}
	return target
}

// serve marks the tools, and gives each server its URL.
func serve(t *testing.T, servers []*server) {
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	for i, s := range servers {
		for j, entry := range s.tools {
			tool, _ := entry.(object)
			value, described := tool["description"]
			if description, ok := value.(string); tool != nil && (ok || !described) {
				tool["description"] = mark(i, j) + " " + description
			} else if name, ok := tool["name"].(string); ok {
				tool["name"] = mark(i, j) + name
			}
		}
		s.url = fmt.Sprintf("%s/%d/mcp", web.URL, i)
		mux.Handle("POST "+strings.TrimPrefix(s.url, web.URL), s)
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ ProtocolVersion string }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	isModern := r.Header.Get("MCP-Protocol-Version") == "2026-07-28" && request.Method != "initialize"
	result, capabilities, info := object{}, object{"tools": object{}}, object{"name": "tides", "version": "1"}
	if isModern {
		result = object{"resultType": "complete", "ttlMs": 0, "cacheScope": "public"}
	}
	status, reply := http.StatusOK, object{"jsonrpc": "2.0", "id": request.ID, "result": result}
	refuse := func(httpStatus int, refusal object) {
		status = httpStatus
		set(reply, object{"result": absent, "error": set(refusal, object{"message": "No."})})
	}
	switch {
	case isModern && s.era == legacy:
		refuse(http.StatusBadRequest, object{"code": -32000})
	case !isModern && s.era == modern:
		refuse(http.StatusBadRequest, object{"code": -32022, "data": object{"supported": []string{"2026-07-28"}, "requested": request.Params.ProtocolVersion}})
	case request.Method == "server/discover":
		set(result, object{"supportedVersions": []string{"2026-07-28"}, "capabilities": capabilities, "_meta": object{"io.modelcontextprotocol/serverInfo": info}})
		set(result, s.handshake)
	case request.Method == "initialize":
		set(result, object{"protocolVersion": min(request.Params.ProtocolVersion, "2025-11-25"), "capabilities": capabilities, "serverInfo": info})
		set(result, s.handshake)
	case request.Method == "tools/list":
		set(set(result, object{"tools": s.tools}), s.result)
	case request.Method == "tools/call":
		refuse(http.StatusOK, object{"code": -32602})
	case request.Method != "ping":
		refuse(http.StatusOK, object{"code": -32601})
	}
	testbed.WriteJSON(w, status, string(testbed.Must(json.Marshal(reply))))
}
