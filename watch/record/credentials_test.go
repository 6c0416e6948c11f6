package record

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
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
		"an OAuth error":    {400, "application/json", `{"error":"invalid_token"}`, true},
		"a sign-in page":    {200, "text/html", "<html><form>Sign in</form></html>", true},
		"a firewall's page": {403, "text/html", "<html>Blocked</html>", false},
		"a wrong path":      {404, "application/json", `{}`, false},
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
			// These two may be the server's fault, so they do not say to log in again.
			refused := reply.dead && name != "an OAuth error" && name != "a sign-in page"
			if errors.Is(err, probe.ErrLoginNeeded) != refused || (rec == nil) != reply.dead || (fault != "") != reply.dead {
				t.Errorf("made a run: %t, error %v, fault %q", rec != nil, err, fault)
			}
		})
	}
}

func TestARedirectToSignInIsNoRun(t *testing.T) {
	for name, reply := range map[string]struct {
		status int
		to     string
		dead   bool
	}{
		"another site":      {302, "http://127.0.0.1:1/authorize", true},
		"a page of its own": {303, "/sign-in", true},
		"a move":            {308, "http://127.0.0.1:1/mcp", false},
		"an outage's page":  {302, "/down", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newArchive(t)
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/sign-in":
					_, _ = fmt.Fprint(out, "<html><form>Sign in</form></html>")
				case "/down":
					out.WriteHeader(http.StatusServiceUnavailable)
				default:
					http.Redirect(out, r, reply.to, reply.status)
				}
			}))
			t.Cleanup(server.Close)
			testbed.Must(track.Track(t.Context(), w.log.Archive, track.Request{URL: server.URL + "/mcp", Headers: []string{"X-Api-Key: " + keyFile(t, "k3y-5d8e2f6a10")}}, w.now))
			rec, err := New(Options{Ledger: w.log, Now: w.clock}).Run(t.Context(), w.endpoint())
			if fault := w.endpoint().CredentialFault; (rec == nil) != reply.dead || (fault != "") != reply.dead {
				t.Errorf("made a run: %t, error %v, fault %q", rec != nil, err, fault)
			}
		})
	}
}

func TestOnlyTheScheduleSaysThatAVariableIsMissing(t *testing.T) {
	w := newArchive(t)
	_, err := track.Track(t.Context(), w.log.Archive, track.Request{URL: testbed.NewServer(t).URL, Headers: []string{"X-Api-Key: ${NO_SUCH_VARIABLE}"}}, w.now)
	w.check(err)
	for _, unscheduled := range []bool{true, false} {
		_, err := New(Options{Ledger: w.log, Now: w.clock, Unscheduled: unscheduled}).Run(t.Context(), w.endpoint())
		if fault := w.endpoint().CredentialFault; err == nil || (fault == "") != unscheduled {
			t.Errorf("unscheduled: %t, error %v, fault %q", unscheduled, err, fault)
		}
	}
}

func keyFile(t *testing.T, value string) string {
	path := filepath.Join(t.TempDir(), "key")
	testbed.Check(os.WriteFile(path, []byte(value), 0o600))
	return "${file:" + path + "}"
}

func TestAURLWithAKeyThatIsNotFoundIsNoRun(t *testing.T) {
	key := keyFile(t, "old")
	for path, status := range map[string]int{"/KEY/mcp": 404, "/s/KEY": 410, "/mcp?k=KEY": 404} {
		t.Run(path, func(t *testing.T) {
			w := newArchive(t)
			server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
				out.WriteHeader(status)
				_, _ = fmt.Fprint(out, "<html>Not here</html>")
			}))
			t.Cleanup(server.Close)
			testbed.Must(track.Track(t.Context(), w.log.Archive, track.Request{URL: server.URL + strings.Replace(path, "KEY", key, 1)}, w.now))
			if rec, err := New(Options{Ledger: w.log, Now: w.clock}).Run(t.Context(), w.endpoint()); rec != nil || !strings.Contains(w.endpoint().CredentialFault, "key in its URL") {
				t.Errorf("%s: made a run: %t, error %v", path, rec != nil, err)
			}
		})
	}
}

// failingLogin gives its error, or else a token.
type failingLogin struct{ err error }

func (l *failingLogin) Tokens(string) (probe.TokenSource, error) { return l, nil }

func (l *failingLogin) Token(context.Context, string) (string, error) { return "t0ken-4a5b6c7d", l.err }

func TestALoginThatCannotBeUsedIsOneAlert(t *testing.T) {
	w, logins, server := newArchive(t), new(failingLogin), testbed.NewServer(t)
	testbed.Must(track.Track(t.Context(), w.log.Archive, track.Request{URL: server.Origin + "/" + keyFile(t, "mcp"), Login: new(true)}, w.now))
	down, locked := errors.New("the login for "+server.URL+" could not be renewed just now"), errors.New("the keyring is locked")
	dead := fmt.Errorf("the login for %s was revoked; %w", server.URL, probe.ErrLoginNeeded)
	for _, logins.err = range []error{down, locked, down, nil, locked, dead, down, dead} {
		rec, err := New(Options{Ledger: w.log, Now: w.clock, Logins: logins}).Run(t.Context(), w.endpoint())
		if fault, works := w.endpoint().CredentialFault, logins.err == nil; (rec != nil) != works || (fault == "") != works || strings.Contains(fault, "/mcp") {
			t.Errorf("with %v: made a run: %t, error %v, fault %q", logins.err, rec != nil, err, fault)
		}
	}
	var alerts []string
	for queue := w.log.Archive.Alerts; testbed.Must(queue.Due(t.Context(), w.now)); {
		alert := testbed.Must(queue.Take(t.Context(), w.now, w.now.Add(time.Minute)))
		alerts = append(alerts, alert.Notice.Type)
		w.check(queue.Settle(t.Context(), alert))
	}
	if !slices.Equal(alerts, []string{store.NoticeLoginUnavailable, store.NoticeLoginUnavailable, store.NoticeLoginNeeded}) {
		t.Errorf("alerts: %q", alerts)
	}
}
