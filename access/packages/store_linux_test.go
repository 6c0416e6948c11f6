package packages

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
	"github.com/mcplookout/lookout/probe/check"
)

func start(t *testing.T, programs ...string) *registries.Registries {
	registries.Need(t, programs...)
	return registries.Start(t).Use(t)
}

func command(line string) Command {
	c, _ := Recognise(words(line))
	return c
}

func resolve(t *testing.T, store *Store, line string) *Resolved {
	t.Helper()
	r, err := store.Resolve(t.Context(), command(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	t.Cleanup(r.Close)
	return r
}

func wantDescription(t *testing.T, r *Resolved, want string) {
	t.Helper()
	seen, err := r.Observe(t.Context(), Start{})
	if err != nil {
		t.Error(err)
	} else if list := check.Run(seen, nil).List; list == nil {
		t.Errorf("no list was read: %s", seen.Stderr)
	} else if !bytes.Contains(list.Marshal(), fmt.Appendf(nil, `"description":%q`, want)) || *seen.Package != r.Tree.Package {
		t.Errorf("got %s of %v, want %q", list.Marshal(), seen.Package, want)
	}
}

func wantRefusal(t *testing.T, line string, want Reason) {
	t.Helper()
	r, err := new(Store).Resolve(t.Context(), command(line))
	if err == nil {
		defer r.Close()
		_, err = r.Observe(t.Context(), Start{})
	}
	if err == nil || ReasonOf(err) != want || strings.Contains(err.Error(), "://") {
		t.Errorf("%s: got %v (%s), want %s", line, err, ReasonOf(err), want)
	}
}

// relock gives the tree, as a lock would hold it, to a machine with an empty cache.
func relock(t *testing.T, r *Resolved) *Resolved {
	t.Helper()
	saved := testbed.Must(json.Marshal(r.Tree))
	if bytes.Contains(saved, []byte("://")) {
		t.Errorf("the tree has an address: %s", saved)
	}
	var tree Tree
	testbed.Check(json.Unmarshal(saved, &tree))
	locked := testbed.Must((&Store{Dir: t.TempDir()}).Locked(t.Context(), r.command, &tree))
	t.Cleanup(locked.Close)
	return locked
}

func TestAnNPMTreeIsInstalledAgainAsItWasResolved(t *testing.T) {
	reg := start(t, "npm")
	ran := filepath.Join(t.TempDir(), "ran")
	for _, p := range []registries.NPM{
		{Name: "a", Version: "1.0.0", Main: "module.exports = 'a1'"},
		{Name: "a", Version: "2.0.0", Main: "module.exports = 'a2'"},
		{Name: "@s/b", Version: "1.0.0", Main: "module.exports = require('a')", Manifest: `"dependencies":{"a":"^1"},"scripts":{"postinstall":"touch ` + ran + `"}`},
		{Name: "mac", Version: "1.0.0", Manifest: `"os":["darwin"]`},
		{Name: "tool", Version: "1.0.0", Main: "#!/bin/sh\necho tool"},
		{
			Name: "tides", Version: "1.0.0", Files: map[string]string{"node_modules/in/package.json": `{"name":"in","version":"1.0.0"}`, "node_modules/in/index.js": "module.exports = 'in'"},
			Main: registries.NodeServer(`[require('a'), require('@s/b'), require('alias'), require('in'), require('fs').existsSync(__dirname + '/../mac'),
				require('child_process').execSync('tool').toString().trim(), process.argv[2], process.noDeprecation].join()`),
			Manifest: `"dependencies":{"a":"^2","@s/b":"1","alias":"npm:a@1","in":"1","tool":"1"},"bundleDependencies":["in"],"optionalDependencies":{"mac":"1"}`,
		},
	} {
		reg.PublishNPM(p)
	}
	r := resolve(t, new(Store), "npx -y --node-options=--no-deprecation tides x")
	if !slices.ContainsFunc(r.Tree.Dependencies, func(d Dependency) bool { return d.Name == "mac" }) || !slices.Equal(r.Tree.InstallScripts(), []string{"@s/b"}) {
		t.Errorf("the tree is %+v", r.Tree)
	}
	reg.PublishNPM(registries.NPM{Name: "a", Version: "2.1.0", Main: "module.exports = 'later'"})
	locked := relock(t, r)
	wantDescription(t, locked, "a2,a1,a1,in,false,tool,x,true")
	if _, err := os.Stat(ran); err == nil {
		t.Error("the install script ran")
	}
	cmd := testbed.Must(locked.Unconfined(t.Context(), nil))
	cmd.Stdin = strings.NewReader(`{"id":1,"method":"tools/list"}` + "\n")
	if output, err := cmd.Output(); !bytes.Contains(output, []byte("a2,a1,a1,in,false,tool,x,true")) {
		t.Errorf("outside the sandbox it gave %s, %v", output, err)
	}
	if diff := resolve(t, new(Store), "npx tides").Tree.Since(r.Tree); diff.Release || diff.Bytes || !slices.Equal(diff.Dependencies, []string{"a 1.0.0, 2.0.0 → 1.0.0, 2.1.0"}) {
		t.Errorf("the difference is %+v", diff)
	}
}

func TestWhatNPMCannotFetchSafelyIsRefused(t *testing.T) {
	testbed.Slow(t)
	reg := start(t, "npm")
	for name, dependency := range map[string]string{"git": "git+" + reg.URL + "/x.git", "url": reg.URL + "/npm/tides/-/tides-1.0.0.tgz", "file": "file:" + t.TempDir()} {
		reg.PublishNPM(registries.NPM{Name: "by-" + name, Version: "1.0.0", Manifest: `"dependencies":{"tides":"` + dependency + `"}`})
		lock := npmLock{Packages: map[string]*npmEntry{modules + "a": {Dependencies: map[string]string{"tides": dependency}}, modules + "tides": {}}}
		if lock.fromRegistry(modules + "a") {
			t.Errorf("from an older npm, %s would be accepted", dependency)
		}
	}
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0", Main: "1"})
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "2.0.0", Main: "2"})
	reg.SwapNPM("tides", "2.0.0", "1.0.0")
	var all sync.WaitGroup
	for line, want := range map[string]Reason{"npx by-git": Unsupported, "npx by-url": Unsupported, "npx by-file": Unsupported, "npx tides": DigestMismatch} {
		all.Go(func() { wantRefusal(t, line, want) })
	}
	all.Wait()
}

