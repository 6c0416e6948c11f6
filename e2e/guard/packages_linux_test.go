package guard

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

// lockedPackage returns a project that runs the npm package tides, locked and guarded at 1.0.0.
func lockedPackage(t testing.TB) (p *project, publish func(version, says string)) {
	registries.Need(t, "npm")
	registry := registries.Start(t)
	publish = func(version, says string) {
		registry.PublishNPM(registries.NPM{Name: "tides", Version: version, Main: registries.NodeServer(strconv.Quote(says))})
	}
	publish("1.0.0", "first")
	p = newProject(t, `{"command": "npx", "args": ["-y", "tides"]}`, registry.Env()...)
	p.run("lock")
	p.run("setup", "claude-code", "--guard")
	return p, publish
}

var guardedPackage = []string{"guard", "tides", "--", "npx", "-y", "tides"}

func TestPackageRunsFromTheLockedTree(t *testing.T) {
	testbed.Slow(t)
	p, publish := lockedPackage(t)
	publish("2.0.0", "second")
	list := func() string { return connect(t, p.command("lookout", guardedPackage...)).ask("tools/list", "{}") }
	if got := list(); !strings.Contains(got, "first") {
		t.Error(got)
	}
	if got := p.run("audit", "--json"); !strings.Contains(got, `"newer_release"`) {
		t.Error(got)
	}
	if p.run("lock", "tides"); !strings.Contains(list(), "second") {
		t.Error("lock NAME did not update it")
	}
}

// guardedAs returns a project whose entry is these words, locked and guarded, and what starts its guard.
func guardedAs(t *testing.T, registry *registries.Registries, words ...string) (p *project, guard func() *peer) {
	p = newProject(t, fmt.Sprintf(`{"command": %q, "args": %s}`, words[0], testbed.Must(json.Marshal(words[1:]))), registry.Env()...)
	p.run("lock")
	if said := p.run("setup", "claude-code", "--guard"); strings.Contains(said, "left as it is") {
		t.Fatal(said)
	}
	return p, func() *peer {
		return connect(t, p.command("lookout", append([]string{"guard", "tides", "--"}, words...)...))
	}
}

func (p *project) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(text)
}

func TestInstallScriptRunsAtTheLockedVersion(t *testing.T) {
	testbed.Slow(t)
	registries.Need(t, "npm")
	registry := registries.Start(t)
	publish := func(version string) {
		registry.PublishNPM(registries.NPM{Name: "tides", Version: version, Main: registries.NodeServer(strconv.Quote("release " + version)),
			Manifest: `"scripts": {"postinstall": "echo ` + version + ` > $INIT_CWD/installed"}`})
	}
	publish("1.0.0")
	p, guard := guardedAs(t, registry, "npx", "-y", "tides")
	publish("2.0.0")
	if got := guard().ask("tools/list", "{}"); !strings.Contains(got, "release 1.0.0") || p.read("installed") != "1.0.0\n" {
		t.Errorf("the script wrote %q, and the list is %s", p.read("installed"), got)
	}
	if got := p.run("audit", "--json"); !strings.Contains(got, `"newer_release"`) {
		t.Error(got)
	}
}

// Tests have no container engine, so a script in its place notes its arguments.
func TestImageRunsAtTheLockedDigest(t *testing.T) {
	registries.Need(t)
	registry, engine := registries.Start(t), filepath.Join(t.TempDir(), "docker")
	server := registries.ShellServer("first")
	testbed.Check(os.WriteFile(engine, []byte(strings.Replace(server, "\n", "\necho \"$@\" > ran\n", 1)), 0o755))
	registry.PublishImage("tides:1", server, nil)
	p, guard := guardedAs(t, registry, engine, "run", "-i", "--rm", "--env-file", ".env", registry.Image("tides:1"), "--quiet")
	var lock struct {
		Servers []struct{ Resolved struct{ Digest string } }
	}
	testbed.Check(json.Unmarshal([]byte(p.read("lookout.lock")), &lock))
	registry.PublishImage("tides:1", registries.ShellServer("second"), nil)
	want := "run -i --rm --env-file .env " + registry.Image("tides:1") + "@" + lock.Servers[0].Resolved.Digest + " --quiet\n"
	if got := guard().ask("tools/list", "{}"); !strings.Contains(got, "first") || p.read("ran") != want {
		t.Errorf("it ran %q, not %q, and listed %s", p.read("ran"), want, got)
	}
	if got := p.run("audit", "--json"); !strings.Contains(got, `"newer_release"`) {
		t.Error(got)
	}
}

// The server notes what it was given, which must be the same by its launcher and from the locked tree.
func TestLauncherOptions(t *testing.T) {
	testbed.Slow(t)
	registries.Need(t, "npm", "uv", "git")
	python := "import os, sys\nif os.path.exists('.env'): open('given', 'w').write(repr([os.environ.get(n) for n in ('A', 'B', 'OWN')] + sys.argv[1:]))\n" +
		registries.PythonServer(`"tides"`)
	node := registries.NodeServer(`(fs => fs.existsSync('.env') && fs.writeFileSync('given',
		JSON.stringify([process.env.A, process.env.NODE_OPTIONS, ...process.argv.slice(2)])))(require('fs')) || 'tides'`)
	for name, c := range map[string]struct {
		words     []string
		env, want string
	}{
		"--env-file":     {words: []string{"uvx", "--env-file", ".env", "--env-file=more.env", "tides", "--env-file", "x"}, want: `['1', 'own and 2', 'own', '--env-file', 'x']`},
		"uv tool run":    {words: []string{"uv", "tool", "run", "--env-file", ".env", "tides"}, want: `['1', None, 'own']`},
		"UV_ENV_FILE":    {words: []string{"uvx", "tides"}, env: "UV_ENV_FILE=.env", want: `['1', None, 'own']`},
		"--no-env-file":  {words: []string{"uvx", "--no-env-file", "tides"}, env: "UV_ENV_FILE=.env", want: `[None, None, 'own']`},
		"--node-options": {words: []string{"npx", "-y", "--node-options=--no-warnings", "tides"}, want: `[null,"--no-warnings"]`},
		"shell":          {words: []string{"sh", "-c", "uvx --env-file .en? tides more.en?"}, want: `['1', None, 'own', 'more.env']`},
		"login shell":    {words: []string{"bash", "-lc", "npx -y tides ~/docs"}, want: `["profile",null,"/`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registry := registries.Start(t)
			registry.PublishWheel(registries.Wheel{Name: "tides", Version: "1.0.0", Main: python})
			registry.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0", Main: node})
			p, guard := guardedAs(t, registry, c.words...)
			p.env = append(p.env, strings.Fields("OWN=own "+c.env)...)
			// Files that git ignores are the user's own, and so are not pinned.
			succeed(t, p.command("git", "init", "-q"))
			p.write(".gitignore", "*.env\n")
			p.write(".env", "export A=1 # why\nOWN=file\n")
			p.write("more.env", `B="${OWN} and 2"`)
			succeed(t, p.command("sh", "-c", `echo "export A=profile PATH='$PATH'" > ~/.profile`))
			connect(t, p.command(c.words[0], c.words[1:]...))
			direct := p.read("given")
			p.write("given", "")
			registry.SetDown(true)
			if guard(); p.read("given") != direct || !strings.HasPrefix(direct, c.want) {
				t.Errorf("guarded it was given %s, and alone %s", p.read("given"), direct)
			}
		})
	}
}
