package packages

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

func TestWhatInAProjectChangesTheCommand(t *testing.T) {
	registries.Need(t, "npm")
	reg := registries.Start(t).Use(t)
	const copied = `{"name":"tides","version":"1.0.0"}`
	for _, c := range []struct {
		line, file, content string
		redirected          bool
	}{
		{"npx tides", ".npmrc", "save-exact=true\n@other:registry=http://127.0.0.1:9", false},
		{"npx tides", ".npmrc", "registry=" + reg.URL + "/npm", false},
		{"npx tides", ".npmrc", "\ufeff\"registry\" = http://127.0.0.1:9\r\n", true},
		{"npx tides", ".npmrc", "scope=other\n@other:registry=http://127.0.0.1:9", true},
		{"npx tides", ".npmrc", "scope=@other", false},
		{"npx tides", "../node_modules/.bin/tides", "", true},
		{"npx tides@1.0.0", "../node_modules/.bin/tides", "", false},
		{"npx tides", "app/.npmrc", "node-options=--require ./x.js", true},
		{"npx tides", ".npmrc", "${KEY}=x", true},
		{"npx tides", "node_modules/tides/package.json", copied, true},
		{"npx tides", "node_modules/alias/package.json", copied, true},
		{"npx tides@^1", "package.json", `{"devDependencies":{"tides":"^1"}}`, true},
		{"npx tides@1.0.0", "node_modules/tides/package.json", copied, true},
		{"npx tides@2.0.0", "node_modules/tides/package.json", copied, false},
		{"npx tides@2.0.0", "package.json", `{"bin":{"tides@2.0.0":"x.js"}}`, true},
		{"npx tides@2.0.0", "node_modules/.bin/tides@2.0.0", "", true},
		{"pnpm dlx tides", "node_modules/tides/package.json", copied, false},
		{"bunx tides", "bunfig.toml", "[install]\nregistry = 'x'", true},
		{"uvx tides", "uv.toml", "index-url = 'http://127.0.0.1:9'", false},
		{"pipx run tides", "app/tides", "", true},
		{"npx tides", "", "NPM_CONFIG_USERCONFIG=x", true},
		{"pnpm dlx tides", "", "pnpm_config_registry=http://127.0.0.1:9", true},
		{"pnpm dlx tides", "pnpm-workspace.yaml", "registries:\n  default: http://127.0.0.1:9", true},
		{"pnpm dlx tides", "pnpm-workspace.yaml", "packages:\n  - registry", false},
		{"yarn dlx tides", "", "YARN_NPM_REGISTRY_SERVER=http://127.0.0.1:9", true},
		{"bunx tides", "", "BUN_CONFIG_REGISTRY=http://127.0.0.1:9", true},
		{"uvx tides", "", "UV_INDEX_URL=x", true},
	} {
		root := filepath.Join(t.TempDir(), "project")
		var env []string
		if c.file == "" {
			env = strings.Fields(c.content)
		} else {
			testbed.Check(os.MkdirAll(filepath.Dir(filepath.Join(root, c.file)), 0o755))
			testbed.Check(os.WriteFile(filepath.Join(root, c.file), []byte(c.content), 0o644))
		}
		command, _ := Recognise(words(c.line))
		if err := command.Survey(root, filepath.Join(root, "app"), env).Redirects(t.Context(), new(Store), nil); (err != nil) != c.redirected {
			t.Errorf("%s with %s %q: %v", c.line, c.file, c.content, err)
		}
	}
}

func TestCommittedProgramsArePinnedAndInstalledOnesAreNot(t *testing.T) {
	for _, folder := range []string{"node_modules", "elsewhere"} {
		root := t.TempDir()
		git := func(args ...string) {
			testbed.Check(exec.CommandContext(t.Context(), "git", append([]string{"-C", root}, args...)...).Run())
		}
		git("init", "-q")
		testbed.Check(os.MkdirAll(filepath.Join(root, folder, ".bin"), 0o755))
		testbed.Check(os.WriteFile(filepath.Join(root, folder, ".bin", "node"), nil, 0o755))
		testbed.Check(os.WriteFile(filepath.Join(root, folder, "notes"), nil, 0o644))
		git("add", folder+"/notes")
		if folder != "node_modules" {
			testbed.Check(os.Symlink(folder, filepath.Join(root, "node_modules")))
		}
		command, _ := Recognise(words("npx tides@1.0.0"))
		if pins := command.Survey(root, root, nil).Pins; len(pins) > 0 {
			t.Errorf("%s: the pins are %v", folder, pins)
		}
		git("add", ".")
		if pins := command.Survey(root, root, nil).Pins; pins["node_modules/.bin"] == "" {
			t.Errorf("%s: once it is committed the pins are %v", folder, pins)
		}
	}
}

func TestOneCopyDoesNotHideAnother(t *testing.T) {
	root := t.TempDir()
	survey := func(line string, copies map[string]string) *Surroundings {
		for folder, manifest := range copies {
			testbed.Check(os.MkdirAll(filepath.Join(root, modules, folder), 0o755))
			testbed.Check(os.WriteFile(filepath.Join(root, modules, folder, "package.json"), []byte(manifest), 0o644))
		}
		command, _ := Recognise(words(line))
		return command.Survey(root, root, nil)
	}
	testbed.Check(os.WriteFile(filepath.Join(root, "package.json"), []byte(`{"dependencies":{"tides":"^1.0.0"}}`), 0o644))
	before := survey("npx tides@2.0.0", map[string]string{"tides": `{"name":"tides","version":"1.0.0"}`}).Pins
	if after := survey("npx tides@2.0.0", map[string]string{
		"tides2":   `{"name":"tides","version":"2.0.0"}`,
		"@z/tides": `{"name":"t\u0069des","version":"3.0.0"}`,
	}).Pins; maps.Equal(before, after) {
		t.Errorf("the pins stayed %v", after)
	}
	for line, redirected := range map[string]bool{"npx tides@1.0.0": true, "npx tides@2.0.0": true, "npx tides@3.0.0": true, "npx tides@4.0.0": false} {
		if err := survey(line, nil).Redirects(t.Context(), new(Store), nil); (err != nil) != redirected {
			t.Errorf("%s: %v", line, err)
		}
	}
}
