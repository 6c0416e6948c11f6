package login

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/browser"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// listsTools fails the test unless check reads the server's tools.
func listsTools(t *testing.T, lookout *harness.Lookout, url string) {
	t.Helper()
	if out := lookout.Run("check", url); !strings.Contains(strings.Join(strings.Fields(out), " "), "tools_list VERIFIED") {
		t.Fatalf("check read no tools:\n%s", out)
	}
}

func TestTheSDKsExample(t *testing.T) {
	testbed.Slow(t)
	script := module(t, "@modelcontextprotocol/sdk/dist/esm/examples/server/simpleStreamableHttp.js")
	if !harness.Isolated(t) {
		return
	}
	port := freePort(t)
	startNode(t, port, []string{"MCP_PORT=" + port, "MCP_AUTH_PORT=" + freePort(t)}, script, "--oauth", "--oauth-strict")
	url, lookout, tab := "http://localhost:"+port+"/mcp", newUser(t), browser.Start(t)

	// $BROWSER hands the address over, as a launcher does to a running browser.
	handed := filepath.Join(t.TempDir(), "address")
	launcher := filepath.Join(t.TempDir(), "my browser")
	if err := os.WriteFile(launcher, fmt.Appendf(nil, "#!/bin/sh\nprintf %%s \"$1\" >'%[1]s.new' && mv '%[1]s.new' '%[1]s'\n", handed), 0o755); err != nil {
		t.Fatal(err)
	}
	lookout.Env = append(lookout.Env, "BROWSER="+launcher)
	login := harness.Start(t, lookout.Command("login", url))
	var page []byte
	login.Await("it opens the browser", func() bool {
		page, _ = os.ReadFile(handed)
		return page != nil
	})
	tab.Open(string(page))
	tab.Shows("body", "Close this tab")
	if status := login.Wait(); status != 0 || !strings.Contains(login.Output(), "Scopes: mcp:tools") {
		t.Fatalf("login ended with %d", status)
	}
	listsTools(t, lookout, url)

	// It gives no refresh token, so its token's hour is the login's.
	var listed struct {
		Logins []struct {
			Renews  bool
			Expires time.Time `json:"expires_at"`
		}
	}
	if lookout.JSON(&listed, "login", "--list"); len(listed.Logins) != 1 || listed.Logins[0].Renews || time.Until(listed.Logins[0].Expires).Round(time.Hour) != time.Hour {
		t.Errorf("the list is %+v", listed)
	}
}

// provider is provider.js.
type provider struct{ origin, url, machineKey string }

func startProvider(t *testing.T, lifetime time.Duration) provider {
	key := testbed.Must(x509.MarshalPKCS8PrivateKey(testbed.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	encoded, port := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), freePort(t)
	p := provider{"http://127.0.0.1:" + port, "http://127.0.0.1:" + port + "/mcp", filepath.Join(t.TempDir(), "key.pem")}
	if err := os.WriteFile(p.machineKey, encoded, 0o600); err != nil {
		t.Fatal(err)
	}
	startNode(t, port, []string{"PORT=" + port, "ISSUER_PORT=" + freePort(t), fmt.Sprint("LIFETIME=", lifetime.Seconds()), "MACHINE_KEY=" + string(encoded)}, "provider.js")
	return p
}

func (p provider) counts(t *testing.T) (counts struct{ Refreshed, Revoked int }) {
	response, err := http.Get(p.origin + "/counts")
	testbed.Check(err)
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&counts); err != nil {
		t.Fatal(err)
	}
	return counts
}

