package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/mcplookout/lookout/internal/text"
)

// engineTimeout bounds the wait for docker or podman.
const engineTimeout = 20 * time.Second

// Overridden says why this machine would not run the registry's package, as far as that is known
// without a resolution, or gives nil.
func (s *Store) Overridden(ctx context.Context, command Command) error {
	r, err := s.open(ctx, command)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := r.overridden(ctx, nil); ReasonOf(err) == Overridden {
		return err
	}
	return nil
}

// overridden is Surroundings.Redirects for what this machine holds outside the project: the
// runner's own settings, and its own copy of the package.
func (r *Resolved) overridden(ctx context.Context, tree *Tree) error {
	switch c := r.command; {
	case c.Runner == "" || r.store.confined != nil:
		return nil
	case c.Runner == "uvx" || c.Runner == "uv":
		return r.installedTool(ctx, tree)
	case c.Runner == "pipx" && hasOwnIndex("") && !slices.ContainsFunc(pipIndexes(), func(pair string) bool { return strings.HasPrefix(pair, "UV_DEFAULT_INDEX=") }):
		return failure(Overridden, "pipx does not read uv's settings, and would take it from another index; give pip the same one as its index-url")
	case c.Spec.Ecosystem == OCI && tree == nil:
		return r.localImage(ctx)
	case c.Runner == "npx" || c.Runner == "npm":
		return r.globalCopy(ctx, tree)
	case c.Spec.Ecosystem == NPM:
		own := Surroundings{command: c}
		own.readRunnerSettings()
		if err := own.redirects(ctx, r.npmSettings, tree); err != nil {
			return failure(Overridden, "%v; Lookout follows npm's settings, so give your .npmrc the same registry", err)
		}
		switch c.Runner {
		case "bun", "bunx": // It reads these of npm's settings, and not the global file.
			home, _ := os.UserHomeDir()
			own.addRegistries("your environment", npmVariables("npm_config_"))
			own.addRegistries("your .npmrc", readNPMRC(filepath.Join(home, ".npmrc")))
			return r.unknownToRunner(ctx, own.settings, tree, ".bunfig.toml")
		case "yarn": // It reads none of them.
			return r.unknownToRunner(ctx, own.settings, tree, ".yarnrc.yml")
		}
	}
	return nil
}

// localImage refuses an image that was built or tagged here, which the engine prefers to the registry's.
// One that was pulled under that name is only an earlier release.
func (r *Resolved) localImage(ctx context.Context) error {
	c := r.command
	if c.pulls || c.Spec.Exact() {
		return nil
	}
	asking, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	output, err := runTool(asking, r.work.dir, nil, c.Runner, "image", "inspect", "--format", "{{json .RepoDigests}}", c.Spec.written())
	failed, answered := errors.AsType[*toolError](err)
	var pulledAs []string
	switch {
	case ReasonOf(err) == ToolMissing, answered && containsAny(strings.ToLower(failed.stderr), "no such image", "image not known"):
		return nil
	case err != nil || json.Unmarshal(output, &pulledAs) != nil:
		return cmp.Or[error](ctx.Err(), failure(ToolMissing, "%s did not say whether this machine has its own image of that name; start it, or name the image by its digest", c.Runner))
	}
	// With containerd, an image that was built here has such a digest too.
	for _, reference := range pulledAs {
		_, digest, _ := strings.Cut(reference, "@")
		_, err := r.store.fetchImage(ctx, Spec{Ecosystem: OCI, Name: c.Spec.Name, Version: digest})
		if digest != "" && ReasonOf(err) != NotFound {
			return err
		}
	}
	return failure(Overridden, "%s would run this machine's own image of that name, which the registry does not have", c.Runner)
}

// globalCopy refuses a package that "npm install --global" or "npm link" left, which npx prefers,
// unless it is the release that the registry gives.
func (r *Resolved) globalCopy(ctx context.Context, tree *Tree) error {
	settings, err := r.npmSettings(ctx)
	if err != nil || r.command.Program != "" {
		return err
	}
	spec, programs, installed := r.command.Spec, filepath.Join(settings.Prefix, "bin"), filepath.Join(settings.Prefix, "lib", modules)
	if runtime.GOOS == "windows" {
		programs, installed = settings.Prefix, filepath.Join(settings.Prefix, modules)
	}
	var copied npmManifest
	_ = readJSON(filepath.Join(installed, spec.Name, "package.json"), &copied)
	_, noProgram := os.Stat(filepath.Join(programs, r.command.word))
	if noProgram != nil && (copied.Version == "" || !spec.takesAny() && spec.Version != copied.Version) {
		return nil
	}
	folder, err := os.Lstat(filepath.Join(installed, spec.Name))
	if err != nil || !folder.IsDir() || tree != nil && tree.Version != copied.Version {
		return failure(Overridden, "%s would run the copy that is installed globally on this machine, not the registry's; name its version, or uninstall that copy", r.command.Runner)
	}
	return nil
}

// installedTool refuses what "uv tool install" left, which uvx prefers, unless it is the release that the index gives.
func (r *Resolved) installedTool(ctx context.Context, tree *Tree) error {
	spec := r.command.Spec
	if r.command.pulls || spec.Version == "latest" {
		return nil
	}
	tools, err := r.uv(ctx, "tool", "dir")
	if err != nil {
		return uvFailure(err)
	}
	dir := filepath.Join(strings.TrimSpace(string(tools)), spec.Name)
	for _, info := range distInfos(dir, spec.Name) {
		_, version, _ := strings.Cut(strings.TrimSuffix(filepath.Base(info), ".dist-info"), "-")
		if spec.Exact() && plainVersion(version) != plainVersion(spec.Version) {
			continue
		}
		// Only what came from a folder, a repository or a URL has this file.
		if _, err := os.Stat(filepath.Join(info, "direct_url.json")); err == nil || tree != nil && tree.Version != version {
			return failure(Overridden, "%s would run the copy that 'uv tool install' left on this machine, not the index's; give it --isolated, or uninstall that copy", r.command.Runner)
		}
	}
	return nil
}

