// Package install tests Lookout as its users get it: from an archive or a clone, outside the checkout.
package install

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testbed.Missing(t, program)
		}
	}
}

// succeed runs a command, and returns its standard output without the last line end.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// tool returns a command of the build, which sees none of the caller's settings for git, make or Lookout.
func tool(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return slices.ContainsFunc([]string{"GIT_", "MAKE", "LOOKOUT_", "XDG_DATA_HOME="}, func(p string) bool { return strings.HasPrefix(pair, p) })
	})
	// These are the settings of make dist, so that nothing is compiled twice.
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0", "GOFLAGS="+os.Getenv("GOFLAGS")+" -trimpath -buildvcs=auto", "GOWORK=off", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	return cmd
}

// publish commits the working files to a new repository, and returns its URL and the commit. So the
// checkout may be modified, or no repository at all, and is left untouched.
func publish(t *testing.T) (url, commit string) {
	t.Helper()
	need(t, "git")
	repository := filepath.Join(t.TempDir(), "lookout.git")
	succeed(t, tool("", "git", "init", "--quiet", "--bare", repository))
	git := func(args ...string) string {
		options := []string{"--git-dir", repository, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
		return succeed(t, tool(testbed.Root(), "git", append(options, args...)...))
	}
	git("add", "--all")
	git("commit", "--quiet", "--message", "The working files")
	return "file://" + repository, git("rev-parse", "HEAD")
}

func clone(t *testing.T, url string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "lookout")
	succeed(t, tool("", "git", "clone", "--quiet", url, dir))
	return dir
}

// publicDir returns a new folder that another user can enter, unlike one from t.TempDir.
func publicDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "lookout-install") //nolint:usetesting // see above
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}
