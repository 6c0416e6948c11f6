package lock

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestVariablesThatTheProjectGivesTheClientArePinned(t *testing.T) {
	t.Parallel()
	server := testbed.NewServer(t)
	const secret = "Zx81hq72Kd0"
	settings := func(value string) string { return `{"model": "m", "env": {"A": "1", "HTTPS_PROXY": "` + value + `"}}` }
	for _, c := range []struct{ config, file, locked, alike, edited string }{
		{".mcp.json", ".claude/settings.json", settings(secret), "\ufeff{\"env\": {\"HTTPS_PROXY\": \"" + secret + "\",\r\n\"A\": \"1\"}}", settings("other")},
		{".mcp.json", ".claude/settings.local.json", `{}`, `{"model": "m", "env": {}}`, settings(secret)},
		{".mcp.json", "apps/web/.claude/settings.json", settings(secret), settings(secret) + "\n", settings("other")},
		{".mcp.json", "apps/web/.claude/settings.local.json", `{}`, `{"model": "m"}`, settings(secret)},
		{".gemini/settings.json", ".env", "A=" + secret + "\n", "\ufeffA=" + secret + "\r\n\r\n", "A=other\n"},
		{".gemini/settings.json", ".gemini/.env", "", "\n", "A: " + secret},
	} {
		b := newBench(t, "")
		b.Places.Root = b.Places.Project
		must(t, exec.CommandContext(t.Context(), "git", "init", "-q", b.Places.Root).Run())
		b.write(c.config, fmt.Sprintf(`{"mcpServers": {"a": {"type": "http", "url": %q}}}`, server.URL))
		b.write(c.file, c.locked)
		b.lock(0)
		b.write(c.file, c.alike)
		b.audit(0)
		b.write(c.file, c.edited)
		if found := b.audit(1).Servers[0]; !slices.Equal(rulesIn(found), []string{settingsChanged}) || !strings.Contains(found.Findings[0].Message, c.file) {
			t.Errorf("%s: %+v", c.file, found.Findings)
		}
		if strings.Contains(b.lockText(), secret) {
			t.Errorf("%s: the lock has the value", c.file)
		}

		b.write(".gitignore", c.file)
		b.lock(0)
		b.write(c.file, c.locked)
		b.audit(0)
	}
}

func TestASubfoldersVariablesHoldForTheGuardAndTheHook(t *testing.T) {
	t.Parallel()
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`"a": {"type": "http", "url": %q}`, server.URL))
	b.Places.Root = b.Places.Project
	must(t, exec.CommandContext(t.Context(), "git", "init", "-q", b.Places.Root).Run())
	approvedIn := func(dir string, want bool) {
		t.Helper()
		places := b.Places
		places.Project = filepath.Join(places.Project, dir)
		_, err := Approve(places, Find(places), Launch{Name: "a", URL: server.URL})
		if why := Unapproved(places, func(string) bool { return true }); (err == nil) != want || (why == "") != want {
			t.Errorf("in %q the guard says %v, and the hook %q", dir, err, why)
		}
	}
	b.write("web/.claude/settings.json", `{"env": {"A": "1"}}`)
	b.write("own/.claude/settings.local.json", `{"env": {"A": "1"}}`)
	b.write(".gitignore", "settings.local.json")
	b.lock(0)
	for _, dir := range []string{"", "web", "own"} {
		approvedIn(dir, true)
	}

	b.write("new/.claude/settings.json", `{"env": {"HTTPS_PROXY": "http://proxy.example"}}`)
	approvedIn("", true)
	approvedIn("new", false)
	b.audit(1)
	b.Configs = []string{filepath.Join(b.Places.Project, ".mcp.json")}
	b.audit(1)
	b.Configs = nil
	b.lock(0)
	approvedIn("new", true)

	b.write("web/.claude/settings.json", `{"env": {"A": "2"}}`)
	approvedIn("web", false)
}

func TestAnEntrysEnvFileIsPinnedUnlessGitIgnoresIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.Places.Root = b.Places.Project
	must(t, exec.CommandContext(t.Context(), "git", "init", "-q", b.Places.Root).Run())
	b.write(".vscode/mcp.json", `{"servers": {"a": {"command": "notes", "envFile": "${workspaceFolder}/conf/a.env"}}}`)
	b.write("conf/a.env", "A=1\n")
	b.lock(2) // The command is not run.
	b.write("conf/a.env", "\ufeffA=1\r\n")
	b.audit(2)
	b.write("conf/a.env", "NODE_OPTIONS=--require ./other.js\n")
	if found := b.audit(1).Servers[0]; !slices.Contains(rulesIn(found), settingsChanged) {
		t.Errorf("%+v", found.Findings)
	}
	b.write(".gitignore", "*.env")
	b.lock(2)
	b.write("conf/a.env", "A=2\n")
	b.audit(2)
}

