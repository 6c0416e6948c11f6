package config

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const maxListed = 1_000_000

// Search is what a search of the checkout leaves out.
type Search struct {
	// Ignores reports whether the file of that File.Name is excused. The clients' own paths in the
	// project and the folders above it never are.
	Ignores func(name string) bool
	// Marker is a file that makes a folder beside the project, and not within it, another project.
	Marker string
}

// KnownFiles returns the configs that a client reads when it works in the project: those of its
// folder and of each above it in the checkout, whether git ignores them or not. Weaker files come first.
func (p Places) KnownFiles() []File {
	var files []File
	for dir := p.Project; ; dir = filepath.Dir(dir) {
		var own []File
		for _, path := range pathsIn(dir) {
			own = append(own, p.File(path))
		}
		if files = append(own, files...); dir == p.root() || dir == filepath.Dir(dir) {
			return p.WithServerFiles(files)
		}
	}
}

// ProjectFiles returns the KnownFiles and then the clients' files in the rest of the checkout, and a
// problem for each other file there that declares servers.
func (p Places) ProjectFiles(ctx context.Context, search Search) (files []File, problems []Problem) {
	files = p.KnownFiles()
	paths, err := p.list(ctx)
	if err != nil {
		problems = append(problems, Problem{File: p.Name(p.root()), Message: err.Error()})
	}
	paths = p.withoutOtherProjects(paths, search.Marker)

	ranks := map[string]int{}
	for _, file := range files {
		ranks[file.Path] = 0
	}
	var found []File
	var others []string
	for _, path := range paths {
		file, rank, ok := p.projectFile(path)
		if _, seen := ranks[path]; seen {
			continue
		} else if !ok {
			others = append(others, path)
		} else if ranks[path] = rank; !search.Ignores(file.Name) {
			found = append(found, file)
		}
	}
	slices.SortStableFunc(found, func(a, b File) int { return cmp.Or(cmp.Compare(a.Dir, b.Dir), ranks[a.Path]-ranks[b.Path]) })
	files = append(files, p.WithServerFiles(found)...)
	for _, path := range others {
		if ctx.Err() != nil {
			break
		}
		problem := p.declares(path)
		if problem != nil && !slices.ContainsFunc(files, func(f File) bool { return f.Path == path }) && !search.Ignores(problem.File) {
			problems = append(problems, *problem)
		}
	}
	return files, problems
}

func (p Places) withoutOtherProjects(paths []string, marker string) []string {
	var others []string
	for _, path := range paths {
		if dir := filepath.Dir(path); filepath.Base(path) == marker {
			above, _ := within(dir, p.Project)
			if below, _ := within(p.Project, dir); !above && !below {
				others = append(others, dir+string(filepath.Separator))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return slices.ContainsFunc(others, func(dir string) bool { return strings.HasPrefix(path, dir) })
	})
}

// list returns the files of the checkout that git does not ignore. Where git cannot say, it
// returns all but installed dependencies. Other checkouts and the user's home are left out.
func (p Places) list(ctx context.Context) ([]string, error) {
	if p.root() == p.Home {
		return nil, nil
	}
	names, listed := p.askGit(ctx)
	var err error
	if !listed {
		names, err = p.walk(ctx)
	}
	if len(names) > maxListed {
		return nil, fmt.Errorf("it has more than %d files to search; give the configs by path", maxListed)
	}
	slices.Sort(names)
	var paths []string
	for _, name := range slices.Compact(names) {
		path := filepath.Join(p.root(), name)
		hidden := strings.LastIndex("/"+name, "/.")
		if hidden < 0 && filepath.Ext(name) == "" || strings.HasPrefix(p.Name(path), "~/") {
			continue
		}
		switch info, err := os.Stat(path); {
		case os.IsNotExist(err):
		case err != nil || !info.IsDir():
			paths = append(paths, path)
		case hidden >= 0:
			// A link stands for a client's folder.
			dir := filepath.Join(p.root(), name[:hidden])
			paths = append(paths, slices.DeleteFunc(append(pathsIn(dir), envFilesIn(dir)...), func(found string) bool {
				inside, _ := within(path, found)
				return !inside
			})...)
		}
	}
	return paths, err
}

func (p Places) askGit(ctx context.Context) (names []string, listed bool) {
	if p.Root == "" {
		return nil, false
	}
	out, err := p.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err == nil
}

func (p Places) git(ctx context.Context, args ...string) *exec.Cmd {
	// A checkout's own settings can name a program to watch its files.
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Env = p.Root, append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(p.Root))
	return cmd
}

func (p Places) walk(ctx context.Context) (names []string, err error) {
	// A folder that this user cannot read holds nothing that a client of theirs would.
	err = fs.WalkDir(os.DirFS(p.root()), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch path := filepath.Join(p.root(), name); {
		case name == ".":
		case len(names) > maxListed:
			return fs.SkipAll
		case !entry.IsDir():
			names = append(names, name)
		case slices.Contains([]string{".git", "node_modules", ".venv"}, entry.Name()), path == p.Home, len(matches(path, ".git")) > 0:
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return names, err
}
