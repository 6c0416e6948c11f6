package lock

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestALockHoldsInAFolderOfAnotherName(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetInstructions("It queries PostgreSQL.")
	b := newBench(t, "")
	laptop, runner := b.path("PostgreSQL"), b.path("checkout")
	b.Places.Project, b.UseCredentials = laptop, true
	b.configure(fmt.Sprintf(`"a": {"url": %q, "headers": {"X-Folder": "${workspaceFolder}"}}`, server.URL))
	b.lock(0)
	must(t, os.Rename(laptop, runner))
	b.Places.Project = runner
	b.audit(0)
}

func TestAServerInAnUnknownShapeIsNotCompared(t *testing.T) {
	b := newBench(t, `"a": {"transport": {"type": "stdio", "command": "touch", "args": ["ran"]}}`)
	b.RunCommands = true
	b.lock(2)
	if row := b.audit(2).Servers[0]; row.Status != NotCompared || exists(b.path("ran")) {
		t.Errorf("%+v", row)
	}
}

func TestALockHoldsInACheckoutWithOtherLineEnds(t *testing.T) {
	b := newBench(t, "")
	files := map[string]string{
		".codex/config.toml":          "[mcp_servers.a]\ncommand = 'sh'\nargs = ['''\none\ntwo''', \"\"\"\nthree\nfour\"\"\"]\n",
		".continue/mcpServers/b.yaml": "mcpServers:\n  - name: b\n    command: |\n      one\n      two\n",
	}
	for name, text := range files {
		b.write(name, text)
	}
	b.lock(2)
	for name, text := range files {
		b.write(name, strings.ReplaceAll(text, "\n", "\r\n"))
	}
	b.audit(2)
}

func TestWhatGitIgnoresIsNoDifferenceInAnotherCheckout(t *testing.T) {
	b := newBench(t, `"a": {"command": "npx", "args": ["tides"]}`)
	b.Places.Root = b.Places.Project
	must(t, exec.CommandContext(t.Context(), "git", "init", "-q", b.Places.Root).Run())
	b.write(".gitignore", ".npmrc\n.cursor/\n")
	b.write(".npmrc", "save-exact=true")
	b.write(".cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {"mine": {"url": %q}}}`, testbed.NewServer(t).URL))
	b.lock(2)
	b.excuse("a")
	must(t, os.Remove(b.path(".npmrc")))
	b.audit(0)

	must(t, os.RemoveAll(b.path(".cursor")))
	if row := b.audit(2).Servers[1]; row.Status != NotCompared {
		t.Errorf("%+v", row)
	}
	b.excuse("mine")
	b.audit(0)

	b.write(".npmrc", "save-exact=true")
	must(t, exec.CommandContext(t.Context(), "git", "-C", b.Places.Root, "add", "-f", ".npmrc").Run())
	b.audit(1)
}

func TestTheCommandThatIsAdvisedReadsTheServer(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetMode(testbed.AuthGated)
	b := newBench(t, fmt.Sprintf(`"helped": {"url": %[1]q, "headersHelper": "echo '{\"Authorization\": \"Bearer %[2]s\"}'"},
		"prompted": {"url": %[1]q, "headers": {"Authorization": "${input:key}"}},
		"secret": {"url": "${input:url}"},
		"unset": {"url": %[1]q, "headers": {"Authorization": "Bearer ${KEY}"}}`, server.URL, testbed.Token))
	advised := func(report *Report, want ...string) {
		t.Helper()
		for i, command := range want {
			if got := report.Servers[i].Findings[0].ReadWith; got != command {
				t.Errorf("%s: %q, want %q", report.Servers[i].Name, got, command)
			}
		}
	}
	advised(b.lock(2), "lookout lock helped --run-commands --use-credentials", "lookout login prompted && lookout lock prompted", "", "lookout lock unset --use-credentials")
	b.RunCommands, b.UseCredentials = true, true
	if message := b.lock(2).Servers[3].Message; !strings.Contains(message, "KEY is not set") {
		t.Error(message)
	}
	b.RunCommands, b.UseCredentials = false, false
	advised(b.audit(2), "lookout audit helped --run-commands --use-credentials")
}

func TestAnAuditInASubfolderNamesTheLockAbove(t *testing.T) {
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, testbed.NewServer(t).URL))
	b.lock(0)
	b.write("src/main.go", "")
	b.Places.Root, b.Places.Project = b.Places.Project, b.path("src")
	if notes := strings.Join(b.audit(1).Notes, " "); !strings.Contains(notes, "../"+LockName) {
		t.Error(notes)
	}
}
