package packages

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
)

const maxSettingsFile = 1 << 20

// Surroundings is what a project holds that a command's runner would read. Lookout resolves without
// it, so where it makes a difference Lookout's answer is not the client's.
type Surroundings struct {
	// Pins has the meaning of each such file, by its path from the project's root. They may hold secrets.
	Pins map[string]string
	// Copy is set if the project has its own copy of the package, whichever version the command asks for.
	Copy bool

	command Command
	// dir is where the command starts.
	dir string
	// copyVersions has "" for a copy that is run whatever its version.
	copyVersions []string
	settings     []npmSetting
	refusal      *Error
}

type npmSetting struct{ key, value, from string }

// Survey reads the folders from dir, where the client starts the command, up to the project's root.
// env is the entry's.
func (c Command) Survey(root, dir string, env []string) *Surroundings {
	s := &Surroundings{Pins: map[string]string{}, command: c}
	if c.Err != nil {
		s.refusal = c.Err
		return s
	}
	s.readEnv(env)
	s.dir = dir
	home, _ := os.UserHomeDir()
	for ; dir != home; dir = filepath.Dir(dir) {
		folder, err := filepath.Rel(root, dir)
		if err != nil || !filepath.IsLocal(folder) {
			break
		}
		s.readFolder(dir, filepath.ToSlash(folder))
		if folder == "." {
			break
		}
	}
	return s
}

func (s *Surroundings) refuse(format string, args ...any) {
	s.refusal = cmp.Or(s.refusal, failure(Redirected, format, args...))
}

// Unknown refuses a command whose package is a variable's to choose.
func (s *Surroundings) Unknown() {
	s.refusal = cmp.Or(s.refusal, failure(Overridden, "a variable chooses its package or version; write that out in the entry, or as the fallback of a variable that is not set"))
}

func (s *Surroundings) readEnv(env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		key, isNPM := strings.CutPrefix(strings.TrimPrefix(strings.ToLower(name), "p"), "npm_config_") // or pnpm's
		switch name = strings.ToUpper(name); s.command.Spec.Ecosystem {
		case NPM:
			if isNPM {
				s.settings = append(s.settings, npmSetting{strings.ReplaceAll(key, "_", "-"), value, "the entry's environment"})
			} else if (strings.HasPrefix(name, "YARN_") || strings.HasPrefix(name, "BUN_")) && containsAny(name, "REGISTRY", "RC_FILENAME", "YARN_PATH") {
				s.refuse("the entry's environment changes where its package comes from")
			}
		case OCI:
			if !s.command.Spec.Exact() && slices.Contains([]string{"DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION"}, name) && value != os.Getenv(name) {
				s.refuse("the entry's %s names an engine that may have its own image of that name; name the image by its digest", name)
			}
		case PyPI:
			ours := strings.HasPrefix(name, "UV_") || strings.HasPrefix(name, "PIP_")
			if ours && containsAny(name, "INDEX", "FIND_LINKS", "CONFIG_FILE", "CONSTRAINT", "OVERRIDE", "EXCLUDE", "PRERELEASE", "RESOLUTION", "TOOL_DIR") {
				s.refuse("the entry's environment changes where its package comes from")
			}
		}
	}
}

func (s *Surroundings) readFolder(dir, folder string) {
	pin := func(name string) []string {
		lines := settingLines(filepath.Join(dir, name))
		if len(lines) > 0 {
			s.Pins[path.Join(folder, name)] = strings.Join(lines, "\n")
		}
		return lines
	}
	switch s.command.Spec.Ecosystem {
	case PyPI:
		pin("uv.toml") // uvx does not read it, but other commands of uv do
		for _, name := range []string{s.command.word, "__pypackages__"} {
			// pipx prefers a script of the package's name.
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && s.command.Runner == "pipx" && info.IsDir() == (name == "__pypackages__") {
				s.Copy, s.copyVersions, s.Pins[path.Join(folder, name)] = true, []string{""}, "the project's own"
			}
		}
	case NPM:
		for _, line := range pin(".npmrc") {
			key, value, _ := strings.Cut(line, "=")
			key = strings.TrimSuffix(strings.Trim(key, " \t\"'"), "[]")
			s.settings = append(s.settings, npmSetting{key, strings.Trim(value, " \t\"'"), "the project's .npmrc"})
		}
		own := map[string]string{"bun": "bunfig.toml", "bunx": "bunfig.toml", "yarn": ".yarnrc.yml"}[s.command.Runner]
		if own != "" && containsAny(strings.ToLower(strings.Join(pin(own), " ")), "registry", "scopes", "yarnpath", "preload") {
			s.refuse("the project's %s changes what %s would run", own, s.command.Runner)
		}
		// It is not pinned, since most of it is the project's own business.
		if strings.HasPrefix(s.command.Runner, "pnp") && slices.ContainsFunc(settingLines(filepath.Join(dir, "pnpm-workspace.yaml")), namesRegistry) {
			s.refuse("the project's pnpm-workspace.yaml changes what %s would run", s.command.Runner)
		}
		if slices.Contains([]string{"npx", "npm", "bun", "bunx"}, s.command.Runner) {
			s.findCopy(dir, folder)
			s.pinPrograms(dir, folder)
		}
	}
}

