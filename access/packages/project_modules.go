package packages

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

type npmManifest struct {
	Name, Version                                       string
	Bin                                                 programNames
	Dependencies, DevDependencies, OptionalDependencies map[string]string
}

// findCopy also goes by what the project declares, so that a checkout counts the same before and
// after npm install.
func (s *Surroundings) findCopy(dir, folder string) {
	name, word := s.command.Spec.Name, cmp.Or(s.command.Program, s.command.word)
	nearer := len(s.copyVersions)
	found := func(version, pinned string) {
		// Of several copies, npx takes one that has the version asked for, so that one is pinned too.
		if at := path.Join(folder, modules, name); !s.Copy {
			s.Copy, s.Pins[at] = true, pinned
		} else if version != "" && version == s.command.Spec.Version && !s.hasCopy(version) {
			s.Pins[at] += " and " + version
		}
		s.copyVersions = append(s.copyVersions, version)
	}
	read := func(name string) (m npmManifest) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			_ = readJSON(filepath.Join(dir, name), &m)
		}
		return m
	}
	project := read("package.json")
	declared := cmp.Or(project.Dependencies[name], project.DevDependencies[name], project.OptionalDependencies[name])
	// npx runs a program whose name is the very word that it was given, version and all.
	_, linked := os.Lstat(filepath.Join(dir, modules, ".bin", word))
	if project.Name == name || project.Bin[word] != "" || linked == nil && s.command.Program == "" {
		found("", cmp.Or(declared, "the project's own"))
	}
	// npx knows a copy by the name in its manifest alone, whatever its folder, and even if nothing declares or links it.
	folders, _ := fs.Glob(os.DirFS(dir), modules+"*")
	scoped, _ := fs.Glob(os.DirFS(dir), modules+"@*/*")
	var buffer bytes.Buffer
	for _, folder := range append(folders, scoped...) {
		manifest := path.Join(folder, "package.json")
		if !mayName(filepath.Join(dir, manifest), name, &buffer) {
			continue
		}
		if installed := read(manifest); installed.Name == name {
			found(installed.Version, cmp.Or(declared, installed.Version))
		}
	}
	if declared != "" && len(s.copyVersions) == nearer {
		found(pattern().npmVersion.FindString(strings.TrimLeft(declared, "^~=")), declared)
	}
}

// mayName spares the hook and the guard the decoding of a thousand manifests: few have the name, an escape or UTF-16.
func mayName(manifest, name string, buffer *bytes.Buffer) bool {
	if info, err := os.Stat(manifest); err != nil || !info.Mode().IsRegular() || info.Size() > maxNoteBytes {
		return false
	}
	f, err := os.Open(manifest)
	if err != nil {
		return false
	}
	defer f.Close()
	buffer.Reset()
	_, _ = buffer.ReadFrom(f)
	return slices.ContainsFunc([]string{`"` + name + `"`, `\u`, `\/`, "\x00"}, func(sign string) bool { return bytes.Contains(buffer.Bytes(), []byte(sign)) })
}

// hasCopy reports whether a copy would be run in place of a version.
func (s *Surroundings) hasCopy(version string) bool {
	return slices.Contains(s.copyVersions, "") || slices.Contains(s.copyVersions, version)
}

// pinPrograms pins the programs that the project has committed to the runner's PATH, where one named
// node would run in the package's place. Those that were installed differ from one checkout to the next.
func (s *Surroundings) pinPrograms(dir, folder string) {
	const programs = modules + ".bin"
	if _, err := os.Stat(filepath.Join(dir, programs)); err != nil {
		return
	}
	// The glob finds a link or a submodule in the folder's place, and none of its files.
	git := exec.CommandContext(context.Background(), "git", "-c", "core.fsmonitor=false", "ls-files", "--stage", "--", ":(icase)"+programs, ":(glob,icase)node_module[s]")
	git.Dir = dir
	if committed, _ := git.Output(); len(committed) > 0 { // Outside a checkout there are none.
		s.Pins[path.Join(folder, programs)] = string(committed)
	}
}
