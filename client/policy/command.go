package policy

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
)

// packagePattern is a package at any version or at one, or all packages below a scope or repository.
type packagePattern struct {
	packages.Spec
	below bool
}

func parsePackage(ecosystem, rest string) (packagePattern, error) {
	const leaf = "any" // stands in for the star, so that the rest is read as a package's name is
	prefix, below := strings.CutSuffix(rest, "/*")
	if below {
		rest = prefix + "/" + leaf
	}
	spec, err := packages.Parse(ecosystem + ":" + rest)
	if err == nil && spec.Version != "" && ecosystem != packages.OCI && !spec.Exact() {
		err = errors.New("a package is allowed at any version, or at exact ones with a line for each")
	}
	if spec.Name = fullName(spec); below {
		spec.Name = strings.TrimSuffix(spec.Name, leaf)
	}
	return packagePattern{spec, below}, err
}

// fullName spells out an image's registry, which can be written in several ways or left out.
func fullName(spec packages.Spec) string {
	if repository, err := name.NewRepository(spec.Name); spec.Ecosystem == packages.OCI && err == nil {
		return repository.Name()
	}
	return spec.Name
}

func (p packagePattern) matches(spec packages.Spec) bool {
	switch full := fullName(spec); {
	case spec.Ecosystem != p.Ecosystem:
		return false
	case p.below:
		return strings.HasPrefix(full, p.Name)
	case full != p.Name:
		return false
	case strings.Contains(p.Version, "sha256:"):
		return digestOf(spec.Version) == digestOf(p.Version)
	}
	return p.Version == "" || spec.Version == p.Version
}

// digestOf drops an image's tag, which means nothing beside a digest.
func digestOf(version string) string { return version[strings.IndexByte(version, '@')+1:] }

// listsCommand compares a command line as it is written. A rule that ends in " *" allows further words.
// The rule must begin with these variables, so that no value can stand in for its command.
func (l *List) listsCommand(variables []string, line string) bool {
	if strings.ContainsAny(line, "\r\n") {
		return false
	}
	line = strings.Join(strings.Fields(line), " ")
	return slices.ContainsFunc(l.commands, func(rule string) bool {
		for _, variable := range variables {
			var found bool
			if rule, found = strings.CutPrefix(rule, variable+" "); !found {
				return false
			}
		}
		start, open := strings.CutSuffix(rule, " *")
		more, extends := strings.CutPrefix(line+" ", start+" ")
		return line == rule || open && extends && !strings.ContainsAny(more, ";&|`(<>")
	})
}

func (l *List) commandObjection(ctx context.Context, places config.Places, entry config.Entry, inherited []string) string {
	if entry.Command == nil {
		return ""
	}
	words := make([]string, len(entry.Command))
	for i, word := range entry.Command {
		words[i] = word.String()
	}
	// What is read here is only compared, and goes nowhere.
	resolver := config.NewResolver(places, entry.File, true)
	env, _ := resolver.EnvFile(entry.EnvFile) // a checkout seldom has it
	env = slices.Concat(inherited, env)
	for _, setting := range entry.Env {
		env = append(env, setting.Name+"="+setting.Value.String())
	}
	command, isPackage := packages.Recognise(words)
	loaders := loadersIn(env, isPackage && command.Spec.Ecosystem == packages.OCI)
	switch {
	case l.listsCommand(loaders, strings.Join(words, " ")):
		return ""
	case len(loaders) > 0:
		name, _, _ := strings.Cut(loaders[0], "=")
		return "its variable " + name + " can make it run other code, so the command must be on the list with " + name + "=VALUE before it"
	case len(loadersIn(command.Assigned, command.Spec.Ecosystem == packages.OCI)) > 0:
		return "it sets a variable that can make it run other code, so the whole command must be on the list"
	case !isPackage:
		return "its command, " + entry.Public().Program + ", is not on the list"
	case command.Err != nil:
		return command.Err.Error()
	}
	specs := append([]packages.Spec{command.Spec}, command.With...)
	for _, spec := range specs {
		if !slices.ContainsFunc(l.packages, func(p packagePattern) bool { return p.matches(spec) }) {
			return spec.String() + " is not on the list"
		}
	}
	switch {
	case !entry.Remote() && slices.ContainsFunc(specs, func(spec packages.Spec) bool { return spec.Name == config.Bridge }):
		return "its bridge's URL cannot be told, so the whole command must be on the list"
	case command.Program != "" && !slices.ContainsFunc(specs, func(spec packages.Spec) bool { return path.Base(spec.Name) == command.Program }):
		return "it runs another program than its package's namesake, so the whole command must be on the list"
	case !startsWithInstalledRunner(places, words, command):
		return "its " + command.Runner + " is started from the project or a variable, and may be another program"
	case slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "--node-options") }):
		return "its --node-options can make it run other code than the package's"
	}
	return redirection(ctx, places, resolver, entry, command, append(env, command.Assigned...))
}

// loadersIn returns, in order of name, the variables that decide which code a command runs. An image's own are inside it.
func loadersIn(env []string, image bool) []string {
	names := []string{"PATH", "LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "DYLD_INSERT_LIBRARIES", "DYLD_LIBRARY_PATH", "BASH_ENV", "DOCKER_HOST", "DOCKER_CONFIG"}
	if !image {
		names = append(names, "HOME", "NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONHOME", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
			"DOTNET_STARTUP_HOOKS", "RUBYOPT", "PERL5OPT")
	}
	loaders := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !slices.Contains(names, name)
	})
	slices.Sort(loaders)
	return loaders
}

// redirection says how the project makes a command that names an allowed package run something else.
func redirection(ctx context.Context, places config.Places, resolver *config.Resolver, entry config.Entry, command packages.Command, env []string) string {
	dir, err := resolver.Dir(entry.Dir)
	if err != nil {
		return "its working folder, whose files can change what is run, is not known"
	}
	if err := command.Survey(checkout(places), dir, env).Redirects(ctx, new(packages.Store), nil); err != nil {
		return err.Error()
	}
	return ""
}

func checkout(places config.Places) string { return cmp.Or(places.Root, places.Project) }

// startsWithInstalledRunner reports whether the runner, and any shell before it, is found on PATH or
// at a fixed place outside the checkout.
func startsWithInstalledRunner(places config.Places, words []string, command packages.Command) bool {
	assigned := command.Assigned
	for i, word := range words {
		fields := strings.Fields(word)
		if i == 0 && len(words) > 1 || len(assigned) > 0 && word == assigned[0] {
			fields = []string{word} // a program's path or a value may have spaces
		}
		for _, field := range fields {
			if len(assigned) > 0 && field == assigned[0] {
				assigned = assigned[1:]
				continue
			}
			field = strings.ReplaceAll(field, `\`, "/")
			fixed := path.IsAbs(field) && !strings.HasPrefix(path.Clean(field), "/proc/") || len(field) > 2 && field[1:3] == ":/"
			inside := strings.HasPrefix(path.Clean(field), filepath.ToSlash(checkout(places))+"/")
			if strings.Contains(field, "/") && (!fixed || inside) || strings.ContainsAny(field, variableMarks) {
				return false
			}
			if base := strings.ToLower(path.Base(field)); strings.TrimSuffix(base, path.Ext(base)) == command.Runner {
				return true
			}
		}
	}
	return false
}
