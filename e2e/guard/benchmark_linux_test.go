package guard

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcplookout/lookout/internal/testbed"
)

// medians takes turns between the steps, so that they share the machine's load, and reports each one's median.
func medians(b *testing.B, steps map[string]func() time.Duration) {
	took := map[string][]time.Duration{}
	for _, step := range steps {
		step() // The first start fills the caches.
	}
	for b.Loop() {
		for name, step := range steps {
			took[name] = append(took[name], step())
		}
	}
	for name, all := range took {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, name+"-ms")
	}
}

func timed(step func()) time.Duration {
	began := time.Now()
	step()
	return time.Since(began)
}

func starting(b *testing.B, command func() *exec.Cmd) func() time.Duration {
	return func() time.Duration {
		var server *peer
		defer func() { server.close() }()
		return timed(func() {
			server = connect(b, command())
			if reply := server.ask("tools/list", "{}"); !strings.Contains(reply, `"inputSchema"`) {
				b.Fatal(reply)
			}
		})
	}
}

// scriptProject has a team's lock: ten servers of 40 tools, about 700 KB.
func scriptProject(b *testing.B) (p *project, direct, guarded func() *exec.Cmd) {
	const entry = `{"command": "sh", "args": ["server.sh"], "env": {"A": "1"}}`
	var others, tools strings.Builder
	for i := range 9 {
		fmt.Fprintf(&others, `, "other%d": %s`, i, entry)
	}
	parameter := `{"type":"string","description":"` + strings.Repeat("Some words. ", 10) + `"}`
	for i := range 39 {
		fmt.Fprintf(&tools, `{"name":"tool%d","description":%q,"inputSchema":{"type":"object","properties":{"a":%[3]s,"b":%[3]s,"c":%[3]s,"d":%[3]s}}},`,
			i, strings.Repeat("Some words. ", 30), parameter)
	}
	p = newProject(b, entry+others.String())
	p.write("server.sh", strings.NewReplacer("sleep 600 &", "", "trap '' TERM", "", `"tools":[`, `"tools":[`+tools.String()).Replace(stubborn))
	p.run("lock", "--run-commands")
	p.run("setup", "claude-code", "--guard")
	return p, func() *exec.Cmd { return p.command("sh", "server.sh") },
		func() *exec.Cmd { return p.command("lookout", "guard", "tides", "--", "sh", "server.sh") }
}

func BenchmarkCall(b *testing.B) {
	_, direct, guarded := scriptProject(b)
	calling := func(server *peer) func() time.Duration {
		return func() time.Duration {
			return timed(func() {
				if reply := server.ask("tools/call", `{"name":"ids","arguments":{"a":1}}`); !strings.Contains(reply, `"result"`) {
					b.Fatal(reply)
				}
			})
		}
	}
	connect(b, guarded()).close() // The first start fills the caches.
	guard := connect(b, guarded())
	medians(b, map[string]func() time.Duration{"direct": calling(connect(b, direct())), "guarded": calling(guard)})
	// Of a cached binary the kernel maps up to a megabyte around each page that is used, which takes no more memory.
	b.ReportMetric(mebibytes(guard, "VmHWM:"), "mapped-MiB")
	b.ReportMetric(mebibytes(guard, "RssAnon:"), "private-MiB")
	first := guarded()
	first.Path = uncachedCopy(b, first.Path)
	alone := connect(b, first)
	for range b.N {
		calling(alone)()
	}
	b.ReportMetric(mebibytes(alone, "VmHWM:"), "peak-MiB")
}

func mebibytes(p *peer, field string) (size float64) {
	_, value, _ := strings.Cut(string(testbed.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))), field)
	testbed.Must(fmt.Sscan(value, &size))
	return size / 1024
}

// uncachedCopy is a program of which nothing is in memory yet, so that all its pages count as added.
func uncachedCopy(b *testing.B, program string) string {
	f := testbed.Must(os.OpenFile(filepath.Join(b.TempDir(), "lookout"), os.O_CREATE|os.O_WRONLY, 0o755))
	defer f.Close()
	testbed.Must(f.Write(testbed.Must(os.ReadFile(program))))
	testbed.Check(f.Sync())
	testbed.Check(unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
	return f.Name()
}

func hooking(b *testing.B, p *project) func() time.Duration {
	return func() time.Duration {
		hook := p.command("lookout", "hook", "claude-code")
		hook.Stdin = strings.NewReader(`{"hook_event_name": "PreToolUse", "tool_name": "mcp__tides__ids"}`)
		return timed(func() {
			if said := succeed(b, hook); said != "" {
				b.Fatal(said)
			}
		})
	}
}

func BenchmarkStart(b *testing.B) {
	p, direct, guarded := scriptProject(b)
	medians(b, map[string]func() time.Duration{"direct": starting(b, direct), "guarded": starting(b, guarded), "hook": hooking(b, p)})
}

// installPackages gives a project 1,000 packages, a fifth of them scoped, with manifests of 2 KB.
func installPackages(p *project) {
	for i := range 1000 {
		name := fmt.Sprint("package", i)
		if i%5 == 0 {
			name = fmt.Sprintf("@scope%d/%s", i/50, name)
		}
		testbed.Check(os.MkdirAll(filepath.Join(p.dir, "node_modules", name), 0o755))
		p.write(filepath.Join("node_modules", name, "package.json"), fmt.Sprintf(`{"name": %q, "version": "1.0.0", "keywords": [%s"last"]}`,
			name, strings.Repeat("\n    \"some words\", ", 100)))
	}
}

func BenchmarkPackageStart(b *testing.B) {
	bare, _ := lockedPackage(b)
	installed, _ := lockedPackage(b)
	installPackages(installed)
	steps := map[string]func() time.Duration{}
	for suffix, p := range map[string]*project{"": bare, "-beside-1000": installed} {
		steps["npx"+suffix] = starting(b, func() *exec.Cmd { return p.command("npx", "-y", "tides") })
		steps["guarded"+suffix] = starting(b, func() *exec.Cmd { return p.command("lookout", guardedPackage...) })
		steps["hook"+suffix] = hooking(b, p)
	}
	medians(b, steps)
}
