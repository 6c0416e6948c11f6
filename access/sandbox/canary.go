package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe"
)

const canaryTimeout = 20 * time.Second

// Unavailable says why this machine has no working sandbox.
type Unavailable struct{ cause error }

func (e *Unavailable) Error() string {
	return "there is no working sandbox, so nothing was run: " + e.cause.Error() + ". " + remedy
}

// Check proves, once in a process, that the sandbox starts a program and holds it. Its error is an
// *Unavailable.
func Check() error { return checked() }

var checked = sync.OnceValue(func() error {
	if err := canary(launch); err != nil {
		return &Unavailable{err}
	}
	return nil
})

// canaryScript prints what it manages. It needs bash, which can connect without another program.
const canaryScript = `
read -r line < "$1/hidden" && echo read a file outside it
echo x > "$1/written" ; echo x > ` + Package + `/written
(: > "/dev/tcp/127.0.0.1/$2") && echo connect to this machine
kill -0 "$3" && echo signal a process outside it
read -r line < ` + Package + `/shown && echo "$line"
`

func canary(launch func(Job) (*probe.Launch, error)) error {
	dir, err := os.MkdirTemp("", "lookout-canary-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	shown := filepath.Join(dir, "package")
	if err := errors.Join(os.Mkdir(shown, 0o700), os.WriteFile(filepath.Join(shown, "shown"), []byte("started\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "hidden"), []byte("hidden\n"), 0o600)); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()

	// The folder is not an argument of its own, which would be made to exist and be empty.
	script := "set -- " + quote(dir) + " " + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port) + " " + strconv.Itoa(os.Getpid()) + canaryScript
	job := Job{Command: []string{"bash", "-c", script}, Mounts: []Mount{{shown, Package}}}
	if bash, err := exec.LookPath("bash"); err == nil {
		job.Command[0] = bash
		job.AddProgram(bash)
	}
	stdout, stderr, err := runOnce(launch, job)
	if err != nil {
		return err
	}
	managed, started := strings.CutSuffix(stdout, "started\n")
	for _, place := range []string{dir, shown} {
		if _, err := os.Stat(filepath.Join(place, "written")); err == nil {
			managed += "write outside it\n"
		}
	}
	switch {
	case managed != "":
		return fmt.Errorf("a test program in it could %s", strings.ReplaceAll(strings.TrimSpace(managed), "\n", ", and "))
	case !started:
		return fmt.Errorf("a test program did not start in it (%s)", text.Line(stderr, 300))
	}
	return nil
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func runOnce(launch func(Job) (*probe.Launch, error), job Job) (stdout, stderr string, err error) {
	l, err := launch(job)
	if err != nil {
		return "", "", err
	}
	var out, errOut bytes.Buffer
	l.Cmd.Stdout, l.Cmd.Stderr, l.Cmd.WaitDelay = &out, &errOut, time.Second
	if err = l.Cmd.Start(); err == nil {
		l.Started()
		timer := time.AfterFunc(canaryTimeout, func() { _ = l.Cmd.Process.Kill() })
		_ = l.Cmd.Wait()
		timer.Stop()
	}
	note := l.Ended()
	return out.String(), errOut.String() + note, err
}
