package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

const modules = "node_modules/"

// npmLock is package-lock.json.
type npmLock struct {
	LockfileVersion int                  `json:"lockfileVersion"`
	Packages        map[string]*npmEntry `json:"packages"`
}

type npmEntry struct {
	Name                 string            `json:"name,omitempty"`
	Version              string            `json:"version,omitempty"`
	Resolved             string            `json:"resolved,omitempty"`
	Integrity            string            `json:"integrity,omitempty"`
	Link                 bool              `json:"link,omitempty"`
	InBundle             bool              `json:"inBundle,omitempty"`
	Extraneous           bool              `json:"extraneous,omitempty"`
	Dev                  bool              `json:"dev,omitempty"`
	Optional             bool              `json:"optional,omitempty"`
	HasShrinkwrap        bool              `json:"hasShrinkwrap,omitempty"`
	HasInstallScript     bool              `json:"hasInstallScript,omitempty"`
	OS                   oneOrMany         `json:"os,omitempty"`
	CPU                  oneOrMany         `json:"cpu,omitempty"`
	Libc                 oneOrMany         `json:"libc,omitempty"`
	Dependencies         map[string]string `json:"dependencies,omitempty"`
	OptionalDependencies map[string]string `json:"optionalDependencies,omitempty"`
	PeerDependencies     map[string]string `json:"peerDependencies,omitempty"`
}

type oneOrMany []string

func (o *oneOrMany) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*o = []string{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(o))
}

// npm overrides those of the user's settings that would run code or change the tree's form. Its cache
// is new, since with an old one npm answers for a registry that is down.
func (r *Resolved) npm(ctx context.Context, dir string, args ...string) ([]byte, error) {
	settings, err := r.npmSettings(ctx)
	if err != nil {
		return nil, err
	}
	output, err := r.runNPM(ctx, settings, dir, append(args,
		"--prefix="+dir, "--cache="+filepath.Join(r.work.dir, "npm"), "--json", "--loglevel=error", "--logs-max=0",
		"--ignore-scripts", "--git="+filepath.Join(dir, "no-git"), "--allow-git=none", "--allow-file=none", "--allow-directory=none",
		"--global=false", "--location=project", "--dry-run=false", "--offline=false", "--package-lock", "--lockfile-version=3", "--install-strategy=hoisted",
		"--include=optional", "--include=peer", "--bin-links", "--engine-strict=false", "--no-audit", "--no-fund", "--no-update-notifier",
		"--fetch-retries=1", "--fetch-retry-mintimeout=300", "--fetch-retry-maxtimeout=300")...)
	return output, npmFailure(err)
}

func npmFailure(err error) error {
	failed, ok := errors.AsType[*toolError](err)
	if !ok {
		return err
	}
	var answer struct {
		Error struct{ Code, Summary string }
	}
	_ = json.Unmarshal([]byte(failed.stdout), &answer)
	code, said := answer.Error.Code, quotable(cmp.Or(answer.Error.Summary, failed.stderr))
	switch {
	case code == "E404", code == "ETARGET", code == "ENOVERSIONS":
		return failure(NotFound, "the registry does not have it or one of its dependencies, or has withdrawn it (npm: %s)", said)
	case code == "EINTEGRITY":
		return failure(DigestMismatch, "the registry sent bytes that do not have the digest that was expected")
	case strings.HasPrefix(code, "EALLOW"), strings.Contains(failed.stderr, "no-git"):
		return errForeignDependency()
	case code == "EBADPLATFORM":
		return failure(Unsupported, "it is not made for this platform (npm: %s)", said)
	case len(code) == 4 && strings.ContainsAny(code[1:2], "45"), code == "ENEEDAUTH":
		return failure(RegistryUnavailable, "the registry did not answer, or refused (npm: %s)", said)
	// npm's sentence for these has the registry's host, outside any URL.
	case containsAny(code, "ECONN", "TIME", "ENOTFOUND", "EAI_", "UNREACH", "CERT", "SOCKET", "FETCH"):
		return failure(RegistryUnavailable, "the registry did not answer, or refused (npm: %s)", quotable(code))
	}
	return failure(NotInstalled, "npm failed: %s", said)
}

func errForeignDependency() *Error {
	return failure(Unsupported, "it depends on a git repository, a URL or a file, which Lookout does not fetch")
}

func (r *Resolved) resolveNPM(ctx context.Context) (tree *Tree, lock npmLock, err error) {
	root := npmEntry{Dependencies: map[string]string{}}
	for _, spec := range r.command.specs() {
		root.Dependencies[spec.Name] = cmp.Or(spec.Version, "*")
	}
	dir := r.work.dir
	if err := writeJSON(filepath.Join(dir, "package.json"), root); err != nil {
		return nil, lock, err
	}
	if _, err := r.npm(ctx, dir, "install", "--package-lock-only", "--save"); err != nil {
		return nil, lock, err
	}
	if err := readJSON(filepath.Join(dir, "package-lock.json"), &lock); err != nil {
		return nil, lock, err
	}
	tree, err = lock.tree(r.command.Spec.Name)
	return tree, lock, err
}