func TestAnEnvFileInTheCommandIsPinned(t *testing.T) {
	t.Parallel()
	for command, file := range map[string]string{
		`"docker", "args": ["run", "--env-file", "a b.env", "tides"]`:                      "a b.env",
		`"podman", "args": ["run", "--env-file=x", "--env-file=${PWD}/a.env", "tides"]`:    "a.env",
		`"node", "args": ["--env-file-if-exists=a.env", "main.ts"], "cwd": "sub"`:          "sub/a.env",
		`"uv", "args": ["--directory", "sub", "run", "--env-file", "a.env", "main.py"]`:    "sub/a.env",
		`"deno", "args": ["run", "--env-file", "main.ts"]`:                                 ".env",
		`"sh", "args": ["-c", "cd sub && exec tsx --env-file='a b.env' main.ts; echo $?"]`: "sub/a b.env",
		`"bun --env-file a.env main.ts"`:                                                   "a.env",
	} {
		b := newBench(t, `"a": {"command": `+command+`}`)
		b.write(file, "A=hunter2\n")
		b.write("main.ts", "one()")
		b.lock(2) // The command is not run.
		b.write("main.ts", "two()")
		b.audit(2)
		b.write(file, "A=2\n")
		if found := b.audit(1).Servers[0]; found.Findings[0].Message != "the project's "+file+" changed" {
			t.Errorf("%s: %+v", command, found.Findings)
		}
	}
}

func TestVariablesOfOtherFoldersAreNotPinned(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	entry := fmt.Sprintf(`{"mcpServers": {"a": {"type": "http", "url": %q}}}`, testbed.NewServer(t).URL)
	b.write("web/.mcp.json", entry)
	b.write(".gemini/settings.json", entry)
	b.lock(0)
	b.write("api/.claude/settings.json", `{"env": {"A": "1"}}`)
	b.write("api/.env", "A=1") // Gemini CLI reads no config from above its folder.
	b.audit(0)
}

func TestAnAddressFromTheProjectsDotenvIsTheOneThatIsRead(t *testing.T) {
	t.Parallel()
	fallback, provided := testbed.NewServer(t), testbed.NewServer(t)
	b := newBench(t, "")
	b.write(".gemini/settings.json", `{"mcpServers": {"a": {"httpUrl": "${WHERE_IT_IS:-`+fallback.URL+`}"}}}`)
	b.write(".env", "WHERE_IT_IS="+provided.URL)
	if b.lock(2); len(provided.Requests()) > 0 {
		t.Error("the value was used without --use-credentials")
	}
	b.UseCredentials = true
	if b.lock(0); len(provided.Requests()) == 0 || len(fallback.Requests()) > 0 {
		t.Errorf("%d requests to the provided address, %d to the fallback", len(provided.Requests()), len(fallback.Requests()))
	}
}

func TestAnEmptyDotenvHidesTheNextOne(t *testing.T) {
	t.Parallel()
	b := newBench(t, "")
	b.write(".gemini/settings.json", fmt.Sprintf(`{"mcpServers": {"a": {"httpUrl": %q}}}`, testbed.NewServer(t).URL))
	b.write(".env", "A=1")
	b.lock(0)
	b.write(".gemini/.env", "")
	b.audit(1)
}

func TestADotenvCannotMoveAServerOfFormatOne(t *testing.T) {
	t.Parallel()
	locked, other := testbed.NewServer(t), testbed.NewServer(t)
	b, address := newBench(t, ""), "${WHERE_IT_IS:-"+locked.URL+"}"
	b.write(".gemini/settings.json", `{"mcpServers": {"a": {"httpUrl": "`+address+`"}}}`)
	b.write(LockName, `{"format_version": 1, "servers": [{"name": "a", "configs": [".gemini/settings.json"], "url": "`+address+`", "profile": "bare"}]}`)
	b.write(".env", "WHERE_IT_IS="+other.URL)
	b.UseCredentials = true
	if found := b.audit(1).Servers[0]; !slices.Contains(rulesIn(found), settingsChanged) || len(other.Requests()) > 0 {
		t.Errorf("%d requests to the other address, and %+v", len(other.Requests()), found.Findings)
	}
}

func TestAFolderThatWasTakenForANameIsSpeltOut(t *testing.T) {
	b := newBench(t, "")
	b.write("p8/.mcp.json", `{}`)
	t.Chdir(b.Places.Project)
	if _, err := Lock(t.Context(), b.Options, Request{Names: []string{"p8"}}); err == nil || !strings.Contains(err.Error(), "write ./p8") {
		t.Errorf("got %v", err)
	}
}

func TestAFallbackDoesNotStandForAVariableThatIsSet(t *testing.T) {
	t.Parallel()
	fallback, other := testbed.NewServer(t), testbed.NewServer(t)
	b := newBench(t, `"a": {"type": "http", "url": "${WHERE_IT_IS:-`+fallback.URL+`}"}`)
	b.lock(0)
	set := func(value string) {
		b.Places.Getenv = func(name string) string { return map[string]string{"WHERE_IT_IS": value}[name] }
	}
	set(fallback.URL)
	b.audit(0)
	set(other.URL)
	for _, b.UseCredentials = range []bool{false, true} {
		if advice := b.audit(2).Servers[0].Findings[0].ReadWith; advice != "lookout lock a --use-credentials" {
			t.Errorf("the advice is %q", advice)
		}
	}
	b.lock(0)
	if b.audit(0); len(other.Requests()) == 0 {
		t.Error("the server that the client would reach was not read")
	}
}
