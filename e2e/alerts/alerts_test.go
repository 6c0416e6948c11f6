// Package alerts holds the built binary to its delivery of alerts.
package alerts

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const hookPath = "/services/T0/B0/hushhush"

type request struct {
	header http.Header
	body   []byte
}

// receiver hangs on its first request, fails its second, and accepts the rest.
type receiver struct {
	mu       sync.Mutex
	requests []request
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	r.mu.Lock()
	r.requests = append(r.requests, request{req.Header, body})
	count := len(r.requests)
	r.mu.Unlock()
	switch count {
	case 1:
		<-req.Context().Done()
	case 2:
		http.Error(w, "no upstream for "+req.URL.Path, http.StatusBadGateway)
	}
}

func (r *receiver) got() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func TestAlertsOutlastNoServerAKillAndAFailingReceiver(t *testing.T) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			mock, lookout, hook := testbed.NewServer(t), harness.New(t), new(receiver)
			if database == "postgres" {
				lookout.DB = testbed.Postgres(t)
			}
			listener := httptest.NewServer(hook)
			t.Cleanup(listener.Close)
			run := func(status int) { lookout.Exits(status, "run", "acme/tides", "--host-gap", "0") }
			lookout.Run("track", mock.URL, "--name", "acme/tides")
			run(0)
			lookout.Run("approve", "acme/tides")
			mock.SetTools(strings.NewReplacer("Gives", "Sells", "Lists", "Mails").Replace(testbed.TwoTools))
			run(1)
			mock.SetMode(testbed.Down)
			run(2)
			mock.SetMode(testbed.Open)
			run(1)

			lookout.Env = []string{"LOOKOUT_WEBHOOK=" + listener.URL + hookPath, "LOOKOUT_LOG_LEVEL=debug"}
			killed := lookout.Serve()
			killed.Await("the first alert is under way", func() bool { return len(hook.got()) > 0 })
			killed.Kill()
			first, second := lookout.Serve(), lookout.Serve()
			first.Await("the alerts are delivered", func() bool { return strings.Count(first.Output()+second.Output(), "alert delivered") >= 3 })
			first.Terminate()
			second.Terminate()

			secret := strings.TrimSpace(string(testbed.Must(os.ReadFile(filepath.Join(lookout.Data, "keys", "webhook-secret")))))
			want := []string{"acme/tides: differs from its approved baseline; 2 changes", "acme/tides: is down; now silent", "acme/tides: works again; now serving"}
			if got := verified(t, secret, hook.got()); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			output := killed.Output() + first.Output() + second.Output()
			if strings.Contains(output, "hushhush") || strings.Contains(output, secret) || !strings.Contains(output, "502") {
				t.Errorf("the log must have the failure, and no secret:\n%s", output)
			}
			testbed.Check(filepath.WalkDir(lookout.Data, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && bytes.Contains(testbed.Must(os.ReadFile(path)), []byte("hushhush")) {
					t.Errorf("%s holds the webhook's URL", path)
				}
				return err
			}))
		})
	}
}

// verified checks each request with the Standard Webhooks library, and returns the text of each message once.
func verified(t *testing.T, secret string, requests []request) (texts []string) {
	verifier, last := testbed.Must(standardwebhooks.NewWebhook(secret)), ""
	for _, r := range requests {
		if err := verifier.Verify(r.body, r.header); err != nil {
			t.Error(err)
		}
		var message struct{ Text string }
		testbed.Check(json.Unmarshal(r.body, &message))
		if id := r.header.Get("Webhook-Id"); id != last {
			texts, last = append(texts, message.Text), id
		}
	}
	return texts
}
