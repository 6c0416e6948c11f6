package config

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// envFiles are the files of a folder from which a client takes variables into its own environment.
// These reach every server: a command inherits them, and they can name a proxy.
type envFiles struct {
	// names has the strongest first.
	names []string
	// dotenv is set for NAME=value files, of which only the nearest counts, and which fill the
	// entries' references too. The others are JSON with an "env".
	dotenv bool
}

// Inherited is what one of the project's files adds to the environment of an entry's client.
type Inherited struct {
	// File is a File.Name, and Meaning a form of its variables that layout does not change.
	File, Meaning string
	variables     []string
}

// InheritedEnv returns the variables of e.Inherited as NAME=value, weakest first.
func (e Entry) InheritedEnv() (env []string) {
	for _, from := range slices.Backward(e.Inherited) {
		env = append(env, from.variables...)
	}
	return env
}

// inherit gives a project's entries the files of their folder and of those above it. A file that git
// ignores is the user's own, like the variables of their shell.
func (p Places) inherit(file File, entries []Entry) error {
	files := file.Client.rules().envFiles
	if file.Dir == "" || len(entries) == 0 || files.names == nil {
		return nil
	}
	dir := file.Dir
	if above, _ := within(dir, p.Project); above {
		dir = p.Project
	}
	var found []Inherited
	var hidden bool
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range files.names {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); err != nil || hidden || p.gitIgnores(path) {
				continue
			}
			from, err := files.read(path)
			if err != nil {
				return problem(File{Name: p.Name(path)}, err)
			}
			if from.File = p.Name(path); from.Meaning != "" {
				found = append(found, from)
			}
			hidden = files.dotenv // also by one that is empty
		}
		if dir == p.root() || dir == filepath.Dir(dir) {
			break
		}
	}
	for i := range entries {
		if entries[i].Inherited = found; files.dotenv {
			entries[i].provide(entries[i].InheritedEnv())
		}
	}
	return nil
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

func (p Places) gitIgnores(path string) bool {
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
