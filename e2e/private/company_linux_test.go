package private

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// inOffice starts a server at an address in the test's own network that, unlike loopback's, goes through a proxy.
func inOffice(t *testing.T, authority *testbed.Authority, address string, lasts time.Duration) *testbed.Server {
	if out, err := exec.Command("ip", "address", "add", address+"/32", "dev", "lo").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	certificate := authority.Issue(func(c *x509.Certificate) {
		c.IPAddresses, c.NotAfter = []net.IP{net.ParseIP(address)}, time.Now().Add(lasts)
	})
	listener := testbed.Must(tls.Listen("tcp", address+":0", &tls.Config{Certificates: []tls.Certificate{certificate}}))
	server := testbed.NewServer(t)
	server.URL = "https://" + listener.Addr().String() + "/mcp"
	front := &http.Server{Handler: server, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = front.Serve(listener) }()
	t.Cleanup(func() { front.Close() })
	return server
}

func TestThirtyServersBehindTokensAnAuthorityAndAProxyAreWatchedFromOneFile(t *testing.T) {
	testbed.Slow(t)
	if _, err := exec.LookPath("tinyproxy"); err != nil {
		testbed.Missing(t, "tinyproxy")
	}
	if !harness.Isolated(t) {
		return
	}
	const day = 24 * time.Hour
	dir, authority, lookout, alerts, port := t.TempDir(), testbed.NewAuthority(), harness.New(t), newReceiver(t), testbed.FreePort(t)
	write(filepath.Join(dir, "company.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Certificate.Raw})))
	write(filepath.Join(dir, "tinyproxy.conf"), fmt.Sprintf("Port %d\nListen 127.0.0.1\nLogLevel Connect\n", port))
	proxy := harness.Start(t, exec.Command("tinyproxy", "-d", "-c", filepath.Join(dir, "tinyproxy.conf")))
	proxy.Await("it listens", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && conn.Close() == nil
	})
	lookout.Env = []string{fmt.Sprint("HTTPS_PROXY=http://127.0.0.1:", port), "NO_PROXY=", "no_proxy=", "HOOK=" + alerts.url, "LOOKOUT_LOGINS=" + t.TempDir()}

	config := "ca-file: company.pem\nwebhook: ${HOOK}\ninterval: 4s\nservers:\n"
	var servers []*testbed.Server
	for i := range 30 {
		lasts := 15 * day
		if i == 3 {
			lasts = 13 * day
		}
		server, token := inOffice(t, authority, fmt.Sprint("10.77.0.", i+1), lasts), fmt.Sprintf("t0ken-of-server-%02d", i)
		require(server, token)
		servers, lookout.Env = append(servers, server), append(lookout.Env, fmt.Sprintf("TOKEN_%d=%s", i, token))
		config += fmt.Sprintf("  - name: corp/s%d\n    url: %s\n    headers:\n      Authorization: Bearer ${TOKEN_%[1]d}\n", i, server.URL)
	}
	write(filepath.Join(dir, "lookout.yaml"), config)
	serving := lookout.Serve("--config", filepath.Join(dir, "lookout.yaml"))
	figure := func(m harness.Metrics, name string, i int) float64 {
		return m[fmt.Sprintf(`lookout_endpoint_%s{ref="corp/s%d"}`, name, i)]
	}
	serving.Await("all thirty lists are read", func() bool {
		m := serving.Metrics()
		for i := range servers {
			if figure(m, "tools", i) != 2 || figure(m, "up", i) != 1 || figure(m, "latency_seconds", i) == 0 {
				return false
			}
		}
		return true
	})
	if !strings.Contains(proxy.Output(), "CONNECT 10.77.0.30:") {
		t.Errorf("the proxy was not used:\n%s", proxy.Output())
	}

	lookout.Run("approve", "corp/s9")
	for _, i := range []int{7, 9} {
		servers[i].SetTools(strings.Replace(testbed.TwoTools, "Gives", "Mails and gives", 1))
	}
	require(servers[11], "another")
	want := []string{"endpoint.baseline_failed corp/s9", "endpoint.certificate_expiring corp/s3", "endpoint.changed corp/s7", "endpoint.login_needed corp/s11"}
	for _, alert := range want {
		serving.Await(alert, alerts.has(alert))
	}
	ended := serving.Metrics().Turns()
	serving.Await("each has had two more runs", func() bool { return serving.Metrics().Turns() > ended+2*31 })
	if got := alerts.got(); !slices.Equal(got, want) {
		t.Errorf("alerts: %q", got)
	}
	m := serving.Metrics()
	left := time.Until(time.Unix(int64(figure(m, "certificate_expiry_timestamp_seconds", 3)), 0))
	if figure(m, "differs_from_baseline", 9) != 1 || figure(m, "login_needed", 11) != 1 || left.Round(day) != 13*day {
		t.Errorf("metrics: %v", m)
	}
}
