package login

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
)

func TestManyRunsShareOneRefresh(t *testing.T) {
	r := newRig(t)
	r.login(Request{NoKeyring: true})
	for round := 1; round <= 3; round++ {
		r.oauth.ExpireTokens()
		var runs sync.WaitGroup
		for range 8 {
			runs.Go(func() {
				if err := r.run(); err != nil {
					t.Error(err)
				}
			})
		}
		runs.Wait()
		if grants := len(r.oauth.Grants()); grants != 1+round {
			t.Fatalf("%d token requests after %d expiries", grants, round)
		}
	}
}

func TestAnInterruptedRefreshKeepsTheNewToken(t *testing.T) {
	r := newRig(t)
	r.login(Request{})
	ctx, cancel := context.WithCancel(t.Context())
	r.server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
		cancel()
		return r.oauth.Intercept(w, request)
	})
	first := testbed.Must(r.tokens().Token(t.Context(), ""))
	_, _ = r.tokens().Token(ctx, first)
	r.oauth.ExpireTokens()
	if err := r.run(); err != nil {
		t.Fatal(err)
	}
}

// age moves a login's times into the past.
func (r *rig) age(by time.Duration) {
	kept := testbed.Must(r.store.load(r.Context(), r.path()))
	kept.Expires, kept.RenewAt = new(kept.Expires.Add(-by)), kept.RenewAt.Add(-by)
	if err := r.store.save(r.Context(), r.path(), *kept); err != nil {
		r.Fatal(err)
	}
}

func TestATokenIsRenewedBeforeItsEnd(t *testing.T) {
	r := newRig(t)
	r.login(Request{})
	first := testbed.Must(r.tokens().Token(t.Context(), ""))
	r.age(time.Hour - renewEarly/2)

	r.answer("/token", http.StatusServiceUnavailable, "")
	if token, err := r.tokens().Token(t.Context(), ""); token != first {
		t.Errorf("while it cannot be renewed, the token with time left is not used: %v", err)
	}
	r.server.Intercept(r.oauth.Intercept)
	if token, err := r.tokens().Token(t.Context(), ""); token == first || err != nil {
		t.Errorf("it was not renewed: %v", err)
	}
}

func TestOnlyAConsideredRefusalEndsALogin(t *testing.T) {
	for _, c := range []struct {
		name, body        string
		status            int
		needed, recovered bool
	}{
		{"an outage", "<h1>Bad gateway</h1>", 502, false, true},
		{"a rate limit", `{"error":"slow_down"}`, 429, false, true},
		{"a firewall", "<h1>Blocked</h1>", 403, false, true},
		{"no token", `{}`, 200, false, true},
		{"a token with a line break", `{"access_token":"a\nb"}`, 200, false, true},
		{"an oversized token", `{"access_token":"` + strings.Repeat("a", maxToken+1) + `"}`, 200, false, true},
		{"an unknown client", `{"error":"invalid_client"}`, 401, true, true},
		{"a revoked grant", `{"error":"invalid_grant"}`, 400, true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			r.login(Request{})
			r.oauth.ExpireTokens()
			r.answer("/token", c.status, c.body)
			if err := r.run(); err == nil || errors.Is(err, probe.ErrLoginNeeded) != c.needed {
				t.Errorf("the run gave %v", err)
			}
			r.server.Intercept(r.oauth.Intercept)
			if err := r.run(); (err == nil) != c.recovered {
				t.Errorf("the next run gave %v", err)
			}
		})
	}
}

func TestAServerThatRefusesEveryTokenGivesNoObservation(t *testing.T) {
	r := newRig(t)
	r.login(Request{})
	r.answer("/mcp", http.StatusUnauthorized, "")
	if err := r.run(); !errors.Is(err, probe.ErrLoginNeeded) || len(r.oauth.Grants()) != 2 {
		t.Errorf("%v, after %d token requests", err, len(r.oauth.Grants()))
	}
}

func TestADeadBackendIsObservedWithTheToken(t *testing.T) {
	r := newRig(t)
	r.login(Request{})
	r.server.SetMode(testbed.Broken)
	if err := r.run(); err != nil || len(r.oauth.Grants()) != 1 {
		t.Errorf("%v, after %d token requests", err, len(r.oauth.Grants()))
	}
}

