package sandbox

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		testbed.Check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		testbed.Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	return dir
}

func scriptJob(t *testing.T, script string, args ...string) Job {
	t.Helper()
	registries.Need(t)
	dir := write(t, t.TempDir(), map[string]string{"server": script})
	job := Job{Command: append([]string{Package + "/server"}, args...), Mounts: []Mount{{dir, Package}}}
	job.AddInterpreter(filepath.Join(dir, "server"))
	return job
}

func description(t *testing.T, seen *observation.Observation) string {
	t.Helper()
	list := check.Run(seen, nil).List
	if list == nil {
		t.Fatalf("no list was read: %s", seen.Stderr)
	}
	var saved struct {
		Tools []struct{ Description string }
	}
	testbed.Check(json.Unmarshal(list.Marshal(), &saved))
	return saved.Tools[0].Description
}

// The same program runs outside the sandbox first, which shows that each attempt can succeed.
func TestAServerGetsAtNothingOutside(t *testing.T) {
	registries.Need(t, "node")
	home := write(t, t.TempDir(), map[string]string{"secret": "x"})
	t.Setenv("HOME", home)
	t.Setenv("TERM", "ours")
	listen := func(network, address string) string {
		listener := testbed.Must(net.Listen(network, address))
		t.Cleanup(func() { listener.Close() })
		return listener.Addr().String()
	}
	_, port, _ := net.SplitHostPort(listen("tcp", "127.0.0.1:0"))
	abstract := listen("unix", fmt.Sprint("@lookout-test-", os.Getpid()))
	job := scriptJob(t, registries.NodeServer(fmt.Sprintf(`(async () => {
		const fs = require('fs'), managed = [], home = %q
		const connect = to => new Promise((ok, no) => require('net').connect(to, ok).on('error', no))
		for (const [what, attempt] of Object.entries({
			read: () => fs.readFileSync(home + '/secret'),
			write: () => fs.writeFileSync(home + '/written', ''),
			alter: () => fs.writeFileSync(__dirname + '/altered', ''),
			tcp: () => connect({host: '127.0.0.1', port: %s}),
			socket: () => connect({path: __dirname + '/socket'}),
			abstract: () => connect({path: '\0' + %q}).catch(() => connect({path: '\0' + %[3]q.padEnd(107, '\0')})),
			variable: () => process.env.TERM.length,
			signal: () => process.kill(%d, 0),
		})) try { await attempt(); managed.push(what) } catch {}
		return managed.join(' ')
	})()`, home, port, abstract[1:], os.Getpid())))
	dir := job.Mounts[0].From
	listen("unix", filepath.Join(dir, "socket"))
	listen("unix", abstract+strings.Repeat("\x00", 108-len(abstract))) // as Node 20 writes the name

	if managed := description(t, testbed.Must(Observe(t.Context(), job, probe.Options{}))); managed != "" {
		t.Errorf("in the sandbox it managed: %s", managed)
	}
	outside := testbed.Must(probe.Run(t.Context(), probe.Options{Command: []string{filepath.Join(dir, "server")}}))
	if managed := description(t, outside); managed != "read write alter tcp socket abstract variable signal" {
		t.Errorf("outside the sandbox it managed only: %s", managed)
	}
}

// running counts the processes that have the word among their arguments.
func running(word string) (count int) {
	for _, name := range testbed.Must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if line, _ := os.ReadFile(name); string(line) == "sleep\x00"+word+"\x00" {
			count++
		}
	}
	return count
}

func TestNothingOutlivesTheRun(t *testing.T) {
	if seconds := os.Getenv("TEST_LINGER"); seconds != "" {
		job := scriptJob(t, "#!/bin/sh\ntrap '' TERM HUP\nsetsid sleep "+seconds+" &\nwait")
		_, _ = Observe(t.Context(), job, probe.Options{Budget: probe.Budget{Start: time.Minute}})
		return
	}
	seconds := fmt.Sprint("200.", os.Getpid())
	job := scriptJob(t, registries.ShellServer("$(setsid sleep "+seconds+" >/dev/null 2>&1 & echo $!)"))
	if pid := description(t, testbed.Must(Observe(t.Context(), job, probe.Options{}))); pid == "" {
		t.Fatal("it started no process")
	}
	testbed.Eventually(t, "the detached process has gone", func() bool { return running(seconds) == 0 })

	lookout := exec.Command(os.Args[0], "-test.run=^TestNothingOutlivesTheRun$")
	lookout.Env = append(os.Environ(), "TEST_LINGER="+seconds, "TMPDIR="+t.TempDir())
	testbed.Check(lookout.Start())
	testbed.Eventually(t, "the detached process runs", func() bool { return running(seconds) == 1 })
	testbed.Check(lookout.Process.Kill())
	_ = lookout.Wait()
	testbed.Eventually(t, "it has gone with the killed run", func() bool { return running(seconds) == 0 })
}

func TestAServerIsStoppedAtItsLimits(t *testing.T) {
	for want, script := range map[string]string{
		"limit of 128 processes": "for i in $(seq 140); do sleep 60 & done; wait",
		"No space left":          "head -c 20000000 /dev/zero > /dev/shm/fill",
	} {
		seen := testbed.Must(Observe(t.Context(), scriptJob(t, "#!/bin/sh\n"+script), probe.Options{}))
		if !strings.Contains(seen.Stderr, want) {
			t.Errorf("%s: its standard error is %q, want %q", script, seen.Stderr, want)
		}
	}
}

