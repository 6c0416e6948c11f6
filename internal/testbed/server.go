package testbed

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// TwoTools is the list that a Server starts with.
const TwoTools = `[
{"name":"get_tide","description":"Gives the tide at a harbour.","inputSchema":{"type":"object","properties":{"harbour":{"type":"string"},"day":{"type":"string"}},"required":["harbour","day"]}},
{"name":"list_harbours","description":"Lists the known harbours.","inputSchema":{"type":"object"}}]`

// Mode is how a Server behaves.
type Mode string

// The modes. Their values can be written in test scripts.
const (
	Open      Mode = "open"      // a 2025-11-25 server with sessions
	Modern    Mode = "modern"    // a 2026-07-28 server
	AuthGated Mode = "auth"      // 401 with sound OAuth metadata; open to "Authorization: Bearer " + Token
	Throttled Mode = "throttled" // 429 with Retry-After: 120
	Broken    Mode = "broken"    // 500
	NotMCP    Mode = "not-mcp"   // a web page
	Silent    Mode = "silent"    // reads each request and never answers
	Down      Mode = "down"      // closes each connection without a response
)

// Token opens an AuthGated server.
const Token = "testbed-token-5f2c91"

// Server is a small Streamable HTTP MCP server on loopback, whose tools,
// instructions and mode can be changed while it runs.
type Server struct {
	// URL is the MCP endpoint, and Origin its scheme, host and port.
	URL, Origin string

	listener *httptest.Server
	closing  chan struct{}
	once     sync.Once

	mu           sync.Mutex
	mode         Mode
	tools        string
	instructions string
	intercept    Interceptor
	requests     []Request
	sessions     map[string]bool
	issued       int
}

// Request is one HTTP request that a Server got.
type Request struct {
	HTTP *http.Request `json:"-"`
	// ID, Method and Params are those of the JSON-RPC message, if there was one.
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Body   []byte          `json:"-"`
}

// Result returns the JSON-RPC response to r with the given result.
func (r Request) Result(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, result)
}

// Error returns the JSON-RPC response to r with the given error.
func (r Request) Error(code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, r.ID, code, quote(message))
}

// Interceptor sees each request first, and reports whether it has answered it.
type Interceptor func(w http.ResponseWriter, r Request) bool

// NewServer starts an Open server with TwoTools, and stops it when the test ends.
func NewServer(t testing.TB) *Server {
	s := StartServer()
	t.Cleanup(s.Close)
	return s
}

// StartServer is NewServer for callers that have no testing.TB. They must Close it.
func StartServer() *Server {
	return start((*httptest.Server).Start)
}

func start(listen func(*httptest.Server)) *Server {
	s := &Server{mode: Open, tools: TwoTools, sessions: map[string]bool{}, closing: make(chan struct{})}
	s.listener = httptest.NewUnstartedServer(s)
	listen(s.listener)
	s.Origin, s.URL = s.listener.URL, s.listener.URL+"/mcp"
	return s
}

// Close stops the server, after which connections to it are refused.
func (s *Server) Close() {
	s.once.Do(func() {
		close(s.closing)
		s.listener.CloseClientConnections()
		s.listener.Close()
	})
}

// SetTools sets the JSON text that is served as result.tools, valid or not.
func (s *Server) SetTools(tools string) { s.locked(func() { s.tools = tools }) }

// SetInstructions sets the server's instructions; "" means none.
func (s *Server) SetInstructions(text string) { s.locked(func() { s.instructions = text }) }

// SetMode changes how the server behaves.
func (s *Server) SetMode(mode Mode) { s.locked(func() { s.mode = mode }) }

// Intercept puts a handler in front of the server; nil removes it.
func (s *Server) Intercept(f Interceptor) { s.locked(func() { s.intercept = f }) }

// Requests returns the requests so far.
func (s *Server) Requests() (requests []Request) {
	s.locked(func() { requests = append(requests, s.requests...) })
	return requests
}

// RequestCount returns how many requests have come.
func (s *Server) RequestCount() (n int) {
	s.locked(func() { n = len(s.requests) })
	return n
}

// OpenSessions returns how many sessions were given and not ended.
func (s *Server) OpenSessions() (n int) {
	s.locked(func() { n = len(s.sessions) })
	return n
}

// ForgetSessions drops every session, as a restart would.
func (s *Server) ForgetSessions() { s.locked(func() { clear(s.sessions) }) }

// Hang blocks until the client has gone or the server is closed.
func (s *Server) Hang(r Request) {
	select {
	case <-r.HTTP.Context().Done():
	case <-s.closing:
	}
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// ServeHTTP records the request and offers it to the interceptor before Serve.
func (s *Server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r := Request{HTTP: req}
	r.Body, _ = io.ReadAll(req.Body)
	_ = json.Unmarshal(r.Body, &r) // a GET or DELETE has no message
	var intercept Interceptor
	s.locked(func() { s.requests, intercept = append(s.requests, r), s.intercept })
	if intercept == nil || !intercept(w, r) {
		s.Serve(w, r)
	}
}
