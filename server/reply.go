package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcplookout/lookout/internal/report"
)

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only when the client has gone
}

// apiError is the body of every refusal outside /mcp.
type apiError struct {
	Error string `json:"error"`
}

// rpcError refuses a message before its id is known.
type rpcError struct {
	Version string        `json:"jsonrpc"`
	ID      *int          `json:"id"`
	Error   jsonrpc.Error `json:"error"`
}

// refuse answers in the form that the route's clients read.
func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	w.Header().Set("Cache-Control", "no-store")
	if strings.TrimSuffix(r.URL.Path, "/") == "/mcp" {
		writeJSON(w, status, rpcError{Version: "2.0", Error: jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message}})
		return
	}
	writeJSON(w, status, apiError{message})
}

// fail keeps the cause of our own trouble, which can name files and hosts, for the log.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	if mistake, ok := errors.AsType[report.ArgumentError](err); ok {
		refuse(w, r, http.StatusBadRequest, mistake.Error())
		return
	}
	if r.Context().Err() == nil {
		s.Log.Error().Err(err).Str("route", r.Pattern).Msg("a request could not be answered")
	}
	refuse(w, r, http.StatusServiceUnavailable, "Lookout could not answer, through a fault of its own. Try again shortly.")
}
