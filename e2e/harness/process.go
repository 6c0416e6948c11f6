package harness

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
)

// Process is a running program. It is killed when the test ends.
type Process struct {
	// URL is where it serves.
	URL string
	Cmd *exec.Cmd

	t      testing.TB
	output lockedBuffer
	exited chan struct{}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

// Start starts a program and collects what it prints, which is shown if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the status is in ProcessState
	}()
	t.Cleanup(func() {
		p.Kill()
		if out := p.Output(); t.Failed() {
			t.Logf("%s printed:\n%s", cmd, out[max(0, len(out)-4000):])
		}
	})
	return p
}

// Output is all that the program has printed so far.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.buffer.String()
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// Terminate sends SIGTERM and returns the exit status.
func (p *Process) Terminate() int {
	_ = p.Cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	return p.Wait()
}

// Wait waits for the program to end, and returns its exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(2 * time.Minute):
		p.t.Fatalf("%s did not end", p.Cmd)
	}
	return p.Cmd.ProcessState.ExitCode()
}

// Await waits for a condition, and fails the test if the program ends first.
func (p *Process) Await(what string, holds func() bool) {
	p.t.Helper()
	testbed.Eventually(p.t, what, func() bool {
		select {
		case <-p.exited:
			p.t.Fatalf("%s ended before %s", p.Cmd, what)
		default:
		}
		return holds()
	})
}

// AwaitOK waits until a URL answers 200.
func (p *Process) AwaitOK(url string) {
	p.t.Helper()
	p.Await(url+" answers", func() bool {
		response, err := http.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	return fmt.Sprintf("127.0.0.1:%d", testbed.FreePort(t))
}

// NodeModule returns the path of a file in one of the npm packages of package.json.
func NodeModule(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(testbed.Root(), "e2e", "node_modules", filepath.FromSlash(path))
	if _, err := os.Stat(full); err != nil {
		testbed.Missing(t, "the npm packages (make e2e-deps): "+path)
	}
	return full
}

// Node returns a command that runs a script, with every server that it starts held to loopback.
func Node(t testing.TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	NodeModule(t, "")
	loopback := filepath.Join(testbed.Root(), "e2e", "harness", "loopback.cjs")
	cmd := exec.Command("node", append([]string{"--require", loopback, script}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return cmd
}

// NodeServer starts a script that listens on $PORT, and waits until it does. Its URL is the origin.
func NodeServer(t testing.TB, script string, args ...string) *Process {
	t.Helper()
	port := strconv.Itoa(testbed.FreePort(t))
	cmd := Node(t, script, args...)
	cmd.Env = append(cmd.Env, "PORT="+port)
	p := Start(t, cmd)
	p.URL = "http://127.0.0.1:" + port
	p.Await("it listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return p
}

// ReferenceServer is the script of the official reference server. Its argument is the transport:
// streamableHttp (at /mcp), sse (at /sse) or stdio.
func ReferenceServer(t testing.TB) string {
	return NodeModule(t, "@modelcontextprotocol/server-everything/dist/index.js")
}
