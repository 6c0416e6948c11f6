package record

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/watch/track"
)

func TestADeadKeyIsNoRunHoweverItIsRefused(t *testing.T) {
	for name, reply := range map[string]struct {
		status     int
		kind, body string
		dead       bool
	}{
		"401":               {401, "text/plain", "No", true},
		"a bare 403":        {403, "application/json", `{"message":"Forbidden"}`, true},
		"a JSON-RPC error":  {400, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Invalid API key"}}`, true},
		"a firewall's page": {403, "text/html", "<html>Blocked</html>", false},
		"a payment":         {402, "application/json", `{}`, false},
		"a rate limit":      {429, "application/json", `{}`, false},
		"an outage":         {502, "text/plain", "Bad gateway", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newArchive(t)
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
				out.Header().Set("Content-Type", reply.kind)
				out.WriteHeader(reply.status)
				_, _ = fmt.Fprint(out, reply.body)
			}))
			defer server.Close()
			key := filepath.Join(t.TempDir(), "key")
			w.check(os.WriteFile(key, []byte("k3y-5d8e2f6a10"), 0o600))
			_, err := track.Track(t.Context(), w.log.Archive, track.Request{URL: server.URL + "/mcp", Headers: []string{"X-Api-Key: ${file:" + key + "}"}}, w.now)
			w.check(err)

			rec, err := New(Options{Ledger: w.log, Now: w.clock}).Run(t.Context(), w.endpoint())
			fault := w.endpoint().CredentialFault
			if errors.Is(err, probe.ErrLoginNeeded) != reply.dead || (rec == nil) != reply.dead || (fault != "") != reply.dead {
				t.Errorf("made a run: %t, error %v, fault %q", rec != nil, err, fault)
			}
		})
	}
}
