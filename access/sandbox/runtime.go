package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxLinks    = 16
	shimTimeout = 20 * time.Second
)

// runtimes holds what each program on the PATH turned out to be.
var runtimes sync.Map

// AddRuntime shows the job a program on the user's PATH, and returns its path.
func (j *Job) AddRuntime(name string) (string, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%.80q is not installed, or not on the PATH", name)
	}
	find, _ := runtimes.LoadOrStore(found, sync.OnceValue(func() string { return behindShim(name, found) }))
	program := find.(func() string)()
	if dir := filepath.Dir(program); !slices.Contains(j.Path, dir) {
		j.Path = append(j.Path, dir)
	}
	j.AddProgram(program)
	return program, nil
}

// behindShim asks Node and Python where they are, since version managers put a shim on the PATH that
// needs the user's home. It runs outside the sandbox, away from any project.
func behindShim(name, found string) string {
	var question []string
	switch {
	case name == "node":
		question = []string{"-p", "process.execPath"}
	case strings.Trim(name, "0123456789.") == "python":
		// Without -S, an activated environment would run the .pth files of a project's dependencies.
		question = []string{"-I", "-S", "-c", "import sys; print(sys.executable)"}
	default:
		return found
	}
	ctx, cancel := context.WithTimeout(context.Background(), shimTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, found, question...)
	cmd.Dir = string(filepath.Separator)
	if answer, err := cmd.Output(); err == nil && filepath.IsAbs(string(answer)) {
		return strings.TrimSpace(string(answer))
	}
	return found
}

// AddProgram shows the job a program of this machine at its own path, with the libraries that are
// installed beside it and, for a script, its interpreter.
func (j *Job) AddProgram(program string) {
	target, err := filepath.EvalSymlinks(program)
	if err != nil || !isExecutable(target) {
		return
	}
	known := slices.Contains(j.Mounts, Mount{target, target})
	j.Mounts = append(j.Mounts, Mount{target, target})
	j.addLibraries(target)
	for range maxLinks {
		if program == target {
			break
		}
		j.links = append(j.links, Mount{target, program})
		j.addLibraries(program)
		if program = linkTarget(program); program == "" {
			break
		}
	}
	if !known {
		j.AddInterpreter(target)
	}
}

// AddLinked shows the job the program that a link leads to, but not the link, which lies in a mount.
func (j *Job) AddLinked(link, mounted string) {
	for range maxLinks {
		if link = linkTarget(link); link == "" {
			return
		} else if !within(link, mounted) {
			j.AddProgram(link)
			return
		}
	}
}

// AddInterpreter shows the job the program that a script's first line names, if it has one.
func (j *Job) AddInterpreter(script string) {
	switch words := shebang(script); {
	case len(words) == 0:
	case filepath.Base(words[0]) != "env":
		j.AddProgram(words[0])
	default:
		if at := slices.IndexFunc(words[1:], func(word string) bool { return !strings.ContainsAny(word, "=/") && word[0] != '-' }); at >= 0 {
			_, _ = j.AddRuntime(words[1+at]) // if it is missing, the server's standard error says so
		}
	}
}

// addLibraries takes from an installation only what a program needs to run: the folder above its
// bin may be the user's home, or hold their settings.
func (j *Job) addLibraries(program string) {
	bin := filepath.Dir(program)
	prefix := filepath.Dir(bin)
	if home, _ := os.UserHomeDir(); filepath.Base(bin) != "bin" || within(home, prefix) {
		return
	}
	for _, name := range []string{"lib", "lib64", "libexec", "pyvenv.cfg", "Python", "Resources"} {
		if from, err := filepath.EvalSymlinks(filepath.Join(prefix, name)); err == nil && sameInstallation(from, prefix) {
			j.Mounts = append(j.Mounts, Mount{from, filepath.Join(prefix, name)})
		}
	}
}

// sameInstallation is false for a "lib" that is a link to somewhere else, as one in a checkout could be.
func sameInstallation(library, prefix string) bool {
	prefix, err := filepath.EvalSymlinks(prefix)
	return err == nil && library != prefix && within(library, prefix)
}

func linkTarget(link string) string {
	target, err := os.Readlink(link)
	if err != nil || filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(link), target)
}

func isExecutable(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func shebang(script string) []string {
	if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 512))
	line, _, _ := strings.Cut(string(start), "\n")
	if line, found := strings.CutPrefix(line, "#!"); found {
		return strings.Fields(line)
	}
	return nil
}
