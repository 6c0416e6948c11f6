package guard

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

// stubborn ignores the end of its input and SIGTERM, as does its child. A call gives both their ids.
const stubborn = `trap '' TERM
sleep 600 &
while read -r line; do
  id=${line#*\"id\":}; id=${id%%[,\}]*}
  case $line in
  *'"initialize"'*) result='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
  *tools/list*) result='"result":{"tools":[{"name":"ids","inputSchema":{"type":"object"}}]}';;
  *tools/call*) result="\"result\":{\"ids\":\" $$ $! \"}";;
  *hang*) kill -s KILL $$;;
  *'"id"'*) result='"error":{"code":-32601,"message":"unknown"}';;
  *) continue;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$result}"
done
wait
`

func TestNoProcessIsLeft(t *testing.T) {
	p := newProject(t, `{"command": "sh", "args": ["server.sh"]}`)
	p.write("server.sh", stubborn)
	p.run("lock", "--run-commands")
	for name, end := range map[string]func(*peer){
		"the client goes":         func(g *peer) { _ = g.in.Close() },
		"the guard is killed":     func(g *peer) { testbed.Check(g.cmd.Process.Kill()) },
		"the guard is terminated": func(g *peer) { testbed.Check(g.cmd.Process.Signal(syscall.SIGTERM)) },
		"the server is killed": func(g *peer) {
			if reply := g.ask("hang", "{}"); !strings.Contains(reply, "the server ended") {
				g.Errorf("the open request got %q", reply)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := connect(t, p.command("lookout", "guard", "tides", "--", "sh", "server.sh"))
			reply := strings.Fields(g.ask("tools/call", `{"name":"ids"}`))
			pids := []int{testbed.Must(strconv.Atoi(reply[1])), testbed.Must(strconv.Atoi(reply[2])), g.cmd.Process.Pid}
			end(g)
			for _, pid := range pids {
				for until := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
					if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err != nil || strings.Contains(string(stat), ") Z ") {
						break
					} else if time.Now().After(until) {
						_ = syscall.Kill(pid, syscall.SIGKILL)
						t.Fatalf("left: %s", stat)
					}
				}
			}
		})
	}
}

// lockedPackage returns a project that runs the npm package tides, locked and guarded at 1.0.0.
func lockedPackage(t testing.TB) (p *project, publish func(version, says string)) {
	registries.Need(t, "npm")
	registry := registries.Start(t)
	publish = func(version, says string) {
		registry.PublishNPM(registries.NPM{Name: "tides", Version: version, Main: registries.NodeServer(strconv.Quote(says))})
	}
	publish("1.0.0", "first")
	p = newProject(t, `{"command": "npx", "args": ["-y", "tides"]}`, registry.Env()...)
	p.run("lock")
	p.run("setup", "claude-code", "--guard")
	return p, publish
}

var guardedPackage = []string{"guard", "tides", "--", "npx", "-y", "tides"}

func TestPackageRunsFromTheLockedTree(t *testing.T) {
	testbed.Slow(t)
	p, publish := lockedPackage(t)
	publish("2.0.0", "second")
	list := func() string { return connect(t, p.command("lookout", guardedPackage...)).ask("tools/list", "{}") }
	if got := list(); !strings.Contains(got, "first") {
		t.Error(got)
	}
	if got := p.run("audit", "--json"); !strings.Contains(got, `"newer_release"`) {
		t.Error(got)
	}
	if p.run("lock", "tides"); !strings.Contains(list(), "second") {
		t.Error("lock NAME did not update it")
	}
}

func TestLogin(t *testing.T) {
	server := testbed.NewServer(t)
	oauth := testbed.NewOAuth(server)
	p := newProject(t, fmt.Sprintf(`{"type": "http", "url": %q}`, server.URL), "LOOKOUT_CLIENT_SECRET="+testbed.ClientSecret)
	_ = p.command("lookout", "lock").Run() // It is gated.
	if said := p.run("setup", "claude-code", "--guard"); !strings.Contains(said, "lookout login tides") {
		t.Error(said)
	}
	p.run("login", server.URL, "--client-credentials", "--client-id", testbed.ClientID, "--no-keyring")
	p.run("lock", "tides", "--use-credentials")
	if said := p.run("setup", "claude-code", "--guard"); strings.Contains(said, "left as it is") {
		t.Error(said)
	}
	g := connect(t, p.command("lookout", "guard", "tides", "--url", server.URL))
	oauth.ExpireTokens()
	if got := g.ask("tools/list", "{}"); !strings.Contains(got, "get_tide") {
		t.Error(got)
	}
}