// plainVersion is the same for 1.0.0 and 1.0+mine, which both meet "==1.0".
func plainVersion(version string) string {
	version, _, _ = strings.Cut(version, "+")
	for strings.HasSuffix(version, ".0") {
		version = strings.TrimSuffix(version, ".0")
	}
	return version
}

// unknownToRunner refuses a registry that only npm is told of, since the runner would take the public namesake.
func (r *Resolved) unknownToRunner(ctx context.Context, runners []npmSetting, tree *Tree, itsFile string) error {
	own, err := r.npmSettings(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, spec := range r.command.specs() {
		names = append(names, spec.Name)
	}
	if tree != nil {
		names = slices.AppendSeq(names, maps.Keys(byName(tree.Dependencies)))
	}
	told := map[string]string{}
	for _, setting := range slices.Backward(runners) {
		told[setting.key] = setting.value
	}
	for _, name := range names {
		scope, _, _ := strings.Cut(name, "/")
		if own.registry(name) != strings.TrimRight(cmp.Or(told[scope+":registry"], told["registry"], own.Registry), "/") {
			return failure(Overridden, "%s would take %s from another registry than npm does; give your %s the same one", r.command.Runner, text.Line(name, 80), itsFile)
		}
	}
	return nil
}

// readRunnerSettings takes the registries that only bun, pnpm or yarn is told of, and npm is not.
func (s *Surroundings) readRunnerSettings() {
	home, _ := os.UserHomeDir()
	xdg := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	switch s.command.Runner {
	case "bun", "bunx":
		s.addRegistries("your BUN_CONFIG_REGISTRY", map[string]string{"registry": os.Getenv("BUN_CONFIG_REGISTRY")})
		s.addRegistries("your .npmrc for bun", readNPMRC(filepath.Join(xdg, ".npmrc")))
		s.readBunfig(filepath.Join(home, ".bunfig.toml"))
		s.readBunfig(filepath.Join(xdg, ".bunfig.toml"))
	case "yarn":
		s.addRegistries("your YARN_NPM_REGISTRY_SERVER", map[string]string{"registry": os.Getenv("YARN_NPM_REGISTRY_SERVER")})
		s.readYarnrc(filepath.Join(home, cmp.Or(os.Getenv("YARN_RC_FILENAME"), ".yarnrc.yml")))
	default:
		s.addRegistries("your environment for pnpm", npmVariables("pnpm_config_"))
		folders := []string{filepath.Join(xdg, "pnpm"), filepath.Join(home, "Library", "Preferences", "pnpm"), filepath.Join(os.Getenv("LOCALAPPDATA"), "pnpm", "config")}
		for _, dir := range slices.DeleteFunc(folders, func(dir string) bool { return !filepath.IsAbs(dir) }) {
			s.addRegistries("your rc file for pnpm", readNPMRC(filepath.Join(dir, "rc")))
			s.addRegistries("your auth.ini for pnpm", readNPMRC(filepath.Join(dir, "auth.ini")))
			s.readPNPMConfig(filepath.Join(dir, "config.yaml"))
		}
	}
}

func (s *Surroundings) addRegistries(from string, settings map[string]string) {
	for key, value := range settings {
		if value != "" && strings.HasSuffix(":"+key, ":registry") {
			s.settings = append(s.settings, npmSetting{key, expandVariables(value), from})
		}
	}
}

func (s *Surroundings) decode(name string, unmarshal func([]byte, any) error, into any) {
	if content, err := readSettings(name); err != nil || unmarshal(content, into) != nil {
		s.refuse("your %s cannot be read, and may change what %s would run", filepath.Base(name), s.command.Runner)
	}
}

func scopeKey(scope string) string { return "@" + strings.TrimPrefix(scope, "@") + ":registry" }

func (s *Surroundings) readBunfig(name string) {
	// A registry is its address, or a table of that and a login.
	var file struct {
		Install struct {
			Registry any
			Scopes   map[string]any
		}
	}
	s.decode(name, toml.Unmarshal, &file)
	address := func(registry any) string {
		if table, ok := registry.(map[string]any); ok {
			registry = table["url"]
		}
		address, _ := registry.(string)
		return address
	}
	settings := map[string]string{"registry": address(file.Install.Registry)}
	for scope, registry := range file.Install.Scopes {
		settings[scopeKey(scope)] = address(registry)
	}
	s.addRegistries("your .bunfig.toml", settings)
}

func (s *Surroundings) readYarnrc(name string) {
	var file struct {
		Registry string `yaml:"npmRegistryServer"`
		Scopes   map[string]struct {
			Registry string `yaml:"npmRegistryServer"`
		} `yaml:"npmScopes"`
	}
	s.decode(name, yaml.Unmarshal, &file)
	settings := map[string]string{"registry": file.Registry}
	for scope, own := range file.Scopes {
		settings[scopeKey(scope)] = own.Registry
	}
	s.addRegistries("your .yarnrc.yml", settings)
}

func (s *Surroundings) readPNPMConfig(name string) {
	var file struct {
		Registry   string
		Registries map[string]string
	}
	s.decode(name, yaml.Unmarshal, &file)
	settings := map[string]string{"registry": cmp.Or(file.Registries["default"], file.Registry)}
	for scope, registry := range file.Registries {
		if scope != "default" {
			settings[scopeKey(scope)] = registry
		}
	}
	s.addRegistries("your config.yaml for pnpm", settings)
}
