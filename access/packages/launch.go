package packages

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A launcher does more than fetch a package. Each thing that it does for the server is either done
// by Launch too, or makes RunsItself true. Its other options only say how it fetches and reports.

// RunsItself reports whether a tree cannot be run as the words would run it, but by their own command:
// an image, a package with an install script, and one that needs Bun or the variables of cmd.exe.
func RunsItself(words []string, tree *Tree) bool {
	command, _ := Recognise(words)
	words, _ = cutEnv(words)
	return tree.Ecosystem == OCI || len(tree.InstallScripts()) > 0 || slices.Contains(command.launcherWords(words), "--bun") ||
		programName(words[0]) == "cmd" && strings.ContainsAny(strings.Join(words, " "), "%^")
}

// AtRelease returns the words, changed to run only the tree's release.
func AtRelease(words []string, tree *Tree) ([]string, error) {
	command, err := recogniseAs(words, tree)
	if err != nil {
		return nil, err
	}
	_, pinned := command.Pin(tree.Package)
	words = command.Pinned(words, tree.Package)
	if again, _ := Recognise(words); again.word != pinned {
		return nil, errors.New("its command cannot be held to the locked version")
	}
	return words, nil
}

func recogniseAs(words []string, tree *Tree) (Command, error) {
	command, ok := Recognise(words)
	switch {
	case !ok || command.Spec.Ecosystem != tree.Ecosystem || command.Spec.Name != tree.Name:
		return command, errors.New("its command does not run the locked package")
	case command.Err != nil:
		return command, command.Err
	}
	return command, nil
}

// launcherWords returns the words before the server's own arguments, less any shell.
func (c Command) launcherWords(words []string) []string {
	words, _ = Unwrap(words)
	return words[:len(words)-len(c.Args)]
}

// Launch returns the command that runs a tree outside the sandbox, as the words would run its package
// with env as their environment. It is not for one that RunsItself. Call release once it has ended.
func (s *Store) Launch(ctx context.Context, words []string, tree *Tree, env []string) (cmd *exec.Cmd, release func(), err error) {
	command, err := recogniseAs(words, tree)
	if err != nil {
		return nil, nil, err
	}
	r, err := s.Locked(ctx, command, tree)
	if err != nil {
		return nil, nil, err
	}
	env = slices.Concat(env, command.Assigned)
	direct, err := r.Unconfined(ctx, env)
	if err != nil {
		r.Close()
		return nil, nil, err
	}
	// A shell must expand the user's words, and none of ours.
	words, outer := cutEnv(words)
	inShell := len(words) == 3 && isShell(words[0])
	ours := func(path string) string {
		if inShell {
			return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
		}
		return path
	}
	programs := filepath.Join(r.installed.files(), r.programs())
	line := slices.Concat(command.envFileLoader(words, env, ours(r.installed.files())), []string{ours(direct.Args[0])}, command.Args)
	if inShell {
		if inner := command.Assigned[len(outer):]; len(inner) > 0 {
			line = slices.Concat([]string{"env"}, inner, line)
		}
		// A login shell's profile may replace the PATH.
		line = []string{words[0], words[1], fmt.Sprintf(`export PATH=%s:"$PATH"; exec %s`, ours(programs), strings.Join(line, " "))}
	}
	cmd = exec.Command(line[0], line[1:]...)
	cmd.Env = direct.Env
	return cmd, r.Close, nil
}

// envFileLoader returns the words that have uv read the command's .env files, by its own rules, and then
// run what follows in the virtual environment. It is nil if there are none.
func (c Command) envFileLoader(words, env []string, venv string) []string {
	if c.Runner != "uv" && c.Runner != "uvx" {
		return nil
	}
	own := c.launcherWords(words)
	var options []string
	for i, word := range own[1:] {
		if own[i] == "--env-file" || word == "--env-file" || word == "--no-env-file" || strings.HasPrefix(word, "--env-file=") {
			options = append(options, word)
		}
	}
	if options == nil && valueOf(env, "UV_ENV_FILE") == "" {
		return nil
	}
	// uv is installed beside uvx.
	folder, _ := filepath.Split(own[0])
	return slices.Concat([]string{folder + "uv", "run", "--no-project", "--no-config", "--offline", "--python", venv}, options, []string{"--"})
}
