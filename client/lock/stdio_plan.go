package lock

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/client/config"
)

// plan is how a stdio entry is started in the sandbox. A bridge has one for its package, and is not started.
type plan struct {
	words []string
	start packages.Start
	// command and surroundings are nil unless the entry runs a package.
	command      *packages.Command
	surroundings *packages.Surroundings
}

// launch is an entry with its references filled in, and none of the user's values.
type launch struct {
	words, env []string
	dir        string
}

func fill(places config.Places, e config.Entry) launch {
	resolver := config.NewResolver(places, e.File, false)
	l := launch{dir: resolver.Fill(e.Dir, func(string) string { return "." })}
	for _, word := range e.Command {
		placeholder := sandbox.Placeholder
		if name, _, assigns := strings.Cut(word.String(), "="); assigns && path.Base(e.Command[0].String()) == "env" && !strings.ContainsAny(name, "- ") {
			placeholder = func(string) string { return sandbox.Placeholder(name) }
		}
		l.words = append(l.words, resolver.Fill(word, placeholder))
	}
	var assigned []string
	if len(l.words) > 1 || !exists(l.words[0]) {
		l.words, assigned = packages.Unwrap(l.words)
	}
	for _, setting := range e.Env {
		// The variable's own name says best what form its value has.
		value := resolver.Fill(setting.Value, func(string) string { return sandbox.Placeholder(setting.Name) })
		l.env = append(l.env, setting.Name+"="+cmp.Or(value, sandbox.Placeholder(setting.Name)))
	}
	for _, pair := range assigned {
		name, value, _ := strings.Cut(pair, "=")
		l.env = append(l.env, name+"="+cmp.Or(value, sandbox.Placeholder(name)))
	}
	return l
}

// planOf gives nil for an entry that is neither a stdio server nor a bridge from a registry.
func planOf(places config.Places, e config.Entry) *plan {
	if e.Skip != nil || len(e.Command) == 0 || e.IsLookout() {
		return nil
	}
	here, root, home := fill(places, e), cmp.Or(places.Root, places.Project), cmp.Or(e.File.Dir, places.Project)
	if here.dir = expandHome(here.dir, places.Home); !filepath.IsAbs(here.dir) {
		here.dir = filepath.Join(home, here.dir)
	}
	// A program of the project's own is no runner, whatever its name.
	program := filepath.FromSlash(here.words[0])
	isOwn := !filepath.IsAbs(program) && strings.ContainsRune(program, filepath.Separator) || root != places.Home && inside(root, program)
	command, isPackage := packages.Recognise(here.words)
	switch {
	case isPackage && !isOwn:
	case e.Remote():
		return hiddenBridgePlan(here.words)
	default:
		return scriptPlan(places, e, here)
	}

	surroundings := command.Survey(root, here.dir, append(e.InheritedEnv(), here.env...))
	if namedByVariable(places, e, command) {
		surroundings.Unknown()
	}
	if !e.Remote() && command.Spec.Ecosystem != packages.OCI && runsScript(command.Args, here.dir) {
		script := scriptPlan(places, e, here)
		command, _ = packages.Recognise(script.words)
		if surroundings.Copy { // as in "npx tsx server.ts"
			script.words = append([]string{cmp.Or(command.Program, path.Base(command.Spec.Name))}, command.Args...)
		} else {
			script.command, script.surroundings = &command, surroundings
		}
		return script
	}

	// A package is given the sandbox's folders, so that it is started alike on every machine.
	toSandbox := mover(root, places.Home)
	moved := config.Places{Project: toSandbox(home), Home: sandbox.Home, OS: places.OS}
	e.File.Dir, e.File.PluginRoot = "", toSandbox(e.File.PluginRoot)
	there := fill(moved, e)
	command, _ = packages.Recognise(there.words)
	start := packages.Start{Env: there.env, Dir: moved.Project}
	for _, word := range command.Args {
		if info, err := os.Stat(filepath.Join(here.dir, word)); filepath.IsLocal(word) && err == nil && info.IsDir() {
			start.Folders = append(start.Folders, path.Join(start.Dir, word))
		}
	}
	return &plan{words: there.words, start: start, command: &command, surroundings: surroundings}
}

// hiddenBridgePlan is for a bridge whose runner is started in a way that we cannot follow, as by wsl.
// It is nil if there is no runner: the bridge is then an installed program.
func hiddenBridgePlan(words []string) *plan {
	fields := strings.Fields(strings.Join(words, " "))
	for i := range fields {
		if command, isPackage := packages.Recognise(fields[i:min(i+maxRunnerWords, len(fields))]); isPackage {
			command = packages.Command{Err: &packages.Error{Reason: packages.Unsupported, Message: "its " + command.Runner + " is started in a way that Lookout cannot follow"}}
			return &plan{words: words, command: &command, surroundings: command.Survey("", "", nil)}
		}
	}
	return nil
}

