package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/mcplookout/lookout/access/packages"
)

// exitTime is how long a server gets to end, once its input has and again once it has been asked to.
const exitTime = time.Second

// process is a stdio server, with all that it starts.
type process struct {
	cmd     *exec.Cmd
	stdin   *os.File
	family  *family
	exited  chan struct{}
	release func()
}

// command returns what runs the server. release is called once that has ended.
func (s *session) command(ctx context.Context) (cmd *exec.Cmd, release func(), err error) {
	words, tree := s.Command, s.approval.Tree
	if tree != nil {
		if !packages.RunsItself(words, tree) {
			return s.Packages.Launch(ctx, words, tree, os.Environ())
		}
		if words, err = packages.AtRelease(words, tree); err != nil {
			return nil, nil, err
		}
	}
	// Cursor takes a whole command line where the program belongs.
	var assigned []string
	if _, err := exec.LookPath(words[0]); err != nil && len(words) == 1 {
		words, assigned = packages.Unwrap(words)
	}
	cmd = exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), assigned...)
	return cmd, func() {}, nil
}

func startProcess(ctx context.Context, s *session) (*process, error) {
	cmd, release, err := s.command(ctx)
	if err != nil {
		return nil, err
	}
	// Our own pipes, since those of exec make Wait depend on grandchildren.
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	defer func() { _, _ = theirIn.Close(), theirOut.Close() }()
	p := &process{cmd: cmd, stdin: stdin, exited: make(chan struct{}), release: release}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirIn, theirOut, s.Log, exitTime
	if err = cmp.Or(inErr, outErr); err == nil {
		p.family, err = startFamily(cmd)
	}
	if err != nil {
		_, _ = stdin.Close(), stdout.Close()
		release()
		return nil, fmt.Errorf("its command cannot be run: %w", cmp.Or(errors.Unwrap(err), err))
	}
	read := make(chan struct{})
	go func() {
		defer func() { _ = stdout.Close() }()
		err := readLines(stdout, s.fromServer)
		if close(read); err != nil || !within(exitTime, p.exited) {
			s.end(cmp.Or(err, error(fault("the server closed its output"))))
		}
	}()
	go func() {
		_ = cmd.Wait()
		close(p.exited)
		// A child of the server's may hold its output open.
		within(exitTime, read)
		s.end(fault("the server ended: " + cmd.ProcessState.String()))
	}()
	return p, nil
}

func within(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *process) send(m message) { _, _ = p.stdin.Write(asLine(m.text())) } // A server that is gone ends the session.

func (p *process) close() {
	_ = p.stdin.Close()
	if !within(exitTime, p.exited) && p.family.terminate() {
		within(exitTime, p.exited)
	}
	p.family.kill()
	_ = p.cmd.Process.Kill() // in case it has left its family
	<-p.exited
	p.release()
}
