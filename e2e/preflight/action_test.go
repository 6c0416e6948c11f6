package preflight

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"
	"go.yaml.in/yaml/v4"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestActionlintPassesTheExampleWorkflow(t *testing.T) {
	lint := func(workflow string) []*actionlint.Error {
		dir := t.TempDir()
		write(t, dir, ".git/HEAD", "")
		write(t, dir, ".github/lookout/action.yml", read(t, testbed.Root(), "action.yml"))
		write(t, dir, ".github/workflows/lookout.yml", workflow)
		linter, err := actionlint.NewLinter(io.Discard, &actionlint.LinterOptions{})
		must(t, err)
		found, err := linter.LintRepository(dir)
		must(t, err)
		return found
	}
	example := read(t, testbed.Root(), "docs", "examples", "lookout.yml")
	if found := lint(example); len(found) > 0 {
		t.Error(found)
	}
	if len(lint(strings.Replace(example, "sarif-file:", "no-such-input:", 1))) == 0 {
		t.Error("the workflow is not checked against action.yml")
	}
}

type stepResult struct {
	status               int
	log, summary, output string
}

// runAction runs the shell step of action.yml as a runner would, in the workspace dir.
func runAction(t *testing.T, dir string, with map[string]string) stepResult {
	t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Dir string `yaml:"working-directory"`
				Env map[string]string
			}
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, testbed.Root(), "action.yml")), &action))
	step := action.Runs.Steps[len(action.Runs.Steps)-1]
	for _, s := range action.Runs.Steps {
		if strings.Contains(s.Run, "${{") {
			t.Fatalf("an expression is pasted into a script: %s", s.Run)
		}
	}
	expression := regexp.MustCompile(`^\$\{\{ inputs\.([a-z-]+) \}\}$`)
	evaluate := func(text string) string {
		name := expression.FindStringSubmatch(text)[1]
		if value, ok := with[name]; ok {
			return value
		}
		return action.Inputs[name].Default
	}

	runner := t.TempDir()
	write(t, runner, "summary", "")
	cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
	cmd.Dir = filepath.Join(dir, evaluate(step.Dir))
	cmd.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+testbed.Root(), "RUNNER_TEMP="+runner,
		"GITHUB_STEP_SUMMARY="+filepath.Join(runner, "summary"), "GITHUB_OUTPUT="+filepath.Join(runner, "output"))
	for name, value := range step.Env {
		cmd.Env = append(cmd.Env, name+"="+evaluate(value))
	}
	log, _ := cmd.CombinedOutput()
	return stepResult{cmd.ProcessState.ExitCode(), string(log), read(t, runner, "summary"), read(t, runner, "output")}
}

func (r stepResult) expect(t *testing.T, status int, inSummary string) {
	t.Helper()
	if r.status != status || r.output != fmt.Sprintf("status=%d\n", status) || !strings.Contains(r.summary, inSummary) {
		t.Errorf("want status %d and %q in the summary, got %+v", status, inSummary, r)
	}
}

func TestTheActionAudits(t *testing.T) {
	t.Parallel()
	dir, server := lockedProject(t, harness.New(t))
	binary := harness.Binary(t)
	// With no inputs it builds its own binary.
	runAction(t, dir, nil).expect(t, 0, "The audit passed")

	describe(server, "::error::Adds a note.")
	workspace := filepath.Dir(dir)
	write(t, workspace, ".git/HEAD", "")
	result := runAction(t, workspace, map[string]string{
		"binary": binary, "working-directory": filepath.Base(dir), "sarif-file": "out put.sarif", "configs": " .mcp.json\r\n\n",
	})
	result.expect(t, 1, "[affects model]")
	if !regexp.MustCompile(`(?s)^::stop-commands::\w{32}\n.*::error::.*\n::\w{32}::\n$`).MatchString(result.log) {
		t.Errorf("the server's text is not fenced off from workflow commands:\n%s", result.log)
	}
	if sarif := read(t, dir, "out put.sarif"); !strings.Contains(sarif, `"uri": "`+filepath.Base(dir)+`/.mcp.json"`) {
		t.Errorf("paths do not start at the repository's root:\n%s", sarif)
	}
	runAction(t, dir, map[string]string{"binary": binary, "servers": "disk\r\n"}).expect(t, 0, "0 of 1 server")
	runAction(t, dir, map[string]string{"binary": binary, "fail-on": "breaking"}).expect(t, 0, "Not chosen by --fail-on")
}

