package preflight

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// claudeCode is the CLI with an empty home of its own, and no account.
type claudeCode struct {
	t                 *testing.T
	binary, home, dir string
}

func (c claudeCode) expect(pattern string, args ...string) {
	c.t.Helper()
	cmd := exec.Command(c.binary, args...)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + c.home, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(pattern).Match(out) {
		c.t.Fatalf("claude %s: %v, want %s in:\n%s", strings.Join(args, " "), err, pattern, out)
	}
}

func TestClaudeCode(t *testing.T) {
	// The npm package's launcher only picks this file, by an install script.
	binary := harness.NodeModule(t, "@anthropic-ai/claude-code-linux-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1)+"/claude")
	if !harness.Isolated(t) {
		return
	}
	fresh := func(t *testing.T) claudeCode { return claudeCode{t, binary, t.TempDir(), t.TempDir()} }
	const connected = ` - . Connected`

	// The namespace is ours alone, so the default port is free.
	lookout := harness.New(t)
	served := harness.Start(t, lookout.Command("serve"))
	served.AwaitOK("http://127.0.0.1:8377/readyz")

	t.Run("the plugin and the marketplace are valid", func(t *testing.T) {
		claude := fresh(t)
		claude.expect("(?s)marketplace.json.*Validation passed", "plugin", "validate", "--strict", testbed.Root())
		claude.expect("(?s)plugin.json.*Validation passed", "plugin", "validate", "--strict", filepath.Join(testbed.Root(), "plugins", "lookout-preflight"))
	})

	t.Run("the line that serve prints connects", func(t *testing.T) {
		line := regexp.MustCompile(`claude mcp add .*`).FindString(served.Output())
		if line == "" {
			t.Fatalf("serve prints:\n%s", served.Output())
		}
		claude := fresh(t)
		claude.expect("Added", strings.Fields(line)[1:]...)
		claude.expect(`(?m)^lookout: .*`+connected, "mcp", "list")
	})

	t.Run("the plugin connects to the address it is given", func(t *testing.T) {
		other := harness.New(t).Serve().URL + "/mcp"
		for address, options := range map[string][]string{"http://127.0.0.1:8377/mcp": nil, other: {"--config", "url=" + other}} {
			claude := fresh(t)
			claude.expect("Successfully added", "plugin", "marketplace", "add", testbed.Root())
			claude.expect("Successfully installed", append([]string{"plugin", "install", "lookout-preflight@lookout"}, options...)...)
			claude.expect(regexp.QuoteMeta(address)+`.*`+connected, "mcp", "list")
		}
	})

	t.Run("setup's entry connects", func(t *testing.T) {
		claude, user := fresh(t), harness.New(t)
		user.Env = []string{"HOME=" + claude.home, "CLAUDE_CONFIG_DIR="}
		user.Run("setup", "claude-code", "--user")
		claude.expect(`(?m)^lookout: .*`+connected, "mcp", "list")
	})
}