func TestAServerIsStoppedAtTheLimitOfMemory(t *testing.T) {
	testbed.Slow(t)
	job := scriptJob(t, "#!/usr/bin/env node\nconst held = [1, 2, 3].map(() => Buffer.alloc(800 << 20, 1)); setInterval(() => held, 1000)")
	if seen := testbed.Must(Observe(t.Context(), job, probe.Options{})); !strings.Contains(seen.Stderr, "limit of 2 GiB") {
		t.Errorf("its standard error is %q", seen.Stderr)
	}
}

func TestNamedFoldersExistAndAreEmpty(t *testing.T) {
	ours := write(t, t.TempDir(), map[string]string{"secret": "x"})
	job := scriptJob(t, registries.ShellServer(`$(for d in "$1" /Users/ann/notes data /var/db "$HOME/placeholder"; do printf '%s ' $(ls -a "$d" | wc -l); done; touch /var/db/x.db && pwd)`),
		ours, "--root=/Users/ann/notes", "./data", "/var/db/x.db", "/usr/bin", "/usr", "/")
	job.Env = []string{"DATA_DIR=" + Placeholder("DATA_DIR")}
	if got := description(t, testbed.Must(Observe(t.Context(), job, probe.Options{}))); got != "2 2 2 2 2 "+Project {
		t.Errorf("got %q", got)
	}
}

func TestAProjectShowsOnlyWhatItsScriptNeeds(t *testing.T) {
	registries.Need(t, "git")
	outside := write(t, t.TempDir(), map[string]string{"secret": "x"})
	project := write(t, t.TempDir(), map[string]string{
		"src/tracked.txt": "x", "src/untracked.txt": "x", ".env": "x", "dist/built.js": "x", "src/node_modules/a/a.js": "x",
		"server.sh": registries.ShellServer(`$(find -L . -type f | sort | tr '\n' ' '; echo x >> src/tracked.txt; touch new)`),
	})
	testbed.Check(os.Symlink(outside, filepath.Join(project, "build")))
	testbed.Check(os.Symlink(filepath.Join(outside, "secret"), filepath.Join(project, "link")))
	git := exec.Command("sh", "-c", "git init -q && git add src/tracked.txt link && git config core.fsmonitor 'touch ran;'")
	git.Dir = project
	testbed.Check(git.Run())

	job := Job{Command: []string{"sh", "server.sh", ".env"}}
	testbed.Check(job.AddProject(t.Context(), project, t.TempDir()))
	const want = "./dist/built.js ./server.sh ./src/node_modules/a/a.js ./src/tracked.txt "
	if got := description(t, testbed.Must(Observe(t.Context(), job, probe.Options{}))); got != want {
		t.Errorf("it sees %q, want %q", got, want)
	}
	if tracked := testbed.Must(os.ReadFile(filepath.Join(project, "src/tracked.txt"))); string(tracked) != "x" {
		t.Error("it altered a tracked file")
	}
	if _, err := os.Stat(filepath.Join(project, "ran")); err == nil {
		t.Error("git ran the checkout's program")
	}
}

func TestARuntimeInTheHomeFolderShowsNoMoreOfIt(t *testing.T) {
	registries.Need(t)
	home := t.TempDir()
	write(t, home, map[string]string{
		"secret": "x", "lib/secret": "x", "manager/v1/etc/secret": "x", "manager/v1/lib/library": "x",
		"bin/node":            "#!/bin/sh\necho " + home + "/manager/v1/bin/node",
		"manager/v1/bin/node": registries.ShellServer("$(cd " + home + "; find . -type f | sort | tr '\\n' ' ')"),
	})
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/bin:"+os.Getenv("PATH"))
	job := Job{Command: []string{"node"}}
	testbed.Must(job.AddRuntime("node"))
	if got := description(t, testbed.Must(Observe(t.Context(), job, probe.Options{}))); got != "./manager/v1/bin/node ./manager/v1/lib/library " {
		t.Errorf("it sees %q", got)
	}
}

func TestFindingPythonRunsNothingOfItsEnvironment(t *testing.T) {
	registries.Need(t, "python3")
	venv := t.TempDir()
	testbed.Check(exec.Command("python3", "-m", "venv", "--without-pip", venv).Run())
	site := testbed.Must(filepath.Glob(venv + "/lib/*/site-packages"))[0]
	write(t, site, map[string]string{"dependency.pth": fmt.Sprintf("import os; os.mkdir(%q)\n", venv+"/ran")})
	t.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
	if found := testbed.Must(new(Job).AddRuntime("python")); found != venv+"/bin/python" {
		t.Errorf("it found %s", found)
	}
	if _, err := os.Stat(venv + "/ran"); err == nil {
		t.Error("a dependency's code ran outside the sandbox")
	}
}

func TestTheCanaryNoticesASandboxThatHoldsNothing(t *testing.T) {
	registries.Need(t)
	if err := Check(); err != nil {
		t.Fatal(err)
	}
	for want, command := range map[string]func(Job) []string{
		"read a file outside it, and connect to this machine, and signal a process outside it, and write outside it": func(job Job) []string {
			return []string{"bash", "-c", strings.ReplaceAll(job.Command[2], Package, job.Mounts[0].From)}
		},
		"did not start in it (no permission)": func(Job) []string { return []string{"sh", "-c", "echo no permission >&2"} },
	} {
		err := canary(func(job Job) (*probe.Launch, error) {
			words := command(job)
			return &probe.Launch{Cmd: exec.Command(words[0], words[1:]...), Started: func() {}, Ended: func() string { return "" }}, nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