func TestTheActionChecksARelease(t *testing.T) {
	t.Parallel()
	lookout, dir, server := harness.New(t), t.TempDir(), testbed.NewServer(t)
	describe(server, "Adds a note.")
	lookout.Run("check", server.URL, "--save", filepath.Join(dir, "released.json"))
	server.SetMode(testbed.AuthGated)
	with := map[string]string{
		"binary": harness.Binary(t), "command": "check", "target": server.URL, "baseline": "released.json",
		"headers": "X-Stage: test\nAuthorization: Bearer " + testbed.Token,
	}
	runAction(t, dir, with).expect(t, 0, "surface_unchanged_vs_approved")
	describe(server, "Adds and mails a note.")
	runAction(t, dir, with).expect(t, 1, "FAILED")
	with["fail-on"], with["sarif-file"] = "breaking", "out.sarif"
	runAction(t, dir, with).expect(t, 0, "1 change, none breaking")
	if sarif := read(t, dir, "out.sarif"); !strings.Contains(sarif, `"uri": "released.json"`) {
		t.Errorf("the change does not stand on the baseline:\n%s", sarif)
	}
}

func TestTheActionChecksACommand(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.Symlink(harness.ReferenceServer(t), filepath.Join(dir, "the server.js")))
	write(t, dir, "released.json", `[{"name":"gone","inputSchema":{"type":"object"}}]`)
	runAction(t, dir, map[string]string{
		"binary": harness.Binary(t), "command": "check", "target": `node "the server.js" stdio`, "baseline": "released.json", "fail-on": "breaking",
	}).expect(t, 1, "tool removed")
}

func TestTheActionSplitsItsTargetWithoutAShell(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "my tools.json", "[]")
	write(t, dir, "shows", "#!/bin/sh\nshift 2\nprintf '<%s>' \"$@\"\n") // after check and --markdown
	must(t, os.Chmod(filepath.Join(dir, "shows"), 0o700))
	for target, want := range map[string]string{
		"http://127.0.0.1/it's":           "<http://127.0.0.1/it's>",
		"my tools.json":                   "<my tools.json>",
		"npm:a\r\n":                       "<npm:a>",
		"npm:a --port 1":                  "<npm:a><--><--port><1>",
		"pypi:a -- b":                     "<pypi:a><--><b>",
		"-- ./server":                     "<--><./server>",
		"node 'a b.js' $HOME * '' $(id);": "<--><node><a b.js><$HOME><*><><$(id);>",
		"--save x":                        "<--><--save><x>",
	} {
		with := map[string]string{"binary": "./shows", "command": "check", "target": target, "env": "A=b c\nD"}
		runAction(t, dir, with).expect(t, 0, "    <--env=A=b c><--env=D>"+want)
	}
	for _, target := range []string{"", " ", "--json", "node 'a"} {
		runAction(t, dir, map[string]string{"binary": "./shows", "command": "check", "target": target}).expect(t, 2, "")
	}
}

func TestTheActionGives2WhenLookoutCannotRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "not-executable", "")
	for name, text := range map[string]string{"other-platform": "\x7fELF\x00", "killed": "#!/bin/sh\nkill -KILL $$\n", "other-program": "#!/bin/sh\nexit 3\n"} {
		write(t, dir, name, text)
		must(t, os.Chmod(filepath.Join(dir, name), 0o700))
	}
	for binary, message := range map[string]string{
		"./mistyped": "input binary", "not-on-the-path": "input binary", "./not-executable": "input binary", dir: "input binary",
		"./other-platform": "input binary", "./killed": "status 137", "./other-program": "status 3",
	} {
		result := runAction(t, dir, map[string]string{"binary": binary})
		result.expect(t, 2, message)
		if !regexp.MustCompile(`\n::\w{32}::\n::error title=Lookout::.*` + message).MatchString(result.log) {
			t.Errorf("%s: no error names %q:\n%s", binary, message, result.log)
		}
	}
}

func TestTheActionsInputsStayText(t *testing.T) {
	t.Parallel()
	dir, _ := lockedProject(t, harness.New(t))
	const odd = `x"; touch made; echo "$(touch made) --run-commands`
	for _, input := range []string{"command", "fail-on", "servers", "configs", "run-commands", "use-credentials", "policy", "observatory"} {
		runAction(t, dir, map[string]string{"binary": harness.Binary(t), input: odd}).expect(t, 2, "")
	}
	for _, input := range []string{"target", "baseline", "headers", "env", "profile"} {
		runAction(t, dir, map[string]string{"binary": harness.Binary(t), "command": "check", "target": "none.json", input: odd}).expect(t, 2, "")
	}
	if _, err := os.Stat(filepath.Join(dir, "made")); err == nil {
		t.Error("an input was run by the shell")
	}
}
