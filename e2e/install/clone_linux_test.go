package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestInstalledFromAClone(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	url, commit := publish(t)
	source, bin := clone(t, url), publicDir(t)
	install := tool(source, "go", "install", "./cmd/lookout")
	install.Env = append(install.Env, "GOBIN="+bin)
	succeed(t, install)
	must(t, os.RemoveAll(source))
	requireWorking(t, filepath.Join(bin, "lookout"), suite.Release+"+"+commit[:12], commit)
}

func TestVersionOfATaggedAndAModifiedClone(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	url, commit := publish(t)
	source := clone(t, url)
	built := func() *exec.Cmd {
		succeed(t, tool(source, "go", "build", "-ldflags=-s -w", "./cmd/lookout"))
		return tool(source, "./lookout", "--version")
	}
	succeed(t, tool(source, "git", "tag", "v"+suite.Release))
	requireVersion(t, built(), suite.Release, commit)

	must(t, os.WriteFile(filepath.Join(source, "README.md"), nil, 0o644))
	requireVersion(t, built(), suite.Release+"+"+commit[:12]+".modified", "unknown")
}
