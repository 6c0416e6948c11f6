package config

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// WithSubfolders has entries inherit from the subfolders that a search of the checkout finds.
func (p Places) WithSubfolders(ctx context.Context, search Search) Places {
	p.subfolderFiles = sync.OnceValue(func() []string {
		paths, _ := p.list(ctx) // ProjectFiles reports it.
		return slices.DeleteFunc(p.withoutOtherProjects(paths, search.Marker), func(path string) bool {
			return !isSubfolderFile(path) || search.Ignores(p.Name(path))
		})
	})
	return p
}

// WithKnownSubfolders is WithSubfolders with no search: it takes the files of these names that an
// earlier one found, and those that count for a client that started in dir.
func (p Places) WithKnownSubfolders(names []string, dir string) Places {
	p.subfolderFiles = sync.OnceValue(func() (paths []string) {
		for _, name := range names {
			if path, shared := p.Shared(name); shared && isSubfolderFile(path) {
				paths = append(paths, path)
			}
		}
		inside, _ := within(p.Project, dir)
		for at := dir; inside && at != p.Project; at = filepath.Dir(at) {
			paths = append(paths, slices.DeleteFunc(envFilesIn(at), func(path string) bool { return slices.Contains(paths, path) || p.GitIgnores(path) })...)
		}
		slices.Sort(paths)
		return slices.Compact(paths)
	})
	return p
}

// envFilesIn returns a folder's files whose variables reach the entries of the folders above it.
func envFilesIn(dir string) (paths []string) {
	for _, r := range clients() {
		for _, name := range r.envFiles.names {
			if !r.envFiles.dotenv {
				paths = append(paths, matches(dir, name)...)
			}
		}
	}
	return paths
}

func isSubfolderFile(path string) bool {
	return slices.ContainsFunc(clients(), func(r rules) bool { return r.envFiles.reachesUp(path) })
}

func (f envFiles) reachesUp(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	return !f.dotenv && slices.ContainsFunc(f.names, func(name string) bool { return strings.HasSuffix(path, "/"+name) })
}

func (p Places) envFilesBelow(file File, files envFiles, above []string) (paths []string) {
	if files.dotenv || p.subfolderFiles == nil {
		return nil
	}
	for _, path := range p.subfolderFiles() {
		if inside, _ := within(file.Dir, path); inside && files.reachesUp(path) && !slices.Contains(above, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