func (l npmLock) tree(name string) (*Tree, error) {
	tree := &Tree{}
	for _, location := range slices.Sorted(maps.Keys(l.Packages)) {
		entry := l.Packages[location]
		// What is bundled is in its parent's bytes.
		if location == "" || entry.InBundle || entry.Extraneous || entry.Dev {
			continue
		}
		folder, inModules := strings.CutPrefix(location, modules)
		if !inModules || entry.Link || !l.fromRegistry(location) {
			return nil, errForeignDependency()
		}
		digests := strings.Fields(entry.Integrity)
		if len(digests) == 0 {
			return nil, failure(Unsupported, "the registry gives no digest for %s", text.Line(folder, 80))
		}
		d := Dependency{
			Name: cmp.Or(entry.Name, folderName(folder)), Version: entry.Version, InstallScript: entry.HasInstallScript,
			Digest:   slices.MaxFunc(digests, func(a, b string) int { return len(a) - len(b) }),
			Optional: entry.Optional, OS: entry.OS, CPU: entry.CPU, Libc: entry.Libc,
		}
		if folder == name {
			tree.Package, tree.InstallScript = Package{Ecosystem: NPM, Name: name, Version: d.Version, Digest: d.Digest}, d.InstallScript
			continue
		}
		if folder != d.Name {
			d.Path = folder
		}
		tree.Dependencies = append(tree.Dependencies, d)
	}
	return tree, nil
}

// fromRegistry reports whether all that a package brings into the tree is from a registry. npm cannot
// be left to refuse URLs: it then refuses every package that has bundled ones or a shrinkwrap.
func (l npmLock) fromRegistry(location string) bool {
	entry := l.Packages[location]
	for _, dependencies := range []map[string]string{entry.Dependencies, entry.OptionalDependencies, entry.PeerDependencies} {
		for name, wanted := range dependencies {
			alias, isAlias := strings.CutPrefix(wanted, "npm:")
			if _, ok := parseIn(NPM, alias); isAlias && ok || isRegistryRange(wanted) {
				continue
			}
			if found := l.find(location, name); found != nil && !found.InBundle {
				return false
			}
		}
	}
	return entry.Resolved == "" || strings.HasPrefix(entry.Resolved, "http")
}

// find returns the package that Node gives for a name, to the one at location.
func (l npmLock) find(location, name string) *npmEntry {
	for ; ; location = path.Dir(location) {
		if found := l.Packages[path.Join(location, modules, name)]; found != nil || location == "." {
			return found
		}
	}
}

func folderName(folder string) string {
	parts := strings.Split(folder, "/"+modules)
	return parts[len(parts)-1]
}

// lockOf gives npm a tree to install. Each package is made to depend on those in its folder, so that
// npm finds nothing to resolve or prune.
func lockOf(tree *Tree) npmLock {
	lock := npmLock{LockfileVersion: 3, Packages: map[string]*npmEntry{"": {}}}
	for _, d := range tree.all() {
		lock.Packages[modules+d.path()] = &npmEntry{Name: d.Name, Version: d.Version, Integrity: d.Digest, Optional: d.Optional, OS: d.OS, CPU: d.CPU, Libc: d.Libc}
	}
	for _, d := range tree.all() {
		name, wanted := folderName(d.path()), d.Version
		if name != d.Name {
			wanted = "npm:" + d.Name + "@" + d.Version
		}
		parent := lock.Packages[strings.TrimSuffix(strings.TrimSuffix(modules+d.path(), modules+name), "/")]
		if parent == nil {
			continue
		}
		list := &parent.Dependencies
		if d.Optional {
			list = &parent.OptionalDependencies
		}
		if *list == nil {
			*list = map[string]string{}
		}
		(*list)[name] = wanted
	}
	return lock
}

func (r *Resolved) installNPM(ctx context.Context, dir string) error {
	lock := lockOf(r.Tree)
	if err := errors.Join(writeJSON(filepath.Join(dir, "package.json"), lock.Packages[""]), writeJSON(filepath.Join(dir, "package-lock.json"), lock)); err != nil {
		return err
	}
	if _, err := r.npm(ctx, dir, "ci", "--prefer-offline"); err != nil {
		return err
	}
	// With scripts off, this only links the packages' programs, which the tree does not list.
	_ = os.Remove(filepath.Join(dir, modules, ".package-lock.json"))
	_, err := r.npm(ctx, dir, "rebuild")
	return err
}

// programNames is a manifest's bin. One that is a single path has the name "".
type programNames map[string]string

func (p *programNames) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*p = programNames{"": one}
	} else {
		_ = json.Unmarshal(data, (*map[string]string)(p)) // npm ignores what is malformed
	}
	return nil
}

// npmProgram chooses among a package's programs as npx does.
func npmProgram(dir, name string) (string, error) {
	var manifest struct{ Bin programNames }
	if err := readJSON(filepath.Join(dir, modules, name, "package.json"), &manifest); err != nil {
		return "", err
	}
	programs := manifest.Bin
	names := slices.Sorted(maps.Keys(programs))
	switch {
	case len(slices.Compact(slices.Sorted(maps.Values(programs)))) == 1:
		return path.Base(cmp.Or(names[0], name)), nil
	case programs[path.Base(name)] != "":
		return path.Base(name), nil
	}
	return "", errNoProgram(names)
}

func errNoProgram(names []string) *Error {
	if len(names) == 0 {
		return failure(Unsupported, "it has no program to start")
	}
	return failure(Unsupported, "it has several programs, none of its own name: %s", text.Line(strings.Join(names, ", "), 200))
}
