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

// Clients start such a server again, with initialize, if it ends with no answer.
func TestServerThatEndsOnDiscover(t *testing.T) {
	p := newProject(t, `{"command": "sh", "args": ["server.sh"]}`)
	p.write("server.sh", stubborn)
	p.run("lock", "--run-commands")
	p.write("server.sh", "read -r line")
	g := start(t, p.command("lookout", "guard", "tides", "--", "sh", "server.sh"))
	if reply := g.ask("server/discover", "{}"); reply != "" {
		t.Error(reply)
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
