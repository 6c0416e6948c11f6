// Package harness runs the built lookout binary and its real peers, on loopback.
package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/mcplookout/lookout/internal/testbed"
)

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(testbed.Root(), "bin", "lookout")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	// Every test package builds to one place, where all but the first find the binary up to date.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", "build", "-buildvcs=auto", "-o", path, "./cmd/lookout")
	cmd.Dir = testbed.Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(out)))
	}
	return path, nil
})

// Binary builds lookout, once, and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("building lookout: %v", err)
	}
	return path
}

// Lookout is the binary with an archive of its own.
type Lookout struct {
	t testing.TB
	// Data is the data folder, and DB the PostgreSQL address, if any.
	Data, DB string
	// Env is added to the environment of each command.
	Env []string
	// CapMiB, unless 0, is the memory beyond which the system refuses each command more.
	CapMiB int
}

// New returns a Lookout on a new SQLite archive.
func New(t testing.TB) *Lookout {
	t.Helper()
	return &Lookout{t: t, Data: filepath.Join(t.TempDir(), "data")}
}

// Command returns a command that sees this archive, and none of the caller's LOOKOUT_ variables.
func (l *Lookout) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary(l.t), args...)
	if l.CapMiB > 0 {
		// Threads' stacks count as data, used or not, so they are kept small.
		const script = `ulimit -d "$0" && ulimit -s 1024 && exec "$@"`
		cmd = exec.Command("sh", append([]string{"-c", script, strconv.Itoa(l.CapMiB << 10)}, cmd.Args...)...)
	}
	for _, pair := range os.Environ() {
		if !strings.HasPrefix(pair, "LOOKOUT_") {
			cmd.Env = append(cmd.Env, pair)
		}
	}
	cmd.Env = append(append(cmd.Env, "LOOKOUT_DATA="+l.Data, "LOOKOUT_DB="+l.DB, "LOOKOUT_CACHE="+l.Data+"-cache"), l.Env...)
	return cmd
}

// Exits runs a command that must end with the status, and returns its standard output.
func (l *Lookout) Exits(status int, args ...string) string {
	l.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := l.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		l.t.Fatalf("lookout %s: %v, want exit status %d\n%s%s", strings.Join(args, " "), err, status, &stdout, &stderr)
	}
	return stdout.String()
}

// Run runs a command that must succeed, and returns its standard output.
func (l *Lookout) Run(args ...string) string {
	l.t.Helper()
	return l.Exits(0, args...)
}

// JSON runs a command with --json, which must succeed, and decodes what it prints.
func (l *Lookout) JSON(into any, command string, args ...string) {
	l.t.Helper()
	out := l.Run(append([]string{command, "--json"}, args...)...)
	if err := json.Unmarshal([]byte(out), into); err != nil {
		l.t.Fatalf("lookout %s: %v\n%s", command, err, out)
	}
}

// Serve starts lookout serve on a free port, and waits until it is ready. Its URL is the origin.
func (l *Lookout) Serve(args ...string) *Process {
	l.t.Helper()
	address := FreeAddress(l.t)
	p := Start(l.t, l.Command(append([]string{"serve", "--listen", address}, args...)...))
	p.URL = "http://" + address
	p.AwaitOK(p.URL + "/readyz")
	return p
}
