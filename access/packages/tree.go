package packages

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/observation"
)

const maxDependencies = 5000

// Package is one release of a package.
type Package = observation.Package

// Tree is a release with all that is installed for it, on any platform. It names no registry, and is
// enough to install the same bytes again.
type Tree struct {
	Package
	// InstallScript says that the release has one. Lookout never runs it.
	InstallScript bool `json:"install_script,omitempty"`
	// Files are the digests of a Python release that has several, of which Digest is made.
	Files []string `json:"files,omitempty"`
	// Python is the oldest version that a Python tree is for.
	Python       string       `json:"python,omitempty"`
	Dependencies []Dependency `json:"dependencies,omitempty"`
}

// Dependency is a release in a tree.
type Dependency struct {
	Name          string   `json:"name"`
	Version       string   `json:"version"`
	Digest        string   `json:"digest"`
	InstallScript bool     `json:"install_script,omitempty"`
	Files         []string `json:"files,omitempty"`
	// Path is its folder below node_modules, if that is not its name.
	Path string `json:"path,omitempty"`
	// These say where it is installed: Marker for Python, and the others for npm.
	Marker   string   `json:"marker,omitempty"`
	Optional bool     `json:"optional,omitempty"`
	OS       []string `json:"os,omitempty"`
	CPU      []string `json:"cpu,omitempty"`
	Libc     []string `json:"libc,omitempty"`
}

func (d Dependency) path() string { return cmp.Or(d.Path, d.Name) }

func (d Dependency) files() []string {
	if d.Files == nil {
		return []string{d.Digest}
	}
	return d.Files
}

// Ref names the release as Parse reads it.
func (t *Tree) Ref() string {
	return Spec{Ecosystem: t.Ecosystem, Name: t.Name, Version: t.Version}.String()
}

// all returns the release itself, and then its dependencies.
func (t *Tree) all() []Dependency {
	return append([]Dependency{{Name: t.Name, Version: t.Version, Digest: t.Digest, InstallScript: t.InstallScript, Files: t.Files}}, t.Dependencies...)
}

// Sum is a digest of the whole tree.
func (t *Tree) Sum() string { return sum(t) }