func TestOIDCProviderAcrossExpiryAndRotation(t *testing.T) {
	testbed.Slow(t)
	module(t, "oidc-provider")
	if !harness.Isolated(t) {
		return
	}
	const lifetime = 6 * time.Second
	server, lookout, tab := startProvider(t, lifetime), newUser(t), browser.Start(t)
	login := harness.Start(t, lookout.Command("login", server.url, "--no-browser", "--scope", "tides:read"))
	tab.Open(awaitPage(login))
	tab.Fill("[name=login]", "ada")
	tab.Fill("[name=password]", "any")
	tab.Follow("[type=submit]")
	if consent := tab.Text("body"); !strings.Contains(consent, "tides:read") || strings.Contains(consent, "tides:write") {
		t.Errorf("the page asks:\n%s", consent)
	}
	tab.Follow("[type=submit]")
	tab.Shows("body", "Close this tab")
	if status := login.Wait(); status != 0 {
		t.Fatalf("login ended with %d", status)
	}
	listsTools(t, lookout, server.url)

	// Each round finds the token expired, and six processes race to use the one refresh token.
	for range 2 {
		before := server.counts(t).Refreshed
		time.Sleep(lifetime)
		var racers []*harness.Process
		for range 6 {
			racers = append(racers, harness.Start(t, lookout.Command("diff", server.url, server.url)))
		}
		for _, racer := range racers {
			if status := racer.Wait(); status != 0 {
				t.Fatalf("diff ended with %d", status)
			}
		}
		if counts := server.counts(t); counts.Refreshed == before || counts.Revoked > 0 {
			t.Fatalf("the provider counts %+v, after %d refreshes before", counts, before)
		}
	}

	// A copy of the store outlives the logout, but its tokens do not.
	copied := filepath.Join(t.TempDir(), "logins")
	if err := os.CopyFS(copied, os.DirFS(filepath.Join(strings.TrimPrefix(lookout.Env[0], "HOME="), ".local/state/lookout/logins"))); err != nil {
		t.Fatal(err)
	}
	lookout.Run("logout", server.url)
	lookout.Env = append(lookout.Env, "LOOKOUT_LOGINS="+copied)
	if stale := harness.Start(t, lookout.Command("check", server.url)); stale.Wait() != 2 || !strings.Contains(stale.Output(), "log in again") {
		t.Error("check did not ask for a new login")
	}

	lookout.Run("login", server.url, "--client-credentials", "--client-id", "machine", "--client-key", server.machineKey)
	listsTools(t, lookout, server.url)
}

func TestAPastedRedirect(t *testing.T) {
	server, lookout := testbed.NewServer(t), newUser(t)
	testbed.NewOAuth(server)
	cmd := lookout.Command("login", server.URL, "--no-browser")
	keyboard := testbed.Must(cmd.StdinPipe())
	login := harness.Start(t, cmd)
	request := testbed.Must(http.NewRequest(http.MethodGet, awaitPage(login), nil))
	response, err := http.DefaultTransport.RoundTrip(request)
	testbed.Check(err)
	defer response.Body.Close()
	fmt.Fprintf(keyboard, "oops\r\n%s\r\n", response.Header.Get("Location"))
	if status := login.Wait(); status != 0 {
		t.Fatalf("login ended with %d", status)
	}
	listsTools(t, lookout, server.URL)
}

func TestGNOMEKeyring(t *testing.T) {
	testbed.Slow(t)
	for _, program := range []string{"dbus-daemon", "gnome-keyring-daemon"} {
		if _, err := exec.LookPath(program); err != nil {
			testbed.Missing(t, program)
		}
	}
	if !harness.Isolated(t) {
		return
	}
	home := t.TempDir()
	session := []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "DBUS_SESSION_BUS_ADDRESS=unix:abstract=lookout-test-bus"}
	daemon := func(program string, args ...string) *harness.Process {
		cmd := exec.Command(program, args...)
		cmd.Env, cmd.Stdin = session, strings.NewReader("a password")
		return harness.Start(t, cmd)
	}
	bus := daemon("dbus-daemon", "--session", "--nofork", "--print-address", "--address=unix:abstract=lookout-test-bus")
	bus.Await("it listens", func() bool { return strings.Contains(bus.Output(), "guid=") })
	keyring := daemon("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Await("it is on the bus", func() bool {
		ask := exec.Command("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.GetNameOwner", "string:org.freedesktop.secrets")
		ask.Env = session
		return ask.Run() == nil
	})

	server, lookout := testbed.NewServer(t), harness.New(t)
	oauth := testbed.NewOAuth(server)
	lookout.Env = append(slices.Clone(session), "LOOKOUT_LOGINS="+filepath.Join(home, "logins"), "LOOKOUT_CLIENT_SECRET="+testbed.ClientSecret)
	lookout.Run("login", server.URL, "--client-credentials", "--client-id", testbed.ClientID)
	oauth.ExpireTokens()
	listsTools(t, lookout, server.URL)
	kept := string(testbed.Must(os.ReadFile(testbed.Must(filepath.Glob(filepath.Join(home, "logins", "*.json")))[0])))
	for _, secret := range oauth.Secrets() {
		if strings.Contains(kept, secret) {
			t.Errorf("the login's file holds %s", secret)
		}
	}
	bus.Kill()
	if away := harness.Start(t, lookout.Command("check", server.URL)); away.Wait() != 2 || !strings.Contains(away.Output(), "--no-keyring") {
		t.Error("check did not say that the keyring is out of reach")
	}
}
