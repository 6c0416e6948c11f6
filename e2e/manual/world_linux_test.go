package manual

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

const defaultOrigin = "http://127.0.0.1:8377"

// world is a reader's project and shell, and the servers that the examples name. All their addresses
// are on the loopback interface of the test's own network.
type world struct {
	// copied is the latest --fingerprint that a command printed.
	copied string

	t *testing.T
	// own holds the files that the reader does not see.
	project, own string
	env          []string
	public       *testbed.Authority
	hosts        int
	notes, wiki  *testbed.Server
	alerts       chan string
	served       *harness.Process

	commands, status int
}

func newWorld(t *testing.T) *world {
	registries.Need(t, "npm", "curl", "jq")
	packages := registries.Start(t)
	packages.PublishNPM(registries.NPM{Name: "@example/tides", Version: "1.0.0", Main: registries.NodeServer(`"Gives the tide at a harbour."`)})
	w := &world{t: t, project: t.TempDir(), own: t.TempDir(), public: testbed.NewAuthority(), notes: testbed.NewServer(t)}
	w.env = append(packages.Env(), "PATH="+filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"))
	for name, text := range map[string]string{"hosts": "127.0.0.1 localhost\n", "roots": certificateOf(w.public), "variables": ""} {
		testbed.Check(os.WriteFile(filepath.Join(w.own, name), []byte(text), 0o644))
	}
	w.env = append(w.env, "SSL_CERT_FILE="+w.own+"/roots", "CURL_CA_BUNDLE="+w.own+"/roots")
	testbed.Check(syscall.Mount(w.own+"/hosts", "/etc/hosts", "", syscall.MS_BIND, ""))
	t.Cleanup(func() { testbed.Check(syscall.Unmount("/etc/hosts", 0)) })

	w.notes.SetTools(notesTools)
	w.host("notes.example.com", "11.0.0.", w.public, w.notes)
	observatory := testbed.Must(url.Parse(defaultOrigin))
	w.host("lookout.example.com", "11.0.0.", w.public, httputil.NewSingleHostReverseProxy(observatory))
	return w
}

func certificateOf(a *testbed.Authority) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Certificate.Raw}))
}

// host serves HTTPS under a name, at the next address that starts with network.
func (w *world) host(name, network string, authority *testbed.Authority, handler http.Handler) {
	w.hosts++
	address := fmt.Sprint(network, w.hosts)
	if out, err := exec.Command("ip", "address", "replace", address+"/32", "dev", "lo").CombinedOutput(); err != nil {
		w.t.Fatalf("%v: %s", err, out)
	}
	hosts := filepath.Join(w.own, "hosts")
	testbed.Check(os.WriteFile(hosts, fmt.Appendln(testbed.Must(os.ReadFile(hosts)), address, name), 0o644))
	certificate := authority.Issue(func(c *x509.Certificate) { c.DNSNames, c.NotAfter = []string{name}, c.NotAfter.AddDate(0, 2, 0) })
	server := httptest.NewUnstartedServer(handler)
	server.Listener.Close()
	server.Listener = testbed.Must(tls.Listen("tcp", address+":443", &tls.Config{Certificates: []tls.Certificate{certificate}}))
	server.Start()
	w.t.Cleanup(server.Close)
}

func (w *world) write(name, text string) {
	testbed.Check(os.WriteFile(filepath.Join(w.project, name), []byte(text), 0o644))
}

// shell keeps the exported variables and the exit status from one command to the next.
func (w *world) shell(script string) *exec.Cmd {
	w.commands++
	cmd := exec.Command("bash", "-c", fmt.Sprintf("source %s/variables; trap 'export -p >%[1]s/variables' EXIT; (exit %d)\n%s", w.own, w.status, script))
	cmd.Dir, cmd.Env = w.project, w.env
	return cmd
}

func (w *world) run(script string) string {
	cmd := w.shell(script)
	out, _ := cmd.CombinedOutput()
	w.status = cmd.ProcessState.ExitCode()
	return string(out)
}

func (w *world) serve(command string) {
	w.served = harness.Start(w.t, w.shell("exec "+command))
	w.served.AwaitOK(defaultOrigin + "/readyz")
}

func (w *world) await(command, text string) {
	w.served.Await(command+" prints "+text, func() bool { return strings.Contains(w.run(command), text) })
}
