package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

// pythons are tried in turn, so that a tree depends on the index alone and not on the Python that a
// machine has. The MCP SDK needs the first.
func pythons() []string { return []string{"3.10", "3.11", "3.12", "3.13", "3.14", "3.15"} }

func (r *Resolved) uv(ctx context.Context, args ...string) ([]byte, error) {
	// uv takes the nearest uv.toml for the project's, so it is given an empty one.
	if err := os.WriteFile(filepath.Join(r.work.dir, "uv.toml"), nil, 0o600); err != nil {
		return nil, err
	}
	args = append(args, "--cache-dir", filepath.Join(r.work.dir, "uv"), "--no-progress")
	if r.store.publicOnly() {
		return runToolWith(ctx, r.publicUV(), r.work.dir, "uv", args...)
	}
	var indexes []string
	if r.command.Runner == "pipx" {
		indexes = pipIndexes()
	}
	return runTool(ctx, r.work.dir, indexes, "uv", args...)
}

// pipIndexes returns the user's settings for pip, which pipx follows and uv does not read, as uv's variables.
func pipIndexes() (env []string) {
	home, _ := os.UserHomeDir()
	own, _ := os.UserConfigDir()
	settings := map[string]string{}
	for _, name := range []string{
		"/etc/pip.conf", filepath.Join(home, ".pip", "pip.conf"), filepath.Join(home, ".config", "pip", "pip.conf"),
		filepath.Join(own, "pip", "pip.conf"), filepath.Join(own, "pip", "pip.ini"), os.Getenv("PIP_CONFIG_FILE"),
	} {
		key := ""
		for _, line := range settingLines(name) {
			if at := strings.IndexAny(line, "=:"); at > 0 && !strings.HasPrefix(line[at:], "://") {
				key = strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(line[:at]), "-", "_"))
				settings[key] = line[at+1:]
			} else if line[0] != '[' { // a value can go on over several lines
				settings[key] += " " + line
			}
		}
	}
	for pip, uv := range map[string]string{"INDEX_URL": "UV_DEFAULT_INDEX", "EXTRA_INDEX_URL": "UV_INDEX"} {
		if value := strings.TrimSpace(cmp.Or(os.Getenv("PIP_"+pip), settings[pip])); value != "" {
			// pip takes the highest version of any index.
			env = append(env, uv+"="+value, "UV_INDEX_STRATEGY=unsafe-best-match")
		}
	}
	return env
}

func uvFailure(err error) error {
	failed, ok := errors.AsType[*toolError](err)
	if !ok {
		return err
	}
	switch said := failed.Error(); {
	case containsAny(failed.stderr, "Hash mismatch"):
		return failure(DigestMismatch, "the index sent bytes that do not have the digest that was expected")
	case containsAny(failed.stderr, "URL dependencies", "URL dependency"):
		return errForeignDependency()
	case containsAny(failed.stderr, "no usable wheels", "building from source is disabled", "Building source distributions is disabled", "no wheels with a matching"):
		return failure(Unsupported, "it needs a build from source, which Lookout does not run (uv: %s)", said)
	case containsAny(failed.stderr, "No interpreter found", "python-build-standalone"):
		return failure(ToolMissing, "the Python that it needs is not installed (uv: %s)", said)
	case containsAny(failed.stderr, "Failed to fetch", "Request failed", "could not be queried", "error sending request"):
		return failure(RegistryUnavailable, "the index did not answer, or refused (uv: %s)", said)
	case containsAny(failed.stderr, "not found in the package registry", "no version of", "no versions of", "yanked"):
		return failure(NotFound, "the index does not have it or one of its dependencies, or has withdrawn it (uv: %s)", said)
	default:
		return failure(NotInstalled, "uv failed: %s", said)
	}
}

// resolvePyPI resolves for every platform at once.
func (r *Resolved) resolvePyPI(ctx context.Context) (*Tree, error) {
	wanted, tried := "", pythons()
	for _, spec := range r.command.specs() {
		if wanted += spec.requirement(); r.command.Python != "" {
			wanted += " ; python_version == '" + r.command.Python + "'"
			tried = []string{r.command.Python}
		}
		wanted += "\n"
	}
	if err := os.WriteFile(filepath.Join(r.work.dir, "wanted.in"), []byte(wanted), 0o600); err != nil {
		return nil, err
	}
	var firstErr error
	for _, python := range tried {
		output, err := r.uv(ctx, "pip", "compile", "wanted.in", "--universal", "--python-version", python, "--fork-strategy", "requires-python",
			"--generate-hashes", "--no-build", "--no-sources", "--no-header", "--no-annotate", "--no-python-downloads")
		if err != nil {
			failed, ok := errors.AsType[*toolError](err)
			if !ok || !containsAny(failed.stderr, "requested Python version", "does not satisfy Python") {
				return nil, uvFailure(err)
			}
			if firstErr == nil {
				firstErr = uvFailure(err)
			}
			continue
		}
		releases, err := readRequirements(string(output))
		if err != nil {
			return nil, err
		}
		// With two releases of the package, the newer one needs a newer Python.
		own := byName(releases)[r.command.Spec.Name]
		if len(own) != 1 {
			continue
		}
		tree := &Tree{
			Package: Package{Ecosystem: PyPI, Name: own[0].Name, Version: own[0].Version, Digest: own[0].Digest}, Files: own[0].Files, Python: python,
			Dependencies: slices.DeleteFunc(releases, func(d Dependency) bool { return d.Name == own[0].Name }),
		}
		return tree, r.refuseOlderWheel(ctx, tree)
	}
	if firstErr == nil {
		firstErr = failure(Unsupported, "its version differs from one platform to another")
	}
	return nil, firstErr
}

