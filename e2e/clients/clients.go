// Package clients starts the real Claude Code, Codex, Gemini CLI and OpenCode, with no account and a
// home of their own. They are a large download, which `make test-all` installs. A test that uses
// them calls Require, and then runs in harness.Isolated, where they can reach only loopback.
package clients

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// Client is one of the four.
type Client string

// The clients, by the names that Lookout has for them.
const (
	ClaudeCode Client = "claude-code"
	Codex      Client = "codex"
	Gemini     Client = "gemini-cli"
	OpenCode   Client = "opencode"
)

// path skips the npm launchers that only an install script would set up.
func (c Client) path() string {
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return filepath.Join(testbed.Root(), "e2e", "clients", "node_modules", map[Client]string{
		ClaudeCode: "@anthropic-ai/claude-code-" + platform + "/claude",
		Codex:      ".bin/codex",
		Gemini:     ".bin/gemini",
		OpenCode:   "opencode-" + platform + "/bin/opencode",
	}[c])
}

// Require skips a test unless the slow ones were asked for, and the clients are installed.
func Require(t testing.TB) {
	t.Helper()
	testbed.Slow(t)
	for _, c := range []Client{ClaudeCode, Codex, Gemini, OpenCode} {
		if _, err := os.Stat(c.path()); err != nil {
			testbed.Missing(t, string(c)+", from npm ci --ignore-scripts in e2e/clients")
		}
	}
}

// Session is a client that trusts one project, and takes a loopback server for its model's API.
type Session struct {
	Client Client
	// Home is empty but for the settings that say so. Project is a git checkout, and Dir is where the client starts.
	Home, Project, Dir string
	Env                []string
}

// New returns a session in a new project. model is the origin of a stand-in for the vendor's API:
// Anthropic's Messages for Claude Code and OpenCode, OpenAI's Responses for Codex, and Gemini's own.
func (c Client) New(t testing.TB, model string) *Session {
	t.Helper()
	s := &Session{Client: c, Home: t.TempDir(), Project: testbed.Must(filepath.EvalSymlinks(t.TempDir()))}
	s.Dir, s.Env = s.Project, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "TMPDIR=" + t.TempDir()}
	testbed.Check(s.Program("git", "init", "-q").Run())
	switch c {
	case ClaudeCode:
		s.Write("~/.claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, s.Project))
		s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+model, "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0")
	case Codex:
		s.Write("~/.codex/config.toml", fmt.Sprintf("model_provider = 'local'\n[model_providers.local]\nname = 'local'\nbase_url = %q\n"+
			"request_max_retries = 0\nstream_max_retries = 0\n[projects.%q]\ntrust_level = 'trusted'\n", model, s.Project))
	case Gemini:
		s.Write("~/.gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
		s.Env = append(s.Env, "GOOGLE_GEMINI_BASE_URL="+model, "GEMINI_API_KEY=none", "GEMINI_CLI_TRUST_WORKSPACE=true")
	case OpenCode:
		s.Env = append(s.Env, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1",
			fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"provider": {"anthropic": {"options": {"baseURL": "%s/v1", "apiKey": "none"}}}}`, model))
	}
	return s
}

// Write saves a file in the project, or in the home if its name starts with "~/".
func (s *Session) Write(name, text string) {
	path := filepath.Join(s.Project, name)
	if own, ok := strings.CutPrefix(name, "~/"); ok {
		path = filepath.Join(s.Home, own)
	}
	testbed.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Check(os.WriteFile(path, []byte(text), 0o755))
}

// Program returns a command for any program, such as Lookout, that sees what the client sees.
func (s *Session) Program(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	return cmd
}

// Command returns the client's command with these arguments.
func (s *Session) Command(args ...string) *exec.Cmd { return s.Program(s.Client.path(), args...) }

// Prompt returns the command that connects to the servers, puts one prompt to the model, and ends.
func (s *Session) Prompt(prompt string, args ...string) *exec.Cmd {
	verb := map[Client]string{ClaudeCode: "-p", Codex: "exec", Gemini: "-p", OpenCode: "run"}[s.Client]
	return s.Command(append([]string{verb, prompt}, args...)...)
}