// maxRunnerWords is enough to tell a runner, as in "npm --silent exec".
const maxRunnerWords = 8

// namedByVariable reports whether a placeholder, or a fallback that does not hold here, is part of a package's name or version.
// So is one that names a variable for env, which could be a registry's.
func namedByVariable(places config.Places, e config.Entry, command packages.Command) bool {
	resolver := config.NewResolver(places, e.File, false)
	var words []string
	for _, word := range e.Command {
		words = append(words, resolver.Fill(resolver.WithoutOverridden(word), func(string) string { return "other" }))
	}
	other, isPackage := packages.Recognise(words)
	return isPackage && (other.Spec != command.Spec || !slices.Equal(other.With, command.With)) ||
		slices.ContainsFunc(other.Assigned, func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return !slices.ContainsFunc(e.Command, func(word config.Template) bool { return strings.Contains(word.String(), name+"=") })
		})
}

// runsScript reports whether the first argument that is a file is source code, and not an option's value.
func runsScript(args []string, dir string) bool {
	at := slices.IndexFunc(args, sandbox.IsScript)
	if at < 0 || at > 0 && strings.Contains(args[at-1], "config") || strings.HasPrefix(args[at], "-") {
		return false
	}
	return filepath.IsAbs(args[at]) || exists(filepath.Join(dir, args[at]))
}

// scriptPlan starts the command with the files of the project that it belongs to. Only a user's own
// config can name another project than this one.
func scriptPlan(places config.Places, e config.Entry, l launch) *plan {
	for i, word := range l.words {
		l.words[i] = expandHome(word, places.Home)
	}
	root := cmp.Or(places.Root, places.Project)
	if _, shared := places.Shared(e.File.Name); !shared {
		named := l.words[1:]
		if sandbox.IsScript(l.words[0]) {
			named = l.words
		}
		if !e.Dir.Empty() {
			named = append(slices.Clone(named), l.dir)
		}
		if own := cmp.Or(e.File.PluginRoot, projectOf(named, places.Home)); own != "" || !slices.ContainsFunc(l.words, sandbox.IsScript) {
			root = own
		}
	}
	toSandbox := mover(root, places.Home)
	p := &plan{start: packages.Start{Project: root}}
	if dir := toSandbox(l.dir); strings.HasPrefix(dir, sandbox.Project) {
		p.start.Dir = dir
	}
	for i, word := range l.words {
		if i > 0 || inside(root, word) {
			word = toSandbox(word)
		}
		p.words = append(p.words, word)
	}
	for _, pair := range l.env {
		p.start.Env = append(p.start.Env, toSandbox(pair))
	}
	return p
}

// projectOf returns the project that holds the first script or project folder among the words.
func projectOf(words []string, home string) string {
	isProject := func(dir string) bool {
		return exists(filepath.Join(dir, "package.json")) || exists(filepath.Join(dir, "pyproject.toml")) || exists(filepath.Join(dir, ".git"))
	}
	for _, word := range words {
		switch {
		case !filepath.IsAbs(word):
		case sandbox.IsScript(word):
			for dir := filepath.Dir(word); dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
				if isProject(dir) {
					return dir
				}
			}
			return filepath.Dir(word)
		case isProject(word):
			return filepath.Clean(word)
		}
	}
	return ""
}

// mover returns what turns a path of this machine, alone or after "=", into the sandbox's.
func mover(root, home string) func(string) string {
	return func(word string) string {
		name, value, assigned := strings.Cut(word, "=")
		if name += "="; !assigned {
			name, value = "", word
		}
		for _, pair := range [][2]string{{root, sandbox.Project}, {home, sandbox.Home}} {
			if rest, err := filepath.Rel(pair[0], value); err == nil && inside(pair[0], value) {
				return name + path.Join(pair[1], filepath.ToSlash(rest))
			}
		}
		return word
	}
}

func inside(dir, name string) bool {
	rest, err := filepath.Rel(dir, name)
	return dir != "" && filepath.IsAbs(name) && err == nil && filepath.IsLocal(rest)
}

func expandHome(word, home string) string {
	if rest, found := strings.CutPrefix(word, "~/"); found && home != "" {
		return filepath.Join(home, rest)
	}
	return word
}
