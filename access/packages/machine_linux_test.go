package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

func writeFile(name, content string) {
	testbed.Check(os.MkdirAll(filepath.Dir(name), 0o755))
	testbed.Check(os.WriteFile(name, []byte(content), 0o755))
}

func TestAnImageOfThisMachineIsNotTakenForTheRegistrys(t *testing.T) {
	reg, programs := start(t), t.TempDir()
	reg.PublishImage("tides:1", registries.ShellServer("old"), nil)
	image, name := reg.Image("tides:1"), reg.Image("tides")
	pulled := resolve(t, new(Store), "docker run --pull always "+image).Tree.Digest
	reg.PublishImage("tides:1", registries.ShellServer("new"), nil)
	if _, err := exec.LookPath("docker"); err == nil { // the real client, with a stand-in engine
		resolve(t, new(Store), "docker run "+image)
		reg.KeepImage(image, name+"@"+pulled)
		resolve(t, new(Store), "docker run "+image)
		reg.KeepImage(image)
		wantRefusal(t, "docker run "+image, Overridden)
	}
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	for _, c := range []struct {
		line, engine string
		want         Reason
	}{
		{"docker run " + image, `echo '[]'`, Overridden},
		{"podman run " + image, `echo '["localhost/tides@sha256:` + strings.Repeat("0", 64) + `"]'`, Overridden},
		{"docker run " + image, `echo '["` + name + "@" + pulled + `"]'`, ""},
		{"docker run " + image, `echo 'Error response from daemon: No such image: tides:1' >&2; exit 1`, ""},
		{"podman run " + image, `echo 'Error: tides:1: image not known' >&2; exit 125`, ""},
		{"docker run " + image, `echo 'Cannot connect to the Docker daemon' >&2; exit 1`, ToolMissing},
		{"docker run --pull=always " + image, `echo '[]'`, ""},
		{"docker run " + name + "@" + pulled, `echo '[]'`, ""},
	} {
		writeFile(filepath.Join(programs, strings.Fields(c.line)[0]), "#!/bin/sh\n"+c.engine)
		if c.want == "" {
			resolve(t, new(Store), c.line)
		} else {
			wantRefusal(t, c.line, c.want)
		}
	}
}

func TestARegistryThatOnlyTheRunnerKnowsIsNotPassedOver(t *testing.T) {
	reg := start(t, "npm")
	const private = "http://127.0.0.1:9/"
	for _, c := range []struct {
		line, where, content string
		overridden           bool
	}{
		{"bunx tides", ".bunfig.toml", "[install]\nregistry = '" + private + "'", true},
		{"bun x tides", "config/.bunfig.toml", "\ufeff[install]\r\nregistry = { url = '" + private + "', token = 'x' }", true},
		{"bunx @acme/tides", ".bunfig.toml", "[install.scopes]\nacme = '" + private + "'", true},
		{"bunx tides", ".bunfig.toml", "[install.scopes]\nacme = '" + private + "'", false},
		{"bunx tides", ".bunfig.toml", "[install]\nregistry = '" + reg.URL + "/npm'", false},
		{"bunx tides", ".bunfig.toml", "[install", true},
		{"npx tides", ".bunfig.toml", "[install]\nregistry = '" + private + "'", false},
		{"bunx tides", "BUN_CONFIG_REGISTRY", private, true},
		{"pnpm dlx tides", "config/pnpm/rc", "registry=" + private, true},
		{"pnpx @acme/tides", "Library/Preferences/pnpm/rc", "@acme:registry=" + private, true},
		{"pnpm dlx @acme/tides", "config/pnpm/config.yaml", "registries:\n  '@acme': " + private, true},
		{"pnpm dlx tides", "config/pnpm/rc", "store-dir=/x", false},
		{"pnpm dlx tides", "pnpm_config_registry", private, true},
		{"yarn dlx tides", ".yarnrc.yml", "npmRegistryServer: " + private, true},
		{"yarn dlx @acme/tides", ".yarnrc.yml", "npmScopes:\n  acme:\n    npmRegistryServer: " + private, true},
		{"yarn dlx tides", ".yarnrc.yml", "enableTelemetry: false\nnpmRegistryServer: " + reg.URL + "/npm", false},
		{"yarn dlx tides", ".yarnrc.yml", "enableTelemetry: false", true}, // only npm is told of the registry
		{"yarn dlx tides", "YARN_NPM_REGISTRY_SERVER", private, true},
	} {
		t.Run(c.line, func(t *testing.T) {
			if c.content == private {
				t.Setenv(c.where, private)
			} else {
				writeFile(filepath.Join(os.Getenv("HOME"), c.where), c.content)
				defer os.Remove(filepath.Join(os.Getenv("HOME"), c.where))
			}
			if c.overridden {
				wantRefusal(t, c.line, Overridden)
			} else if err := new(Store).Overridden(t.Context(), command(c.line)); err != nil {
				t.Errorf("with %s %q: %v", c.where, c.content, err)
			}
		})
	}
	if reg.Requests.Load() != 0 {
		t.Error("the registry heard of a private name")
	}
}

func TestAGlobalCopyIsNotTakenForTheRegistrys(t *testing.T) {
	testbed.Slow(t)
	reg, prefix := start(t, "npm"), t.TempDir()
	t.Setenv("npm_config_prefix", prefix)
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0"})
	copied := filepath.Join(prefix, "lib", modules, "tides")
	writeFile(filepath.Join(copied, "package.json"), `{"version":"1.0.0"}`)
	resolve(t, new(Store), "npx tides")
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "2.0.0"})
	wantRefusal(t, "npx tides", Overridden)
	resolve(t, new(Store), "npx tides@latest")

	testbed.Check(os.Rename(copied, copied+"-checkout"))
	testbed.Check(os.Symlink(copied+"-checkout", copied))
	wantRefusal(t, "npx tides@1.0.0", Overridden)
}

