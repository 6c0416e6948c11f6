package probe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"
)

// exitTime is how long a server gets to leave by itself once its input has ended.
const exitTime = 200 * time.Millisecond

// process is a stdio server together with all that it has started.
type process struct {
	stdin, stdout *os.File
	cmd           *exec.Cmd
	family        family
	exited        chan struct{}
}

func startProcess(opts Options) (*process, error) {
	if info, err := os.Stat(opts.Dir); opts.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("cannot start %q: its working folder %q does not exist", opts.Command[0], opts.Dir)
	}
	cmd := exec.Command(opts.Command[0], opts.Command[1:]...)
	cmd.Dir, cmd.Env = opts.Dir, append(minimalEnvironment(), opts.Env...)

	// Our own pipes, since those of exec make Wait depend on grandchildren.
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("making a pipe: %w", err)
	}
	defer theirIn.Close()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		_ = stdin.Close()
		return nil, fmt.Errorf("making a pipe: %w", err)
	}
	defer theirOut.Close()
	cmd.Stdin, cmd.Stdout = theirIn, theirOut

	p := &process{stdin: stdin, stdout: stdout, cmd: cmd, exited: make(chan struct{})}
	if p.family, err = startFamily(cmd); err != nil {
		_, _ = stdin.Close(), stdout.Close()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot start %q: no such program; install it or give its full path, with each argument as a word of its own", opts.Command[0])
		}
		return nil, fmt.Errorf("cannot start %q: %w", opts.Command[0], err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// minimalEnvironment is what programs need to find their tools and folders, and no secret.
func minimalEnvironment() []string {
	env := []string{} // nil would inherit everything
	for _, name := range inheritedVariables() {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (p *process) waitFor(timeout time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(timeout):
		return false
	}
}

// exitCode is zero if the process has only closed its output, and -1 if a signal ended it.
func (p *process) exitCode(timeout time.Duration) int {
	if !p.waitFor(timeout) {
		return 0
	}
	return p.cmd.ProcessState.ExitCode()
}

// stop ends the input, then asks, then forces. Children that outlive the server are ended too.
func (p *process) stop(timeout time.Duration) {
	_ = p.stdin.Close()
	if !p.waitFor(min(exitTime, timeout)) && p.family.terminate() {
		p.waitFor(timeout)
	}
	p.family.kill()
	_ = p.cmd.Process.Kill() // in case it has left its family
	<-p.exited
	_ = p.stdout.Close()
}
