package guard

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const initialize = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`

// project has one server, tides, in its .mcp.json.
type project struct {
	testing.TB
	dir string
	env []string
}

func newProject(t testing.TB, entry string, env ...string) *project {
	p := &project{t, t.TempDir(), append([]string{"PATH=" + filepath.Dir(harness.Binary(t)) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)}
	p.write(".mcp.json", `{"mcpServers": {"tides": `+entry+`}}`)
	return p
}

func (p *project) write(name, text string) {
	testbed.Check(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	if program == "lookout" {
		program = harness.Binary(p)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

func (p *project) run(args ...string) string {
	p.Helper()
	return succeed(p, p.command("lookout", args...))
}

func succeed(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

// peer is a stdio server, as its client has it.
type peer struct {
	testing.TB
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func start(t testing.TB, cmd *exec.Cmd) *peer {
	p := &peer{t, cmd, testbed.Must(cmd.StdinPipe()), bufio.NewReader(testbed.Must(cmd.StdoutPipe()))}
	testbed.Check(cmd.Start())
	t.Cleanup(p.close)
	return p
}

func connect(t testing.TB, cmd *exec.Cmd) *peer {
	t.Helper()
	p := start(t, cmd)
	if reply := p.ask("initialize", initialize); !strings.Contains(reply, `"result"`) {
		t.Fatalf("the handshake gave %q", reply)
	}
	fmt.Fprintln(p.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return p
}

func (p *peer) ask(method, params string) string {
	fmt.Fprintf(p.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	line, _ := p.out.ReadString('\n')
	return line
}

func (p *peer) close() { _, _ = p.in.Close(), p.cmd.Wait() }
