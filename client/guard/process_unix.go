//go:build unix

package guard

import (
	"io"
	"os/exec"
	"syscall"
)

// watchdog ends its process group once its input does, which is when the guard has gone, even by SIGKILL.
const watchdog = `trap '' TERM; read -r line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// family is a process group, which a watchdog leads.
type family struct {
	leader *exec.Cmd
	// input is held, since closing it wakes the watchdog.
	input io.Closer
}

func startFamily(cmd *exec.Cmd) (f *family, err error) {
	f = &family{leader: exec.Command("/bin/sh", "-c", watchdog)}
	f.leader.Env, f.leader.Dir, f.leader.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, "/", &syscall.SysProcAttr{Setpgid: true}
	if f.input, err = f.leader.StdinPipe(); err != nil {
		return nil, err
	}
	if err := f.leader.Start(); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		f.kill()
		return nil, err
	}
	return f, nil
}

// terminate reports whether the family could be asked to end.
func (f *family) terminate() bool { return syscall.Kill(-f.leader.Process.Pid, syscall.SIGTERM) == nil }

func (f *family) kill() {
	_ = syscall.Kill(-f.leader.Process.Pid, syscall.SIGKILL)
	_ = f.leader.Wait()
}
