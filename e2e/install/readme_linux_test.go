package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
)

// testCommand is the one command of the first screen that is not run here, since it is running.
const testCommand = "make test"

// firstScreen returns the README's commands before its first subheading, without their comments.
func firstScreen(t *testing.T) (commands []string) {
	screen, _, _ := strings.Cut(read(t, testbed.Root(), "README.md"), "\n## ")
	for _, block := range regexp.MustCompile("(?s)```\\w*\n(.*?)```").FindAllStringSubmatch(screen, -1) {
		for line := range strings.Lines(block[1]) {
			command, _, _ := strings.Cut(line, " # ")
			commands = append(commands, strings.TrimSpace(command))
		}
	}
	return commands
}

func TestTheREADMEsFirstScreen(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	claude := harness.NodeModule(t, "@anthropic-ai/claude-code-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	if !harness.Isolated(t) {
		return
	}
	// The source comes without its history here, as from a download.
	url, _ := publish(t)
	source, home := clone(t, url), t.TempDir()
	must(t, os.RemoveAll(filepath.Join(source, ".git")))
	env := []string{
		"HOME=" + home, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CGO_ENABLED=0", "GOFLAGS=" + os.Getenv("GOFLAGS"),
		"PATH=" + strings.Join([]string{filepath.Join(home, "go", "bin"), claude, os.Getenv("PATH")}, ":"),
		"GOCACHE=" + succeed(t, tool("", "go", "env", "GOCACHE")), "GOMODCACHE=" + succeed(t, tool("", "go", "env", "GOMODCACHE")),
	}
	shell := func(command string) *exec.Cmd {
		cmd := exec.Command("sh", "-c", command)
		cmd.Dir, cmd.Env = source, env
		return cmd
	}
	succeed(t, shell("go telemetry off")) // or a child of go may still be writing to the home when it is removed

	var served *harness.Process
	for _, command := range firstScreen(t) {
		switch command {
		case testCommand:
		case "lookout serve":
			served = harness.Start(t, shell("exec "+command))
			served.Await("its first run", func() bool { return strings.Contains(served.Output(), "run_id") })
		default:
			succeed(t, shell(command))
		}
	}
	if got := succeed(t, shell("lookout report lookout/self")); !strings.Contains(got, "VERIFIED") {
		t.Errorf("its report on itself is:\n%s", got)
	}
	// serve says how to connect Claude Code.
	succeed(t, shell(regexp.MustCompile(`claude mcp add .*`).FindString(served.Output())))
	if got := succeed(t, shell("claude mcp list")); !strings.Contains(got, "Connected") {
		t.Errorf("claude mcp list printed:\n%s", got)
	}
	requireVersion(t, shell("lookout --version"), suite.Release, "unknown")
}
