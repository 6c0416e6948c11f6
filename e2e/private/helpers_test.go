package private

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// receiver keeps each alert's type and ref.
type receiver struct {
	url    string
	mu     sync.Mutex
	alerts []string
	bodies []byte
}

func newReceiver(t *testing.T) *receiver {
	r := new(receiver)
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var body json.RawMessage
		var message struct {
			Type string
			Data struct{ Ref string }
		}
		if json.NewDecoder(request.Body).Decode(&body) == nil && json.Unmarshal(body, &message) == nil {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.alerts, r.bodies = append(r.alerts, message.Type+" "+message.Data.Ref), append(r.bodies, body...)
		}
	}))
	t.Cleanup(listener.Close)
	r.url = listener.URL
	return r
}

func (r *receiver) got() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(slices.Values(r.alerts))
}

func (r *receiver) has(alert string) func() bool {
	return func() bool { return slices.Contains(r.got(), alert) }
}

func write(path, text string) { testbed.Check(os.WriteFile(path, []byte(text), 0o600)) }

// require has a server turn away all but one Bearer token.
func require(server *testbed.Server, token string) {
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		refused := r.HTTP.Header.Get("Authorization") != "Bearer "+token
		if refused {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
}
