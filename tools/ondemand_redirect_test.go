package tools

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mcplookout/lookout/store"
)

func TestNoServerCanLeadALookToAnEndpointThatOptedOut(t *testing.T) {
	var contacts, detours atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(http.ResponseWriter, *http.Request) { contacts.Add(1) })
	mux.Handle("/redirect", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	mux.HandleFunc("GET /sse", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: endpoint\ndata: /mcp?session=1\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	mux.HandleFunc("/gated", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/mcp"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		detours.Add(1)
		mux.ServeHTTP(w, r)
	}))
	defer server.Close()

	r := newRig(t, ObserverOptions{})
	r.Put(store.Listing{Ref: "acme/tides"}, server.URL+"/mcp")
	r.Choose("acme/tides", true, 0)
	for _, path := range []string{"/redirect", "/sse", "/gated"} {
		detours.Store(0)
		seen, err := r.observer.Observe(t.Context(), server.URL+path)
		if err != nil || seen.Reason != "opted_out" || detours.Load() == 0 || contacts.Load() > 0 {
			t.Errorf("%s: %+v, %v, with %d requests to the endpoint", path, seen, err, contacts.Load())
		}
	}
}
