package private

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// inProject returns a function that runs a command beside a config with one entry, and fails the test unless it ends and prints as wanted.
func inProject(t *testing.T, entry string, env ...string) func(status int, want string, args ...string) {
	lookout, dir := harness.New(t), t.TempDir()
	lookout.Env = append([]string{"LOOKOUT_LOGINS=" + t.TempDir(), "HOME=" + t.TempDir(), "LOOKOUT_CLIENT_SECRET=" + testbed.ClientSecret}, env...)
	write(filepath.Join(dir, ".mcp.json"), `{"mcpServers":{"tides":{"type":"http",`+entry+`}}}`)
	return func(status int, want string, args ...string) {
		t.Helper()
		cmd := lookout.Command(args...)
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput()
		text := strings.Join(strings.Fields(string(out)), " ")
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(text, want) || strings.Contains(text, "FAILED") || strings.Contains(text, "K3y") {
			t.Errorf("%v gave status %d, want %d and %q:\n%s", args, cmd.ProcessState.ExitCode(), status, want, out)
		}
	}
}

func TestADeadKeyInAURLIsNoFinding(t *testing.T) {
	const key = "K3y9f2c41d07a5d8e2f6a10"
	server := testbed.NewServer(t)
	var refusal atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := int(refusal.Load()); status != 0 {
			http.Error(w, "No.", status)
			return
		}
		r.URL.Path = "/mcp"
		server.ServeHTTP(w, r)
	}))
	defer front.Close()
	for written, value := range map[string]string{"${KEY}": "word", key: key} {
		says := inProject(t, fmt.Sprintf(`"url":"%s/%s/mcp"`, front.URL, written), "KEY="+value)
		refusal.Store(0)
		says(0, "2 tools", "lock", "--use-credentials")
		for status, want := range map[int32]string{404: "key in its URL", 401: "did not accept the credentials", 403: "did not accept the credentials"} {
			refusal.Store(status)
			says(2, want, "audit", "--use-credentials")
		}
	}
	refusal.Store(404)
	inProject(t, `"url":""`)(2, "key in its URL", "check", front.URL+"/"+key+"/mcp")
}

func TestALoginThatDrawsNoChallengeIsNoFinding(t *testing.T) {
	server := testbed.NewServer(t)
	testbed.NewOAuth(server)
	says := inProject(t, fmt.Sprintf(`"url":%q`, server.URL))
	says(0, "2 tools", "login", server.URL, "--client-credentials", "--client-id", testbed.ClientID, "--no-keyring")
	says(0, "2 tools", "lock")
	server.Intercept(func(w http.ResponseWriter, _ testbed.Request) bool {
		http.Error(w, "No.", http.StatusForbidden)
		return true
	})
	says(2, "log in again", "check", server.URL)
	says(2, "log in again", "audit")

	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		http.Redirect(w, r.HTTP, "http://127.0.0.1:1/sign-in", http.StatusFound)
		return true
	})
	says(2, "sign-in gateway", "check", server.URL)
	says(2, "sign-in gateway", "audit")
}

func TestAnEntrysHostHeaderGetsNoToken(t *testing.T) {
	server := testbed.NewServer(t)
	testbed.NewOAuth(server)
	says := inProject(t, fmt.Sprintf(`"url":%q,"headers":{"Host":"other.example"}`, server.URL))
	says(0, "2 tools", "login", server.URL, "--client-credentials", "--client-id", testbed.ClientID, "--no-keyring")
	server.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		if r.HTTP.Header.Get("Authorization") != "" {
			t.Errorf("%s got the token", r.HTTP.Host)
		}
		return false
	})
	says(0, "2 tools", "lock", "--use-credentials")
}