func namesRegistry(yamlLine string) bool {
	key, _, _ := strings.Cut(yamlLine, ":")
	key = strings.Trim(key, ` "'`)
	return key == "registry" || key == "registries"
}

// readSettings gives nothing for what is not a file.
func readSettings(name string) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		return file.Read(name, maxSettingsFile)
	}
	return nil, nil
}

// fileLines leaves out comments.
func fileLines(name string) (lines []string) {
	content, err := readSettings(name)
	if err != nil {
		return []string{"userconfig=unreadable"} // it could say anything
	}
	for line := range strings.FieldsFuncSeq(string(content), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && !strings.ContainsAny(line[:1], "#;") {
			lines = append(lines, line)
		}
	}
	return lines
}

// settingLines also leaves out npm's logins, which differ from person to person.
func settingLines(name string) []string {
	return slices.DeleteFunc(fileLines(name), func(line string) bool { return line[0] == '_' || strings.HasPrefix(line, "//") })
}

// Redirects says why the client may run something other than the tree, or gives nil. With a nil
// tree it says what is known before any registry is asked, which must not hear of a private name.
func (s *Surroundings) Redirects(ctx context.Context, store *Store, tree *Tree) error {
	if err := s.redirects(ctx, store.npmSettings, tree); err != nil {
		return err
	}
	return s.programAbove()
}

// programAbove refuses a program in any node_modules on the way to the disk's root, where npx looks first.
// Those of the project have been refused by now, so it is this machine's.
func (s *Surroundings) programAbove() error {
	if c := s.command; c.Runner != "npx" && c.Runner != "npm" || c.Program != "" {
		return nil
	}
	for dir := s.dir; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, modules, ".bin", s.command.word)); err == nil {
			return failure(Overridden, "%s would run the copy in a node_modules folder above the project, not the registry's; name its version, or remove that copy", s.command.Runner)
		}
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
}

func (s *Surroundings) redirects(ctx context.Context, users func(context.Context) (*npmSettings, error), tree *Tree) error {
	spec := s.command.Spec
	switch {
	case s.refusal != nil:
		return s.refusal
	case s.Copy && (spec.takesAny() || s.hasCopy(spec.Version) || tree != nil && s.hasCopy(tree.Version)):
		return failure(Redirected, "%s would run the project's own copy of it, not the registry's", s.command.Runner)
	}
	for _, setting := range s.settings {
		var differs bool
		switch scope, scoped := strings.CutSuffix(setting.key, ":registry"); {
		case strings.Contains(setting.key, "${"):
			differs = true
		case setting.key == "registry" && tree == nil, scoped && s.inScope(scope, tree):
			// The setting may only repeat what npm is told.
			own, err := users(ctx)
			differs = err != nil || own.registry(scope) != strings.TrimRight(setting.value, "/")
		case setting.key == "scope":
			own, err := users(ctx)
			differs = err != nil || s.lendsRegistry(own, setting.value)
		case !scoped:
			differs = slices.Contains(strings.Fields("userconfig globalconfig prefix cache tag before min-release-age package call script-shell node-options "+
				"offline workspace workspaces global location proxy https-proxy replace-registry-host"), setting.key)
		}
		if differs {
			return failure(Redirected, "%s sets %s, which changes what %s would run", setting.from, quotable(setting.key), s.command.Runner)
		}
	}
	return nil
}

// lendsRegistry reports whether the setting scope sends names without a registry elsewhere than the user's settings do.
func (s *Surroundings) lendsRegistry(own *npmSettings, scope string) bool {
	key := scopeKey(iniText(scope))
	registry := cmp.Or(own.values[key], own.values["registry"], own.Registry)
	if at := slices.IndexFunc(s.settings, func(setting npmSetting) bool { return setting.key == key }); at >= 0 {
		registry = s.settings[at].value
	}
	return strings.Contains(scope, "${") || strings.TrimRight(registry, "/") != own.registry("")
}

func (s *Surroundings) inScope(scope string, tree *Tree) bool {
	if tree == nil {
		return slices.ContainsFunc(s.command.specs(), func(spec Spec) bool { return strings.HasPrefix(spec.Name, scope+"/") })
	}
	return slices.ContainsFunc(tree.Dependencies, func(d Dependency) bool { return strings.HasPrefix(d.Name, scope+"/") })
}

func (s *Store) npmSettings(ctx context.Context) (*npmSettings, error) {
	r, err := s.open(ctx, Command{})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.npmSettings(ctx)
}
