package preflight

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// The runner is a stand-in for Ubuntu 24.04: it has no bubblewrap, and one without a profile is refused.
func TestTheActionLeavesAWorkingSandbox(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"bin/id":              "echo 1001",
		"bin/sudo":            `shift; exec "$@"`,
		"bin/apt-get":         `case "$*" in *bubblewrap) cp bwrap bin/ ;; esac`,
		"bin/apparmor_parser": "cat > profile",
		"bin/pipx":            `echo "$@" > pipx`,
		"bwrap":               `grep -qs "$PWD/bin/bwrap" profile && grep -q userns, profile`,
	} {
		write(t, dir, name, "#!/bin/sh\n"+script)
		must(t, os.Chmod(filepath.Join(dir, name), 0o755))
	}
	for _, tool := range []string{"cat", "cp", "env", "grep", "readlink"} {
		must(t, os.Symlink(testbed.Must(exec.LookPath(tool)), filepath.Join(dir, "bin", tool)))
	}
	write(t, dir, "lookout.lock", `"ecosystem": "pypi",`)
	run := func() string {
		step := exec.Command("bash", filepath.Join(testbed.Root(), "action", "sandbox.sh"))
		step.Dir, step.Env = dir, []string{"PATH=" + filepath.Join(dir, "bin"), "INPUT_LOCK=", "INPUT_TARGET="}
		return string(testbed.Must(step.CombinedOutput()))
	}
	if log := run(); log != "" || !strings.HasSuffix(read(t, dir, "pipx"), " uv\n") {
		t.Errorf("the step printed %q", log)
	}

	must(t, os.Remove(filepath.Join(dir, "profile")))
	write(t, dir, "bin/sudo", "#!/bin/sh\nexit 1")
	if log := run(); !strings.Contains(log, "no working sandbox") {
		t.Errorf("without sudo, the step printed %q", log)
	}
}
