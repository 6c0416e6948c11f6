package config

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// envFiles are the files of a folder from which a client takes variables into its own environment.
// These reach every server: a command inherits them, and they can name a proxy.
type envFiles struct {
	// names has the strongest first.
	names []string
	// dotenv is set for NAME=value files, of which only the nearest counts, and which fill the
	// entries' references too. The others are JSON with an "env", and their client reads the configs
	// of the folders above the one that it starts in.
	dotenv bool
}

// Inherited is what one of the project's files adds to the environment of an entry's client.
type Inherited struct {
	// File is a File.Name, and Meaning a form of its variables that layout does not change.
	File, Meaning string
	variables     []string
	// below is set for a file that counts only when the client starts in its subfolder.
	below bool
}

// InheritedEnv returns the variables that the entry has wherever its client starts, as NAME=value, weakest first.
func (e Entry) InheritedEnv() (env []string) {
	for _, from := range slices.Backward(e.Inherited) {
		if !from.below {
			env = append(env, from.variables...)
		}
	}
	return env
}

// InheritedEnvs returns InheritedEnv, and what it becomes with each subfolder's file.
func (e Entry) InheritedEnvs() [][]string {
	envs := [][]string{e.InheritedEnv()}
	for _, from := range e.Inherited {
		if from.below {
			envs = append(envs, slices.Concat(envs[0], from.variables))
		}
	}
	return envs
}

// inherit gives a project's entries the files of their folder, of those above it and of its subfolders.
// A file that git ignores is the user's own, like the variables of their shell.
func (p Places) inherit(file File, entries []Entry) error {
	files := file.Client.rules().envFiles
	if file.Dir == "" || len(entries) == 0 || files.names == nil {
		return nil
	}
	var found []Inherited
	above := p.envFilesAbove(file, files)
	for _, path := range slices.Concat(above, p.envFilesBelow(file, files, above)) {
		from, err := files.read(path)
		if err != nil {
			return problem(File{Name: p.Name(path)}, err)
		}
		if from.File, from.below = p.Name(path), !slices.Contains(above, path); from.Meaning != "" {
			found = append(found, from)
		}
	}
	for i := range entries {
		if entries[i].Inherited = found; files.dotenv {
			entries[i].provide(entries[i].InheritedEnv())
		}
	}
	return nil
}

// addOwnEnvFiles adds the files that each entry names, if the project has them. Only a Resolver gives their variables.
func (p Places) addOwnEnvFiles(entries []Entry) error {
	for i, e := range entries {
		for _, path := range NewResolver(p, e.File, false).ownEnvFiles(e) {
			if _, shared := p.Shared(p.Name(path)); !shared {
				continue
			}
			from, err := envFiles{dotenv: true}.read(path)
			if from.Meaning == "" && err == nil || p.GitIgnores(path) {
				continue
			} else if err != nil {
				return problem(File{Name: p.Name(path)}, err)
			}
			entries[i].Inherited = append(slices.Clip(entries[i].Inherited), Inherited{File: p.Name(path), Meaning: from.Meaning})
		}
	}
	return nil
}

// ownEnvFiles returns the paths of an entry's envFile, and of each --env-file in its command, whatever the program.
func (r *Resolver) ownEnvFiles(e Entry) (paths []string) {
	if path, err := r.Dir(e.EnvFile); !e.EnvFile.Empty() && err == nil {
		paths = append(paths, path)
	}
	here := func(string) string { return "." }
	var words []string
	for _, template := range e.Command {
		word := r.Fill(template, here)
		if strings.HasPrefix(word, "-") || !strings.Contains(word, envFileOption) {
			words = append(words, word)
			continue
		}
		for _, field := range shellWord().FindAllString(template.String(), -1) {
			words = append(words, r.Fill(e.File.Client.dialect().parse(strings.NewReplacer(`"`, "", "'", "").Replace(field)), here))
		}
	}
	from := func(dir, name string) string {
		if filepath.IsAbs(name) || strings.HasPrefix(name, "~/") {
			return r.path(name)
		}
		return filepath.Join(dir, name)
	}
	start := r.path(r.Fill(e.Dir, here))
	var names []string
	moved := start
	for i, word := range words {
		option, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		switch option {
		case "cd", "--directory", "--cwd":
			moved = from(start, value)
		case envFileOption, envFileOption + "-if-exists":
			if !joined && notEnvFile().MatchString(value) {
				value = ".env" // Deno's option needs no value.
			}
			names = append(names, value)
		}
	}
	// Whether the folder is changed before the file is read is the program's business, so both count.
	for _, name := range names {
		paths = append(paths, from(start, name), from(moved, name))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

const envFileOption = "--env-file"

var (
	shellWord  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"';&|])+`) })
	notEnvFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(-|npm:|jsr:|https?:|$)|\.[cm]?[jt]sx?$`) })
)

func (p Places) envFilesAbove(file File, files envFiles) (paths []string) {
	dir := file.Dir
	if above, _ := within(dir, p.Project); above {
		dir = p.Project
	}
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range files.names {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); err != nil || p.GitIgnores(path) {
				continue
			}
			if paths = append(paths, path); files.dotenv {
				return paths // It hides the others, even if it is empty.
			}
		}
		if dir == p.root() || dir == filepath.Dir(dir) {
			return paths
		}
	}
}

func (f envFiles) read(path string) (from Inherited, err error) {
	// A .env may be a Python environment, or a password manager's pipe.
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return from, nil
	}
	text, err := readRegular(path, MaxSize)
	if err != nil || len(strings.TrimSpace(string(text))) == 0 {
		return from, err
	}
	if f.dotenv {
		// All of the text counts, since parsers differ on what is a comment.
		lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' })
		return Inherited{Meaning: strings.Join(lines, "\n"), variables: parseDotenv(string(text))}, nil
	}
	root, err := parseJSON(text)
	var meaning []byte
	for _, variable := range root.get("env").byName() {
		meaning = variable.appendField(meaning)
		from.variables = append(from.variables, variable.name+"="+variable.text)
	}
	from.Meaning = string(meaning)
	return from, err
}

// GitIgnores reports whether a file, which need not exist, would be left out of a commit.
func (p Places) GitIgnores(path string) bool {
	return p.Root != "" && p.git(context.Background(), "check-ignore", "-q", "--", path).Run() == nil
}

// provide marks the entry's references to these variables.
func (e Entry) provide(env []string) {
	templates := slices.Concat([]Template{e.URL, e.Dir}, e.Command)
	for _, setting := range slices.Concat(e.Headers, e.Env) {
		templates = append(templates, setting.Value)
	}
	values := map[string]string{}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	for _, t := range templates {
		for i, p := range t {
			if p.kind == environment {
				t[i].provided = values[p.name]
			}
		}
	}
}

// Provided reports whether a file of the project gives a value to one of its references.
func (t Template) Provided() bool {
	return slices.ContainsFunc(t, func(p part) bool { return p.provided != "" })
}

func parseDotenv(text string) (env []string) {
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if !ok || strings.HasPrefix(name, "#") {
			continue
		}
		value = strings.TrimSpace(value)
		if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		env = append(env, strings.TrimSpace(name)+"="+value)
	}
	return env
}
