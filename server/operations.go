package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcplookout/lookout/store"
)

func healthy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "ok")
}

func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if err := s.Store.Ping(ctx); err != nil {
		s.Log.Warn().Err(err).Msg("not ready")
		http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
		return
	}
	healthy(w, r)
}

func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if s.Metrics == nil || store.IsPublic(r.Context()) && !s.PublicMetrics {
		http.Error(w, "Metrics are not public on this instance.", http.StatusNotFound)
		return
	}
	s.Metrics.ServeHTTP(w, r)
}

// routeOf drops a pattern's method. All requests that match no route share one name.
func routeOf(pattern string) string {
	if at := strings.IndexByte(pattern, '/'); at >= 0 && pattern != anyPath {
		return pattern[at:]
	}
	return "other"
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (s *statusRecorder) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

// Unwrap lets http.ResponseController flush and set deadlines.
func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }
