package testbed

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// Serve answers as the mode says. An interceptor can call it to reshape the reply.
func (s *Server) Serve(w http.ResponseWriter, r Request) {
	var mode Mode
	s.locked(func() { mode = s.mode })
	switch mode {
	case Open:
		s.serveLegacy(w, r)
	case Modern:
		s.serveModern(w, r)
	case AuthGated:
		s.serveGated(w, r)
	case Throttled:
		w.Header().Set("Retry-After", "120")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	case Broken:
		http.Error(w, "internal error", http.StatusInternalServerError)
	case NotMCP:
		_, _ = io.WriteString(w, "<!doctype html><title>Tides</title><h1>Welcome</h1>")
	case Silent:
		s.Hang(r)
		panic(http.ErrAbortHandler)
	case Down:
		panic(http.ErrAbortHandler)
	default:
		http.Error(w, "the test server has no mode "+string(mode), http.StatusNotImplemented)
	}
}

func (s *Server) serveLegacy(w http.ResponseWriter, r Request) {
	status, body := s.legacyReply(w.Header(), r)
	WriteJSON(w, status, body)
}

func (s *Server) legacyReply(header http.Header, r Request) (int, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session := r.HTTP.Header.Get("Mcp-Session-Id")
	switch {
	case r.HTTP.Method == http.MethodGet:
		return http.StatusMethodNotAllowed, ""
	case r.Method == "initialize":
		s.issued++
		session = "testbed-session-" + strconv.Itoa(s.issued)
		s.sessions[session] = true
		header.Set("Mcp-Session-Id", session)
		return http.StatusOK, r.Result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"tides","version":"1.0.0"}` + s.instructionsField() + `}`)
	case session == "":
		return http.StatusBadRequest, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Initialize first"}}`
	case !s.sessions[session]:
		return http.StatusNotFound, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`
	case r.HTTP.Method == http.MethodDelete:
		delete(s.sessions, session)
		return http.StatusNoContent, ""
	case r.ID == nil || r.Method == "":
		return http.StatusAccepted, ""
	case r.Method == "tools/list":
		return http.StatusOK, r.Result(`{"tools":` + s.tools + `}`)
	case r.Method == "tools/call":
		return http.StatusOK, r.Error(-32602, "Unknown tool")
	}
	return http.StatusOK, r.Error(-32601, "Method not found")
}

func (s *Server) serveModern(w http.ResponseWriter, r Request) {
	const cached = `"resultType":"complete","ttlMs":0,"cacheScope":"public"`
	var tools, instructions string
	s.locked(func() { tools, instructions = s.tools, s.instructionsField() })
	switch {
	case r.HTTP.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.HTTP.Header.Get("Mcp-Method") != r.Method || r.HTTP.Header.Get("Mcp-Protocol-Version") != "2026-07-28":
		WriteJSON(w, http.StatusBadRequest, r.Error(-32020, "Header mismatch"))
	case r.Method == "server/discover":
		WriteJSON(w, http.StatusOK, r.Result(`{`+cached+`,"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},`+
			`"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"tides","version":"1.0.0"}}`+instructions+`}`))
	case r.Method == "tools/list":
		WriteJSON(w, http.StatusOK, r.Result(`{`+cached+`,"tools":`+tools+`}`))
	case r.Method == "tools/call":
		WriteJSON(w, http.StatusBadRequest, r.Error(-32602, "Unknown tool"))
	default:
		WriteJSON(w, http.StatusNotFound, r.Error(-32601, "Method not found"))
	}
}

func (s *Server) serveGated(w http.ResponseWriter, r Request) {
	switch {
	case r.HTTP.URL.Path == "/.well-known/oauth-protected-resource/mcp":
		WriteJSON(w, http.StatusOK, fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q]}`, s.URL, s.Origin))
	case r.HTTP.URL.Path == "/.well-known/oauth-authorization-server":
		WriteJSON(w, http.StatusOK, fmt.Sprintf(`{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
			`"registration_endpoint":"%[1]s/register","response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, s.Origin))
	case r.HTTP.Header.Get("Authorization") == "Bearer "+Token:
		s.serveLegacy(w, r)
	default:
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.Origin+`/.well-known/oauth-protected-resource/mcp"`)
		WriteJSON(w, http.StatusUnauthorized, `{"error":"invalid_token"}`)
	}
}

func (s *Server) instructionsField() string {
	if s.instructions == "" {
		return ""
	}
	return `,"instructions":` + quote(s.instructions)
}

// WriteJSON sends a reply of type application/json, or an empty one.
func WriteJSON(w http.ResponseWriter, status int, body string) {
	if body != "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
