package login

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// office is an address in the test's own network that, unlike loopback's, goes through a proxy.
const office = "10.77.0.1"

// company is a server with a private authority's certificate, and tinyproxy with a password.
type company struct {
	server                  *testbed.Server
	proxy                   *harness.Process
	proxyPort, authorityPEM string
}

func newCompany(t *testing.T) *company {
	if out, err := exec.Command("ip", "address", "add", office+"/32", "dev", "lo").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	authority := testbed.NewAuthority()
	certificate := authority.Issue(func(c *x509.Certificate) { c.IPAddresses = []net.IP{net.ParseIP(office)} })
	listener := testbed.Must(tls.Listen("tcp", office+":0", &tls.Config{Certificates: []tls.Certificate{certificate}}))
	c := &company{server: testbed.NewServer(t), proxyPort: freePort(t), authorityPEM: filepath.Join(t.TempDir(), "company.pem")}
	c.server.Origin = "https://" + listener.Addr().String()
	c.server.URL = c.server.Origin + "/mcp"
	front := &http.Server{Handler: c.server, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = front.Serve(listener) }()
	t.Cleanup(func() { front.Close() })

	settings := filepath.Join(t.TempDir(), "tinyproxy.conf")
	for path, text := range map[string][]byte{
		c.authorityPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Certificate.Raw}),
		settings:       fmt.Appendf(nil, "Port %s\nListen 127.0.0.1\nBasicAuth ada Winter2026\nLogLevel Connect\n", c.proxyPort),
	} {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c.proxy = harness.Start(t, exec.Command("tinyproxy", "-d", "-c", settings))
	awaitPort(c.proxy, c.proxyPort)
	return c
}

func (c *company) user(t *testing.T) *harness.Lookout {
	lookout := newUser(t)
	lookout.Env = append(lookout.Env, "HTTPS_PROXY=http://ada:Winter2026@127.0.0.1:"+c.proxyPort, "NO_PROXY=", "no_proxy=")
	return lookout
}

func (c *company) tunnels() int { return strings.Count(c.proxy.Output(), "CONNECT "+office) }

func inCompanyNetwork(t *testing.T) bool {
	if _, err := exec.LookPath("tinyproxy"); err != nil {
		testbed.Missing(t, "tinyproxy")
	}
	return harness.Isolated(t)
}

// says runs a command with more variables, and fails the test unless it ends and prints as wanted.
func says(t *testing.T, lookout *harness.Lookout, env []string, status int, want string, args ...string) {
	t.Helper()
	cmd := lookout.Command(args...)
	cmd.Env = slices.Concat(cmd.Env, env)
	out, _ := cmd.CombinedOutput()
	if text := strings.Join(strings.Fields(string(out)), " "); cmd.ProcessState.ExitCode() != status || !strings.Contains(text, want) || strings.Contains(text, "Winter") {
		t.Errorf("%v gave status %d, want %d and %q:\n%s", args, cmd.ProcessState.ExitCode(), status, want, out)
	}
}

func TestALoginThroughAProxy(t *testing.T) {
	if !inCompanyNetwork(t) {
		return
	}
	c := newCompany(t)
	oauth, lookout, url := testbed.NewOAuth(c.server), c.user(t), c.server.URL
	login := []string{"login", url, "--client-credentials", "--client-id", testbed.ClientID}
	lookout.Env = append(lookout.Env, "LOOKOUT_CLIENT_SECRET="+testbed.ClientSecret)
	says(t, lookout, nil, 1, "--ca-file", "check", url)
	says(t, lookout, nil, 2, "--ca-file", login...)
	lookout.Env = append(lookout.Env, "LOOKOUT_CA_FILE="+c.authorityPEM)
	says(t, lookout, nil, 0, "lists 2 tools", login...)

	// A refused run, the token's renewal and the run after it each have a tunnel.
	oauth.ExpireTokens()
	before := c.tunnels()
	listsTools(t, lookout, url)
	c.proxy.Await("it logs three tunnels", func() bool { return c.tunnels() >= before+3 })

	says(t, lookout, []string{"HTTPS_PROXY=http://ada:Winter1999@127.0.0.1:" + c.proxyPort}, 2, "user name and password", "check", url)
	says(t, lookout, nil, 2, "through the proxy", "check", "https://"+office+":1/mcp")
	c.proxy.Kill()
	says(t, lookout, nil, 2, "through the proxy", "check", url)
	says(t, lookout, nil, 2, "", "check", "--x402", url)
	says(t, lookout, []string{"NO_PROXY=10.77.0.0/16"}, 0, "tools_list VERIFIED", "check", url)
}

func TestAnArchiveKeepsItsAuthorityAndItsProxysFailureIsNoOutage(t *testing.T) {
	if !inCompanyNetwork(t) {
		return
	}
	c := newCompany(t)
	lookout := c.user(t)
	lookout.Run("track", c.server.URL, "--name", "acme/tides", "--ca-file", c.authorityPEM)
	says(t, lookout, nil, 0, "tls_certificate VERIFIED", "run", "acme/tides")
	c.proxy.Await("it logs a tunnel", func() bool { return c.tunnels() > 0 })

	c.proxy.Kill()
	for range 3 {
		says(t, lookout, nil, 2, "vantage_fault", "run", "acme/tides", "--host-gap", "0")
	}
	direct := []string{"NO_PROXY=" + office}
	says(t, lookout, direct, 0, "tls_certificate VERIFIED", "run", "acme/tides", "--host-gap", "0")
	if history := lookout.Run("history", "acme/tides", "--json"); strings.Contains(history, "answering") {
		t.Errorf("the history has an outage:\n%s", history)
	}
	// A lone host's untrusted certificate could be a captive portal's, so nothing is FAILED.
	says(t, lookout, direct, 2, "--ca-file", "run", "acme/tides", "--host-gap", "0", "--ca-file", "none")
}

func TestARunningServerLearnsOfANewAuthority(t *testing.T) {
	if !inCompanyNetwork(t) {
		return
	}
	c := newCompany(t)
	lookout := c.user(t)
	serving := lookout.Serve()
	serving.Await("it has made a run", func() bool { return strings.Contains(serving.Output(), "qualified") })
	lookout.Run("track", c.server.URL, "--name", "acme/tides", "--ca-file", c.authorityPEM)
	serving.Await("the server is read", func() bool { return c.server.RequestCount() > 0 })
}
