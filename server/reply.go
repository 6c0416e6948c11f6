package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/tools"
)

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // our own types, and the client may have gone
}

// notFound says why there is nothing to give.
type notFound string

func (e notFound) Error() string { return string(e) }

// anyPath is the pattern of the requests that no route takes.
const anyPath = "/"

// unrouted answers a browser with a page, and a client of the API in JSON.
func (s *server) unrouted(page http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete}, func(method string) bool {
			_, pattern := s.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL})
			return pattern == anyPath
		})
		switch folder, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); {
		case len(allowed) > 0:
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			refuse(w, r, http.StatusMethodNotAllowed, "This address takes "+strings.Join(allowed, " or ")+". The MCP endpoint is /mcp.")
		case r.Method != http.MethodGet || slices.Contains([]string{"api", ".well-known", "log", "schemas"}, folder):
			refuse(w, r, http.StatusNotFound, "There is no such route. The MCP endpoint is /mcp, and /api/v1/openapi.json lists the API's.")
		default:
			page(w, r)
		}
	}
}

// apiError is the body of every refusal outside /mcp.
type apiError struct {
	Error string `json:"error"`
}

// retryShortly is the Retry-After of every 503, in seconds.
const retryShortly = "10"

// refuse answers in the form that the route's clients read.
func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	w.Header().Set("Cache-Control", "no-store")
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", retryShortly)
	}
	if strings.TrimSuffix(r.URL.Path, "/") == "/mcp" {
		writeJSON(w, status, tools.Refuse(message))
		return
	}
	writeJSON(w, status, apiError{message})
}

// fail keeps the cause of our own trouble, which can name files and hosts, for the log.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusServiceUnavailable, "Lookout could not answer, through a fault of its own. Try again shortly."
	if mistake, ok := errors.AsType[report.ArgumentError](err); ok {
		status, message = http.StatusBadRequest, mistake.Error()
	} else if missing, ok := errors.AsType[notFound](err); ok {
		status, message = http.StatusNotFound, missing.Error()
	} else if busy, ok := errors.AsType[limit.BusyError](err); ok {
		message = busy.Error()
	} else if errors.Is(err, ledger.ErrPending) {
		message = "The log has no checkpoint for this yet, because this observatory cannot sign."
	} else if !limit.CallerLeft(r.Context()) {
		s.Log.Error().Err(cmp.Or(context.Cause(r.Context()), err)).Str("route", r.Pattern).Msg("a request could not be answered")
	}
	refuse(w, r, status, message)
}
