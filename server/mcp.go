package server

import (
	"bytes"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/tools"
)

func (s *server) mcp() http.HandlerFunc {
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.MCP.Server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		// The SDK's check of Host would refuse a reverse proxy on this machine. Ours has been made.
		DisableLocalhostProtection: true,
	})
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			refuse(w, r, http.StatusMethodNotAllowed, "This is an MCP endpoint (stateless Streamable HTTP). Add its URL to an MCP client, which will POST to it.")
			return
		}
		message, _ := io.ReadAll(r.Body) // it has been received
		r.Body = io.NopCloser(bytes.NewReader(message))
		if why := tools.Unfit(message); why != "" {
			refuse(w, r, http.StatusBadRequest, why)
		} else {
			sdk.ServeHTTP(w, r)
		}
	}
}
