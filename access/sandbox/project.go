package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const maxTrackedFiles = 200_000

// IsScript reports whether a word names source code. No other untracked file is shown for being
// named: an interpreter that is handed a key or an .env file quotes it in its error.
func IsScript(word string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".py", ".rb", ".php", ".pl", ".sh", ".jar", ".dll", ".go"}, path.Ext(word))
}

// AddProject shows the job, at Project, what a project's own script needs: the files that git tracks,
// the script that the command names, and the build and dependency folders. It lays them out in stage,
// an empty folder that the caller removes. The job's Command and Dir must be set.
func (j *Job) AddProject(ctx context.Context, project, stage string) error {
	given := project
	project, err := filepath.EvalSymlinks(project)
	if err != nil {
		return err
	}
	// What lies in a home folder is the user's, even if it is kept in git.
	home, _ := os.UserHomeDir()
	var files, built []string
	if !within(home, given) && !within(home, project) {
		built = []string{"node_modules", ".venv", "venv", "vendor", "dist", "build", "out", "target"}
		if files, err = trackedFiles(ctx, project); err != nil {
			return err
		}
	}
	if script := j.namedScript(project); script != "" {
		files = append(files, script)
		j.AddInterpreter(filepath.Join(project, script))
	}
	root, err := os.OpenRoot(stage)
	if err != nil {
		return err
	}
	defer root.Close()

	// Only folders that are really in the project are read: a link could lead anywhere.
	plain := map[string]bool{".": true}
	var isPlain func(dir string) bool
	isPlain = func(dir string) bool {
		if _, known := plain[dir]; !known {
			info, err := os.Lstat(filepath.Join(project, dir))
			plain[dir] = err == nil && info.IsDir() && isPlain(path.Dir(dir)) && root.MkdirAll(dir, 0o755) == nil
		}
		return plain[dir]
	}
	for _, name := range files {
		if !filepath.IsLocal(name) || !isPlain(path.Dir(name)) {
			continue
		}
		if err := stageFile(filepath.Join(project, name), filepath.Join(stage, name)); err != nil {
			return fmt.Errorf("preparing the project's files: %w", err)
		}
	}
	j.Mounts = append(j.Mounts, Mount{stage, Project})
	for _, parent := range slices.Sorted(maps.Keys(plain)) {
		for _, name := range built {
			if dir := path.Join(parent, name); plain[parent] && isPlain(dir) {
				from := filepath.Join(project, dir)
				j.Mounts = append(j.Mounts, Mount{from, path.Join(Project, dir)})
				j.AddLinked(filepath.Join(from, "bin", "python"), project)
			}
		}
	}
	for _, dir := range j.folders() {
		if inside, found := strings.CutPrefix(dir, Project+"/"); found {
			_ = makeFolder(root, inside) // it may be a file or a link already
		}
	}
	// A virtual environment has the project's own path in its scripts.
	j.Mounts = slices.DeleteFunc(j.Mounts, func(m Mount) bool { return !within(m.To, base) && (within(m.To, project) || within(m.To, given)) })
	j.links = append([]Mount{{Project, project}, {Project, given}}, j.links...)
	return nil
}

// namedScript returns the first word of the command that is a program or a script in the project.
func (j *Job) namedScript(project string) string {
	for i, word := range j.Command {
		if i == 0 && !strings.Contains(word, "/") {
			continue
		}
		if !path.IsAbs(word) {
			word = path.Join(j.dir(), word)
		}
		name, inside := strings.CutPrefix(path.Clean(word), Project+"/")
		if _, err := os.Lstat(filepath.Join(project, name)); inside && err == nil && (IsScript(name) || i == 0 && isExecutable(filepath.Join(project, name))) {
			return name
		}
	}
	return ""
}

// trackedFiles gives none outside a checkout.
func trackedFiles(ctx context.Context, project string) ([]string, error) {
	// The monitor is a program that the checkout's settings could name.
	cmd := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules")
	cmd.Dir = project
	listing, err := cmd.Output()
	if err != nil {
		return nil, ctx.Err()
	}
	files := strings.FieldsFunc(string(listing), func(r rune) bool { return r == 0 })
	if len(files) > maxTrackedFiles {
		return nil, fmt.Errorf("git tracks more files here than the sandbox's limit of %d", maxTrackedFiles)
	}
	return files, nil
}

// stageFile keeps a link as a link, which then leads only to what the sandbox shows.
func stageFile(from, to string) error {
	info, err := os.Lstat(from)
	if _, staged := os.Lstat(to); errors.Is(err, fs.ErrNotExist) || staged == nil {
		return nil
	}
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case !info.Mode().IsRegular() || os.Link(from, to) == nil:
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

// makeFolder is MkdirAll that follows no link.
func makeFolder(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	if err := makeFolder(root, path.Dir(dir)); err != nil {
		return err
	}
	if info, err := root.Lstat(dir); err == nil && info.IsDir() {
		return nil
	}
	return root.Mkdir(dir, 0o755)
}
