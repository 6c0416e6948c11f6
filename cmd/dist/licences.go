package main

import (
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed licences.md
var licencesPreface string

// module is code that is linked in, and the folders of its linked packages.
type module struct {
	version, dir string
	packageDirs  []string
}

// licences returns the licence texts of all that the platform's binary links, with an index.
func (p platform) licences() ([]file, error) {
	modules, err := p.linkedModules()
	if err != nil {
		return nil, err
	}
	var files []file
	index := []byte(licencesPreface)
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		texts, err := modules[name].licenceFiles()
		if err != nil {
			return nil, err
		}
		if len(texts) == 0 {
			return nil, fmt.Errorf("%s is linked in, and %s has no licence file", name, modules[name].dir)
		}
		for _, text := range texts {
			licence, err := readFile(path.Join("licenses", name, text), filepath.Join(modules[name].dir, text))
			if err != nil {
				return nil, err
			}
			files = append(files, licence)
		}
		index = fmt.Appendf(index, "| `%s` | %s | %s |\n", name, modules[name].version, strings.Join(texts, ", "))
	}
	return append(files, file{"licenses/README.md", 0o644, index}), nil
}

// linkedModules returns the modules by their paths, and Go's own library as "go".
func (p platform) linkedModules() (map[string]module, error) {
	toolchain, err := output(p.goCommand("env", "GOVERSION", "GOROOT"))
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(strings.TrimSpace(toolchain), "\n")
	modules := map[string]module{"go": {version, root, []string{root}}}

	const format = "{{if and .Module (not .Module.Main)}}{{.Module.Path}}\t{{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	packages, err := output(p.goCommand("list", "-deps", "-f", format, "./cmd/lookout"))
	for line := range strings.Lines(packages) {
		if f := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(f) == 4 {
			modules[f[0]] = module{f[1], f[2], append(modules[f[0]].packageDirs, f[3])}
		}
	}
	return modules, err
}

var licenceName = regexp.MustCompile(`(?i)(^|[-_.])(licen[cs]es?|unlicense|copying|copyright|notices?|patents|authors)([-_.]|$)`)

// licenceFiles looks in each linked package's folder and in those above it, since a part of a
// module can have terms of its own. The names are relative to the module, with slashes.
func (m module) licenceFiles() ([]string, error) {
	var names []string
	seen := map[string]bool{}
	for _, packageDir := range m.packageDirs {
		dir, err := filepath.Rel(m.dir, packageDir)
		if err != nil {
			return nil, err
		}
		for ; !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			entries, err := os.ReadDir(filepath.Join(m.dir, dir))
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if name := entry.Name(); !entry.IsDir() && licenceName.MatchString(name) && filepath.Ext(name) != ".go" {
					names = append(names, filepath.ToSlash(filepath.Join(dir, name)))
				}
			}
		}
	}
	slices.Sort(names)
	return names, nil
}