// refuseOlderWheel notices that uv, which may not build here, passed over a newer release that has
// only source. The client would build and run that one.
func (r *Resolved) refuseOlderWheel(ctx context.Context, tree *Tree) error {
	if r.command.Spec.Exact() {
		return nil
	}
	newer := r.command.Spec
	if newer.Version = strings.TrimPrefix(newer.Version, "latest"); newer.Version != "" {
		newer.Version += ","
	}
	newer.Version += ">" + tree.Version
	if err := os.WriteFile(filepath.Join(r.work.dir, "newer.in"), []byte(newer.requirement()), 0o600); err != nil {
		return err
	}
	_, err := r.uv(ctx, "pip", "compile", "newer.in", "--universal", "--python-version", tree.Python, "--no-deps", "--no-build", "--no-python-downloads")
	if err = uvFailure(err); ctx.Err() != nil || ReasonOf(err) == Unsupported {
		return err
	}
	return nil
}

// readRequirements reads lines such as "name==1.0 ; marker --hash=sha256:…".
func readRequirements(compiled string) (releases []Dependency, err error) {
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(compiled)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == '-' {
			continue
		}
		parts := strings.Split(line, "--hash=")
		requirement, marker, _ := strings.Cut(parts[0], ";")
		name, version, exact := strings.Cut(strings.TrimSpace(requirement), "==")
		if !exact {
			return nil, errForeignDependency()
		}
		name, _, _ = strings.Cut(name, "[")
		d := Dependency{Name: name, Version: version, Marker: strings.TrimSpace(marker)}
		for _, hash := range parts[1:] {
			if strings.HasPrefix(hash, "sha256:") {
				d.Files = append(d.Files, strings.TrimSpace(hash))
			}
		}
		if len(d.Files) == 0 {
			return nil, failure(Unsupported, "the index gives no digest for %s", text.Line(name, 80))
		}
		slices.Sort(d.Files)
		if d.Digest = digestOfFiles(d.Files); len(d.Files) == 1 {
			d.Files = nil
		}
		releases = append(releases, d)
	}
	return releases, nil
}

// installPyPI compiles no bytecode: that starts the environment's Python, which runs a wheel's .pth files.
func (r *Resolved) installPyPI(ctx context.Context, dir string) error {
	var pinned strings.Builder
	for _, d := range r.Tree.all() {
		if fmt.Fprintf(&pinned, "%s==%s", d.Name, d.Version); d.Marker != "" {
			pinned.WriteString(" ; " + d.Marker)
		}
		pinned.WriteString(" --hash=" + strings.Join(d.files(), " --hash=") + "\n")
	}
	if err := os.WriteFile(filepath.Join(r.work.dir, "pinned.txt"), []byte(pinned.String()), 0o600); err != nil {
		return err
	}
	python := r.command.Python
	if python == "" {
		python = ">=" + r.Tree.Python
	}
	if _, err := r.uv(ctx, "venv", dir, "--python", python, "--relocatable", "--no-project", "--allow-existing"); err != nil {
		return uvFailure(err)
	}
	_, err := r.uv(ctx, "pip", "install", "--python", dir, "-r", "pinned.txt", "--require-hashes", "--no-deps", "--no-build", "--no-compile-bytecode", "--link-mode", "copy")
	return uvFailure(err)
}

func venvPrograms() string {
	if runtime.GOOS == "windows" {
		return "Scripts"
	}
	return "bin"
}

// distInfos returns the folders that describe a package in an environment.
func distInfos(dir, name string) (folders []string) {
	for _, site := range []string{"lib/*/site-packages", "Lib/site-packages"} {
		records, _ := fs.Glob(os.DirFS(dir), site+"/*.dist-info/RECORD")
		for _, record := range records {
			folder := filepath.Dir(filepath.Join(dir, record))
			if owner, _, _ := strings.Cut(filepath.Base(folder), "-"); normalPyPIName(owner) == name {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// pypiProgram returns the package's program of its own name, or else its only one.
func pypiProgram(dir, name string) (string, error) {
	var names []string
	for _, info := range distInfos(dir, name) {
		listing, err := readCapped(filepath.Join(info, "RECORD"))
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(listing)) {
			file, _, _ := strings.Cut(line, ",")
			if program, found := strings.CutPrefix(strings.TrimLeft(file, "./"), venvPrograms()+"/"); found && strings.HasPrefix(file, "../") {
				names = append(names, strings.TrimSuffix(program, ".exe"))
			}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if own := slices.IndexFunc(names, func(program string) bool { return normalPyPIName(program) == name }); own >= 0 || len(names) == 1 {
		return names[max(own, 0)], nil
	}
	return "", errNoProgram(names)
}