func TestPythonPackages(t *testing.T) {
	testbed.Slow(t)
	reg := start(t, "uv")
	ran := filepath.Join(t.TempDir(), "ran")
	touch := fmt.Sprintf("import os; os.system('touch %s 2>/dev/null')\n", ran)
	server := registries.PythonServer(`__import__("helper").word + sys.argv[1]`)
	for _, p := range []registries.Wheel{
		{Name: "helper", Version: "1.0", Main: "word = 'one'", Files: map[string]string{"helper.pth": touch}},
		{Name: "helper", Version: "1.0", Main: "word = 'mac'", Tag: "py3-none-macosx_11_0_arm64"},
		{Name: "winonly", Version: "1.0", Tag: "py3-none-win_amd64"},
		{Name: "tide-tables", Version: "0.9", Main: server},
		{Name: "tide-tables", Version: "1.0", Main: server, Python: ">=3.11", Requires: []string{"helper", "winonly; sys_platform == 'win32'"}},
		{Name: "source", Version: "1.0", Main: server},
		{Name: "source", Version: "2.0", Main: touch, Source: true},
		{Name: "by-url", Version: "1.0", Requires: []string{"helper @ " + reg.URL + "/files/helper-1.0-py3-none-any.whl"}},
	} {
		reg.PublishWheel(p)
	}
	const line = "uvx tide_tables !"
	r := resolve(t, new(Store), line)
	if deps := r.Tree.Dependencies; r.Tree.Version != "1.0" || len(deps) != 2 || len(deps[0].Files) != 2 || deps[1].Marker == "" {
		t.Fatalf("the tree is %+v", r.Tree)
	}
	reg.PublishWheel(registries.Wheel{Name: "helper", Version: "2.0", Main: "word = 'two'"})
	wantDescription(t, relock(t, r), "one!")

	reg.PublishWheel(registries.Wheel{Name: "tide-tables", Version: "1.0", Main: server, Python: ">=3.11", Tag: "py3-none-win_amd64", Requires: []string{"helper"}})
	if diff := resolve(t, new(Store), line).Tree.Since(r.Tree); diff.Release || !diff.Bytes {
		t.Errorf("after a wheel was added, the difference is %+v", diff)
	}
	for line, want := range map[string]Reason{
		"uvx source": Unsupported, "uvx source@2.0": Unsupported, "uvx by-url": Unsupported, "uvx helper": Unsupported, "uvx absent": NotFound, "uvx helper@3": NotFound,
	} {
		wantRefusal(t, line, want)
	}
	reg.SetDown(true)
	wantRefusal(t, line, RegistryUnavailable)
	if _, err := os.Stat(ran); err == nil {
		t.Error("a package's code ran outside the sandbox")
	}
}