func TestARunnerMustKnowTheRegistriesThatWeResolveWith(t *testing.T) {
	start(t, "npm")
	t.Setenv("npm_config_registry", "")
	t.Setenv("NPM_CONFIG_REGISTRY", "")
	global := filepath.Join(t.TempDir(), "npmrc")
	writeFile(global, "@corp:registry=http://127.0.0.1:9/")
	t.Setenv("NPM_CONFIG_GLOBALCONFIG", global)
	t.Setenv("PIP_INDEX_URL", "")
	t.Setenv("PIP_CONFIG_FILE", filepath.Join(t.TempDir(), "pip.conf"))
	writeFile(os.Getenv("PIP_CONFIG_FILE"), "[global]\nindex-url =\n") // over this machine's own
	writeFile(filepath.Join(os.Getenv("HOME"), ".npmrc"), "@acme:registry=http://127.0.0.1:9/")
	for line, overridden := range map[string]bool{
		"yarn dlx tides": false, "yarn dlx @acme/tides": true, "pnpm dlx @acme/tides": false,
		"bunx tides": false, "bunx @acme/tides": false, "bunx @corp/tides": true, "pipx run tides": true,
	} {
		if err := new(Store).Overridden(t.Context(), command(line)); (err != nil) != overridden {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAnInstalledToolIsNotTakenForTheIndexs(t *testing.T) {
	testbed.Slow(t)
	reg := start(t, "uv")
	install := func(what string) {
		t.Helper()
		if output, err := exec.CommandContext(t.Context(), "uv", "tool", "install", "--force", what).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	reg.PublishWheel(registries.Wheel{Name: "tide-tables", Version: "1.0", Main: "def main(): pass"})
	install("tide-tables")
	resolve(t, new(Store), "uvx tide_tables")
	reg.PublishWheel(registries.Wheel{Name: "tide-tables", Version: "2.0", Main: "def main(): pass"})
	wantRefusal(t, "uvx tide_tables", Overridden)
	wantRefusal(t, "uv tool run tide-tables>=1 --isolated", Overridden)
	for _, line := range []string{"uvx tide-tables@latest", "uvx tide-tables@2.0", "uvx --isolated tide-tables", "pipx run tide-tables"} {
		resolve(t, new(Store), line)
	}
	install(reg.URL + "/files/tide_tables-2.0-py3-none-any.whl")
	wantRefusal(t, "uvx tide-tables@2.0.0", Overridden)
}

func TestOnlyWhatTheOperatorTracksGetsTheOperatorsRegistries(t *testing.T) {
	testbed.Slow(t)
	private, public := start(t, "npm", "uv"), registries.Start(t)
	private.RequireLogin("Basic YWRhOnB3")
	home, address := os.Getenv("HOME"), strings.TrimPrefix(private.URL, "http:")
	writeFile(filepath.Join(home, ".npmrc"), "registry="+private.URL+"/npm/\n"+address+"/:_auth=YWRhOnB3")
	writeFile(filepath.Join(home, ".netrc"), "machine 127.0.0.1 login ada password pw")
	writeFile(filepath.Join(home, "config", "uv", "uv.toml"), "[[index]]\nurl = '"+private.URL+"/simple/'")
	private.PublishNPM(registries.NPM{Name: "secret", Version: "1.0.0"})
	private.PublishWheel(registries.Wheel{Name: "secret", Version: "1.0"})
	public.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0"})
	public.PublishNPM(registries.NPM{Name: "bait", Version: "1.0.0", Manifest: `"dependencies":{"secret":"*"}`})
	public.PublishWheel(registries.Wheel{Name: "tides", Version: "1.0"})
	public.PublishWheel(registries.Wheel{Name: "bait", Version: "1.0", Requires: []string{"secret"}})

	want := func(from *registries.Registries, name string, trusted bool, want Reason) {
		t.Helper()
		spec, cache := testbed.Must(Parse(name)), NewConfined(t.TempDir(), 0, Mirrors{from.URL + "/npm/", from.URL + "/simple/"})
		err := cache.With(t.Context(), spec, trusted, nil, func(store *Store) error {
			r, err := store.Resolve(t.Context(), Command{Spec: spec})
			if err == nil {
				r.Close()
			}
			return err
		})
		if (err == nil) != (want == "") || err != nil && ReasonOf(err) != want {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	for _, ecosystem := range []string{"npm:", "pypi:"} {
		before := private.Requests.Load()
		want(public, ecosystem+"tides", false, "")
		want(public, ecosystem+"secret", false, NotFound)
		want(public, ecosystem+"bait", false, NotFound)
		if private.Requests.Load() != before {
			t.Errorf("%s the operator's registry was asked", ecosystem)
		}
		want(private, ecosystem+"secret", false, RegistryUnavailable)
		want(public, ecosystem+"secret", true, "")
	}

	// With no mirror, npm is left with its own default.
	r := testbed.Must((&Store{confined: new(confinement)}).open(t.Context(), Command{}))
	defer r.Close()
	if output, err := r.npm(t.Context(), r.work.dir, "config", "get", "registry"); err != nil || !strings.HasPrefix(string(output), "https://") {
		t.Errorf("got %s, %v", output, err)
	}
}
