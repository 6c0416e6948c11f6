//go:build unix

package probe

import (
	"os/exec"
	"syscall"
)

// family is a process group.
type family int

func startFamily(cmd *exec.Cmd) (family, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	return family(cmd.Process.Pid), nil
}

// terminate reports whether the family could be asked to end.
func (f family) terminate() bool { return syscall.Kill(-int(f), syscall.SIGTERM) == nil }

func (f family) kill() { _ = syscall.Kill(-int(f), syscall.SIGKILL) }

func inheritedVariables() []string {
	return []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LC_ALL", "TMPDIR", "TZ"}
}