func TestPipxFollowsPipsIndex(t *testing.T) {
	testbed.Slow(t)
	reg, private := start(t, "uv"), registries.Start(t)
	reg.PublishWheel(registries.Wheel{Name: "tides", Version: "1.0"})
	private.PublishWheel(registries.Wheel{Name: "tides", Version: "2.0"})
	settings := filepath.Join(t.TempDir(), "pip.conf")
	testbed.Check(os.WriteFile(settings, []byte("[global]\nextra-index-url =\n    "+private.URL+"/simple/\n"), 0o600))
	t.Setenv("PIP_CONFIG_FILE", settings)
	t.Setenv("PIP_EXTRA_INDEX_URL", "")
	if pipx, uvx := resolve(t, new(Store), "pipx run tides").Tree, resolve(t, new(Store), "uvx tides").Tree; pipx.Version != "2.0" || uvx.Version != "1.0" {
		t.Errorf("pipx would run %s, and uvx %s", pipx.Ref(), uvx.Ref())
	}
}

func TestImages(t *testing.T) {
	reg := start(t)
	outside := t.TempDir()
	testbed.Check(os.WriteFile(filepath.Join(outside, "secret"), nil, 0o600))
	reg.PublishImage("tides:1", registries.ShellServer("$1 $KEY $MODE $OTHER $PWD $(test -d /data && echo /out/* /data/*)"), map[string]string{"out": outside})
	line := "docker run -i --rm -e KEY -e MODE -v " + outside + ":/data -v x:/out/made " + reg.Image("tides:1")
	r := resolve(t, new(Store), line)
	reg.PublishImage("tides:1", registries.ShellServer("new"), nil)
	if diff := resolve(t, new(Store), line).Tree.Since(r.Tree); !diff.Bytes {
		t.Errorf("after the tag moved, the difference is %+v", diff)
	}
	seen := testbed.Must(relock(t, r).Observe(t.Context(), Start{Env: []string{"MODE=on", "OTHER=x"}}))
	if got := fmt.Sprintf("%s", seen.Bodies); !strings.Contains(got, "default placeholder on  /app /out/* /data/*") {
		t.Errorf("got %s, %s", got, seen.Stderr)
	}
	if left := testbed.Must(os.ReadDir(outside)); len(left) != 1 {
		t.Errorf("the image's link was followed: %v", left)
	}
	if _, err := resolve(t, &Store{MaxBytes: 1 << 20}, line).Observe(t.Context(), Start{}); ReasonOf(err) != Unsupported {
		t.Errorf("over the limit of disk: %v", err)
	}
	wantRefusal(t, "docker run "+reg.Image("tides:2"), NotFound)
	reg.SetDown(true)
	wantRefusal(t, line, RegistryUnavailable)
}

func TestTheCacheIsSharedRepairedAndPruned(t *testing.T) {
	if line := os.Getenv("TEST_FETCH"); line != "" {
		resolve(t, &Store{Progress: func(step string) {
			if strings.HasPrefix(step, "Fetching") {
				_ = testbed.Must(os.FindProcess(os.Getpid())).Kill()
			}
		}}, line).install(t.Context()) //nolint:errcheck // it does not return
	}
	reg := start(t)
	reg.PublishImage("tides:1", registries.ShellServer("whole"), nil)
	line, store := "docker run "+reg.Image("tides:1"), new(Store)
	count := func(dir string) int { return len(testbed.Must(os.ReadDir(store.path(dir)))) }

	killed := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	killed.Env = append(os.Environ(), "TEST_FETCH="+line)
	if killed.Run() == nil || count(workDir) != 1 {
		t.Fatal("no fetch was killed")
	}
	var all sync.WaitGroup
	users := []*Resolved{resolve(t, store, line), resolve(t, store, line), resolve(t, store, line)}
	for _, r := range users {
		all.Go(func() { wantDescription(t, r, "whole") })
	}
	all.Wait()
	testbed.Check((&Store{MaxBytes: 1}).Prune(t.Context()))
	for _, r := range users {
		r.Close()
	}
	if count(treesDir) != 1 || count(workDir) != 0 {
		t.Errorf("the cache has %d trees and %d folders of work", count(treesDir), count(workDir))
	}

	testbed.Check(os.WriteFile(filepath.Join(users[0].installed.files(), "app/server"), []byte(registries.ShellServer("wrong")), 0o755))
	repaired := resolve(t, store, line)
	wantDescription(t, repaired, "whole")
	repaired.Close()
	if testbed.Check((&Store{MaxBytes: 1}).Prune(t.Context())); count(treesDir) != 0 {
		t.Error("the tree was not pruned")
	}
}
