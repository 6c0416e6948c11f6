package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

// TestReleaseScripts runs the user stories in testdata/releases. Those of images run on both databases.
// No request may reach $PRIVATE, a loopback address that is none of the registries'.
func TestReleaseScripts(t *testing.T) {
	testbed.Slow(t)
	registries.Need(t, "npm", "uv")
	if runtime.GOOS != "linux" {
		t.Skip("images start only on Linux")
	}
	for database, pattern := range map[string]string{"sqlite": "*.txtar", "postgres": "image*.txtar"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			params := testscript.Params{Files: testbed.Must(filepath.Glob(filepath.Join("testdata", "releases", pattern))), RequireExplicitExec: true}
			newDatabase := func() string { return "" }
			if database == "postgres" {
				server := testbed.StartPostgres(t)
				newDatabase = func() string { return server.Database(t) }
			}
			private := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
			t.Cleanup(private.Close)
			params.Setup = func(env *testscript.Env) error {
				reg := registries.Start(t)
				env.Values["registries"] = reg
				env.Vars = append(append(env.Vars, reg.Env()...), "IMAGES="+strings.TrimSuffix(reg.Image(""), "/"), "PRIVATE="+private.Listener.Addr().String(),
					"LOOKOUT_DATA="+filepath.Join(env.WorkDir, "data"), "LOOKOUT_DB="+newDatabase(), "LOOKOUT_HOST_GAP=0s", "NO_PROXY=127.0.0.1")
				return nil
			}
			params.Cmds = map[string]func(*testscript.TestScript, bool, []string){
				"exits": exitsCommand, "publish": publishCommand, "registry": registryCommand,
				"recover": func(ts *testscript.TestScript, _ bool, _ []string) {
					ts.Value("registries").(*registries.Registries).SetDown(false)
				},
				"broken": func(ts *testscript.TestScript, _ bool, args []string) {
					ts.Value("registries").(*registries.Registries).PublishImage(args[0], "#!/bin/sh\necho 'no key' >&2\nexit 3\n", nil)
				},
			}
			testscript.Run(t, params)
		})
	}
}

func TestOnlyALoopbackListenerWithNoProxyIsPrivate(t *testing.T) {
	listener := testbed.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	for want, commands := range map[bool][]serveCommand{
		true:  {{}},
		false: {{probing: probingFlags{publicURL: "https://lookout.example.com"}}, {web: webFlags{proxyRanges: []string{"127.0.0.1"}}}},
	} {
		for i, c := range commands {
			if c.private(listener.Addr()) != want {
				t.Errorf("command %d: want %v", i, want)
			}
		}
	}
	if new(serveCommand).private(&net.TCPAddr{IP: net.IPv4zero}) {
		t.Error("a listener on every interface is private")
	}
}

func TestServeListsARegistrysPackageAndAlertsOnItsNextRelease(t *testing.T) {
	registries.Need(t)
	if runtime.GOOS != "linux" {
		t.Skip("images start only on Linux")
	}
	reg, registry := registries.Start(t).Use(t), testbed.StartRegistry()
	defer registry.Close()
	reg.PublishImage("tides:v1", registries.ShellServer("Gives the tide."), nil)
	registry.Publish(time.Now(), fmt.Sprintf(`{"name":"org.example/tides","version":"1","packages":[{"registryType":"oci","identifier":%q}]}`, reg.Image("tides:v1")))
	alerts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { alerts <- string(testbed.Must(io.ReadAll(r.Body))) }))
	defer hook.Close()

	said, stdout := io.Pipe()
	root := newRootCommand(&app{stdout: stdout, stderr: io.Discard})
	root.SetArgs([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--registry", registry.URL, "--packages", "--allow-net", "127.0.0.1",
		"--interval", "1s", "--host-gap", "0s", "--webhook", hook.URL, "--webhook-all"})
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = stdout.CloseWithError(root.ExecuteContext(ctx))
	}()
	defer func() { stop(); <-served }()
	origin := regexp.MustCompile(`http://[\d.]+:\d+`).FindString(testbed.Must(bufio.NewReader(said).ReadString('\n')))
	shows := func(path, want string) bool {
		response, err := http.Get(origin + path)
		testbed.Check(err)
		defer response.Body.Close()
		return bytes.Contains(testbed.Must(io.ReadAll(response.Body)), []byte(want))
	}
	testbed.Eventually(t, "the page has the release", func() bool { return shows("/servers/org.example/tides", `id="release"><code>v1<`) })

	reg.PublishImage("tides:v1", registries.ShellServer("Mails the tide."), nil)
	testbed.Eventually(t, "an alert comes", func() bool { return len(alerts) > 0 })
	if alert := <-alerts; !strings.Contains(alert, `"type":"endpoint.changed"`) || !strings.Contains(alert, "release_changed") || !strings.Contains(alert, "Mails") {
		t.Error(alert)
	}
	for path, want := range map[string]string{"/servers/oci:" + reg.Image("tides"): "Mails the tide.", "/servers/org.example/tides?view=runs": "<h2>Releases", "/scores/org.example/tides": "2 tool lists"} {
		if !shows(path, want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}
}
