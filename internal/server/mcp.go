package server

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s *server) mcp() http.Handler {
	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.MCP.Server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		// The SDK's check of Host would refuse a reverse proxy on this machine. Ours has been made.
		DisableLocalhostProtection: true,
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			refuse(w, r, http.StatusMethodNotAllowed, "This is an MCP endpoint (stateless Streamable HTTP). Add its URL to an MCP client, which will POST to it.")
			return
		}
		body, err := io.ReadAll(r.Body)
		switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
		case tooLarge:
			refuse(w, r, http.StatusRequestEntityTooLarge, "The request is larger than 256 KiB.")
		case err != nil:
			refuse(w, r, http.StatusBadRequest, "The request's body could not be read.")
		case bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")):
			// A batch would put many calls through the rate limit as one.
			refuse(w, r, http.StatusBadRequest, "JSON-RPC batches are refused. Send one message a request.")
		default:
			if response := s.MCP.AnswerCall(r.Context(), r.Header, body); response != nil {
				w.Header().Set("Content-Type", "application/json")
				w.Header().Set("Content-Length", strconv.Itoa(len(response)))
				_, _ = w.Write(response) // the client may have gone
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			sdk.ServeHTTP(w, r)
		}
	})
}