func TestATokenIsForOneURL(t *testing.T) {
	r := newRig(t)
	r.login(Request{})
	for _, other := range []string{r.server.Origin, r.server.URL + "/", r.server.URL + "2", r.server.URL + "?tenant=b", strings.Replace(r.server.URL, "127.0.0.1", "localhost", 1)} {
		if source, err := r.store.Tokens(other); source != nil || err != nil {
			t.Errorf("%s has a source: %v", other, err)
		}
	}
	elsewhere := testbed.NewServer(t)
	for _, path := range []string{"/mcp", "/token"} {
		r.server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
			if request.HTTP.URL.Path != path {
				return r.oauth.Intercept(w, request)
			}
			http.Redirect(w, request.HTTP, elsewhere.URL, http.StatusTemporaryRedirect)
			return true
		})
		r.oauth.ExpireTokens()
		_ = r.run()
	}
	if elsewhere.RequestCount() > 0 {
		t.Error("a redirect was followed with a token")
	}
}

func TestWhereTokensAreKept(t *testing.T) {
	t.Cleanup(keyring.MockInit)
	for _, hasKeyring := range []bool{true, false} {
		if !hasKeyring {
			keyring.MockInitWithError(errors.New("no session bus"))
		}
		r := newRig(t)
		result := r.login(Request{})
		r.oauth.ExpireTokens()
		if err := r.run(); err != nil || result.Keyring != hasKeyring {
			t.Fatalf("%v, with keyring %v", err, result.Keyring)
		}
		secrets := r.oauth.Secrets()
		if plain := strings.Contains(string(testbed.Must(os.ReadFile(r.path()))), secrets[len(secrets)-1]); plain == hasKeyring {
			t.Errorf("with keyring %v, the token can be read in the file: %v", hasKeyring, plain)
		}
		for _, path := range []string{r.path(), r.store.Dir} {
			if mode := testbed.Must(os.Stat(path)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
				t.Errorf("%s has mode %v", path, mode)
			}
		}
	}
}

func TestAKeyringOutOfReachIsNoReasonToLogInAgain(t *testing.T) {
	t.Cleanup(keyring.MockInit)
	r := newRig(t)
	r.login(Request{})
	keyring.MockInitWithError(errors.New("locked"))
	if err := r.run(); err == nil || errors.Is(err, probe.ErrLoginNeeded) {
		t.Errorf("with a locked keyring: %v", err)
	}
	keyring.MockInit()
	if err := r.run(); !errors.Is(err, probe.ErrLoginNeeded) {
		t.Errorf("with an emptied keyring: %v", err)
	}
}

func TestAFileThatCannotBeUsed(t *testing.T) {
	r := newRig(t)
	r.login(Request{})
	sound := string(testbed.Must(os.ReadFile(r.path())))
	for text, want := range map[string]error{
		"":                   probe.ErrLoginNeeded,
		sound[:len(sound)/2]: probe.ErrLoginNeeded,
		strings.Replace(sound, "/token", "/elsewhere", 1):       probe.ErrLoginNeeded,
		strings.Replace(sound, `"format": 1`, `"format": 2`, 1): errors.ErrUnsupported,
	} {
		if err := os.WriteFile(r.path(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := r.run(); !errors.Is(err, want) {
			t.Errorf("%.40q: %v, want %v", text, err, want)
		}
		if _, err := r.try(Request{}); (err == nil) != errors.Is(want, probe.ErrLoginNeeded) {
			t.Errorf("logging in over %.40q: %v", text, err)
		}
	}
}

func TestLogoutRevokesAndLeavesNoKey(t *testing.T) {
	r := newRig(t)
	r.login(Request{URL: r.server.URL + "?tenant=a"})
	key, listed := testbed.Must(read(r.path())).Key, testbed.Must(r.store.List())[0].URL
	if out, err := r.store.Logout(t.Context(), listed); err != nil || out.NotRevoked != nil || strings.HasSuffix(listed, "=a") {
		t.Fatal(listed, out, err)
	}
	for _, token := range r.oauth.Secrets() {
		if r.oauth.Accepts(token) {
			t.Errorf("%s still works", token)
		}
	}
	if _, err := keyring.Get(keyringService, key); !errors.Is(err, keyring.ErrNotFound) || len(testbed.Must(r.store.List())) > 0 {
		t.Errorf("something is left: %v", err)
	}
}
