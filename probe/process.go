package probe

import (
	"cmp"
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
	*Launch
	stdin, stdout *os.File
	stderr        *tail
	family        family
	exited        chan struct{}
}

func plainLaunch(opts Options) (*Launch, error) {
	if info, err := os.Stat(opts.Dir); opts.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("cannot start %q: its working folder %q does not exist", opts.Command[0], opts.Dir)
	}
	cmd := exec.Command(opts.Command[0], opts.Command[1:]...)
	cmd.Dir, cmd.Env = opts.Dir, append(minimalEnvironment(), opts.Env...)
	return &Launch{Cmd: cmd}, nil
}

func startProcess(opts Options) (*process, error) {
	launch, err := opts.launch()
	if err != nil {
		return nil, err
	}
	// Our own pipes, since those of exec make Wait depend on grandchildren.
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	stderr, theirErr, errErr := os.Pipe()
	defer closeAll(theirIn, theirOut, theirErr)

	p := &process{Launch: launch, stdin: stdin, stdout: stdout, exited: make(chan struct{})}
	if err = cmp.Or(inErr, outErr, errErr); err == nil {
		p.Cmd.Stdin, p.Cmd.Stdout, p.Cmd.Stderr = theirIn, theirOut, theirErr
		p.family, err = startFamily(p.Cmd)
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		launch.end()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot start %q: no such program; install it or give its full path, with each argument as a word of its own", opts.Command[0])
		}
		return nil, fmt.Errorf("cannot start %q: %w", opts.Command[0], err)
	}
	p.stderr = newTail(stderr)
	if launch.Started != nil {
		launch.Started()
	}
	go func() {
		_ = p.Cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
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
	return p.Cmd.ProcessState.ExitCode()
}

// stop ends the input, then asks, then forces. Children that outlive the server are ended too.
// It returns the end of the server's standard error, as it was written.
func (p *process) stop(timeout time.Duration) string {
	_ = p.stdin.Close()
	if !p.waitFor(min(exitTime, timeout)) && p.family.terminate() {
		p.waitFor(timeout)
	}
	p.family.kill()
	_ = p.Cmd.Process.Kill() // in case it has left its family
	<-p.exited
	_ = p.stdout.Close()
	return string(p.rewrite([]byte(p.stderr.close()))) + "\n" + p.end()
}