// Same reports whether two trees hold the same bytes. Versions of npm lay out and describe one tree differently.
func (t *Tree) Same(other *Tree) bool {
	releases := func(t *Tree) (all []string) {
		for _, d := range t.Dependencies {
			all = append(all, d.Name+" "+d.Version+" "+d.Digest)
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	return t == other || t != nil && other != nil && t.Package == other.Package && slices.Equal(releases(t), releases(other))
}

func sum(value any) string {
	encoded, _ := json.Marshal(value) // only our own plain types come here
	return canon.Digest(encoded)
}

// InstallScripts names the packages of the tree that have one.
func (t *Tree) InstallScripts() (names []string) {
	for _, d := range t.all() {
		if d.InstallScript && !slices.Contains(names, d.Name) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Validate refuses a tree that no resolution gives. A tree from a lock or a registry is untrusted
// text, which goes into the files that npm and uv read.
func (t *Tree) Validate() error {
	if len(t.Dependencies) > maxDependencies {
		return fmt.Errorf("it has more dependencies than the limit of %d", maxDependencies)
	}
	p := pattern()
	if t.Ecosystem == PyPI && (t.Python == "" || p.python.FindString(t.Python) != t.Python) {
		return errors.New("it names no version of Python")
	}
	for _, d := range t.all() {
		spec, valid := parseIn(t.Ecosystem, d.Name)
		valid = valid && spec == Spec{Ecosystem: t.Ecosystem, Name: d.Name}
		switch t.Ecosystem {
		case NPM:
			valid = valid && p.npmVersion.MatchString(d.Version) && !isArchive(d.Version) && p.npmPath.MatchString(d.path()) && p.npmDigest.MatchString(d.Digest)
		case PyPI:
			valid = valid && p.pypiVersion.MatchString(d.Version) && p.marker.MatchString(d.Marker) && !strings.Contains(d.Marker, "--") &&
				d.Digest == digestOfFiles(d.files()) && !slices.ContainsFunc(d.files(), func(file string) bool { return !p.sha256.MatchString(file) })
		case OCI:
			valid = valid && p.sha256.MatchString(d.Digest) && (d.Version == d.Digest || p.word.MatchString(d.Version))
		default:
			return fmt.Errorf("there is no ecosystem %.20q", t.Ecosystem)
		}
		if !valid {
			return fmt.Errorf("the name, version or digest of %+.80q is missing or malformed", d.Name)
		}
	}
	return nil
}

func digestOfFiles(files []string) string {
	if len(files) == 1 {
		return files[0]
	}
	return canon.Digest([]byte(strings.Join(files, "\n")))
}

// Difference is how a tree differs from an earlier one.
type Difference struct {
	// Release says that it is another package or version, and Bytes that the same version has other bytes.
	Release, Bytes bool
	// Incomparable says that the two registries give the same version digests of different kinds.
	Incomparable bool
	// Dependencies describes each that came, went or changed.
	Dependencies []string
	// InstallScripts names the packages that have one now, and had none.
	InstallScripts []string
}

// Since compares a tree with an earlier one.
func (t *Tree) Since(before *Tree) Difference {
	var diff Difference
	switch {
	case t.Ecosystem != before.Ecosystem || t.Name != before.Name || t.Version != before.Version:
		diff.Release = true
	case digestKind(t.Digest) != digestKind(before.Digest):
		diff.Incomparable = true
	default:
		diff.Bytes = hasNewBytes(t.all()[0], before.all()[0])
	}
	had := before.InstallScripts()
	diff.InstallScripts = slices.DeleteFunc(t.InstallScripts(), func(name string) bool { return slices.Contains(had, name) })

	was, is := byName(before.Dependencies), byName(t.Dependencies)
	for name, now := range is {
		switch then := was[name]; {
		case then == nil:
			diff.Dependencies = append(diff.Dependencies, name+" "+versions(now)+" is new")
		case versions(then) != versions(now):
			diff.Dependencies = append(diff.Dependencies, name+" "+versions(then)+" → "+versions(now))
		case slices.ContainsFunc(now, func(d Dependency) bool {
			return slices.ContainsFunc(then, func(old Dependency) bool { return old.Version == d.Version && hasNewBytes(d, old) })
		}):
			diff.Dependencies = append(diff.Dependencies, name+" "+versions(now)+" has other bytes")
		}
	}
	for name, then := range was {
		if is[name] == nil {
			diff.Dependencies = append(diff.Dependencies, name+" "+versions(then)+" is gone")
		}
	}
	slices.Sort(diff.Dependencies)
	return diff
}

// Compared returns the trees to compare for a command. With several --package options any of them
// may be the server, so one that has changed stands for the whole.
func (c Command) Compared(before, now *Tree) (was, is *Tree) {
	if c.Spec.Ecosystem != NPM || before.Package != now.Package {
		return before, now
	}
	for _, spec := range c.With {
		if was, is := before.only(spec.Name), now.only(spec.Name); was != nil && is != nil && was.Package != is.Package {
			return was, is
		}
	}
	return before, now
}

// only returns the dependency at the top of an npm tree that has the name, or nil.
func (t *Tree) only(name string) *Tree {
	for _, d := range t.Dependencies {
		if d.path() == name {
			return &Tree{Package: Package{Ecosystem: t.Ecosystem, Name: d.Name, Version: d.Version, Digest: d.Digest}, InstallScript: d.InstallScript}
		}
	}
	return nil
}

// hasNewBytes is false for a Python release that has only lost files, as on a mirror of some platforms.
func hasNewBytes(now, before Dependency) bool {
	return digestKind(now.Digest) == digestKind(before.Digest) &&
		slices.ContainsFunc(now.files(), func(file string) bool { return !slices.Contains(before.files(), file) })
}

func digestKind(digest string) string { return digest[:max(0, strings.IndexAny(digest, ":-"))] }

func byName(dependencies []Dependency) map[string][]Dependency {
	named := map[string][]Dependency{}
	for _, d := range dependencies {
		named[d.Name] = append(named[d.Name], d)
	}
	return named
}

func versions(releases []Dependency) string {
	all := make([]string, len(releases))
	for i, d := range releases {
		all[i] = d.Version
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}
