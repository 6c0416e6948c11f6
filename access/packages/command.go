package packages

import (
	"path"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/redact"
)

// Command is a package and how it is started.
type Command struct {
	Spec Spec
	// With are packages that are installed beside it.
	With []Spec
	// Python is the version that the command asks for, as in "3.12".
	Python string
	// Program is the package's program or an image's entrypoint; "" means the usual one.
	Program string
	Args    []string

	// Env is what the runner sets; a container's variable without "=" is passed on from the entry.
	// Dir and Volumes are a container's.
	Env, Volumes []string
	Dir          string

	// Assigned is what env sets before the runner starts, as NAME=value. It counts as the entry's environment.
	Assigned []string
	// Runner is the program that the entry names, such as npx, without its folder.
	Runner string
	// Err, if set, says why the command cannot be pinned.
	Err *Error

	// word is the package as the command has it.
	word string
	// pulls says that the runner asks the registry even if it has an image or a tool of that name.
	pulls bool
}

// Recognise reads a launch command that runs a package.
func Recognise(words []string) (Command, bool) {
	words, assigned := Unwrap(words)
	if len(words) < 2 {
		return Command{}, false
	}
	c := Command{Runner: programName(words[0]), Assigned: assigned}
	rest := words[1:]
	// An option may come before the verb, as in "npm --silent exec".
	verb := slices.IndexFunc(rest, func(word string) bool { return !strings.HasPrefix(word, "-") })
	after := func(verbs ...string) bool {
		if verb < 0 || len(rest) < verb+len(verbs) || !slices.Equal(rest[verb:verb+len(verbs)], verbs) {
			return false
		}
		rest = slices.Concat(rest[:verb], rest[verb+len(verbs):])
		return true
	}
	switch runner := c.Runner; {
	case runner == "npx", runner == "pnpx", runner == "bunx", runner == "npm" && (after("exec") || after("x")),
		(runner == "pnpm" || runner == "yarn") && after("dlx"), runner == "bun" && after("x"):
		c.readNPM(rest)
	case runner == "uvx", runner == "uv" && after("tool", "run"), runner == "pipx" && after("run"):
		c.readPyPI(rest)
	case (runner == "docker" || runner == "podman") && (after("run") || after("container", "run")):
		c.readContainer(rest)
	default:
		return Command{}, false
	}
	return c, true
}

// Unwrap takes off a shell or an env that only starts the command, and splits a line that was written as
// one string. assigned has the NAME=value pairs that env sets.
func Unwrap(words []string) (command, assigned []string) {
	switch rest, first := cutEnv(words); {
	case len(rest) < len(words):
		command, assigned = Unwrap(rest)
		return command, slices.Concat(first, assigned)
	case len(words) == 1 && isPlainLine(words[0]) && len(strings.Fields(words[0])) > 1:
		return Unwrap(strings.Fields(words[0]))
	case len(words) > 2 && programName(words[0]) == "cmd":
		at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, "/c") })
		chained := slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, "&|") })
		if at > 0 && at < 4 && at < len(words)-1 && !chained {
			return Unwrap(words[at+1:])
		}
	case len(words) == 3 && isShell(words[0]) && (words[1] == "-c" || words[1] == "-lc"):
		if line := strings.TrimPrefix(words[2], "exec "); isPlainLine(line) {
			return Unwrap(strings.Fields(line))
		}
	}
	return words, nil
}

func isShell(word string) bool {
	return slices.Contains([]string{"sh", "bash", "zsh"}, programName(word))
}

// cutEnv takes off the system's env, unless it has an option or a variable whose name is not written out.
func cutEnv(words []string) (rest, assigned []string) {
	if len(words) < 2 || !slices.Contains([]string{"env", "/usr/bin/env", "/bin/env"}, words[0]) {
		return words, nil
	}
	if rest = words[1:]; rest[0] == "--" {
		rest = rest[1:]
	}
	for ; len(rest) > 0 && !strings.HasPrefix(rest[0], "-"); rest = rest[1:] {
		name, _, assigns := strings.Cut(rest[0], "=")
		// env splits no line, so a lone word with spaces is a program's name.
		if assigns && strings.ContainsAny(name, "${%") || len(rest) == 1 && strings.Contains(name, " ") {
			break
		}
		if !assigns {
			return rest, assigned
		}
		assigned = append(assigned, rest[0])
	}
	return words, nil
}

// isPlainLine reports whether a shell would do no more with a line than split it.
func isPlainLine(line string) bool {
	fields := strings.Fields(line)
	return len(fields) > 0 && !strings.Contains(fields[0], "=") && !strings.ContainsAny(line, "\"'`;&|<>$%()*\n")
}

func programName(word string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/")))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
}

// options names those of a runner whose effect is known. Any other may change what is run.
type options struct{ switches, valued, redirecting string }

// read hands each option that has a value to take, and returns what follows the options.
func (c *Command) read(words []string, known options, take func(option, value string)) []string {
	in := func(list, option string) bool { return slices.Contains(strings.Fields(list), option) }
	for ; len(words) > 0 && strings.HasPrefix(words[0], "-"); words = words[1:] {
		option, value, attached := strings.Cut(words[0], "=")
		switch {
		case option == "--":
			return words[1:]
		case in(known.switches, option):
		case in(known.redirecting, option):
			c.refuse(Redirected, "its option %s may lead to another package than the one that your own settings give", option)
			if !attached && len(words) > 1 {
				words = words[1:]
			}
		case !in(known.valued, option):
			if !redact.PlainSegment(strings.TrimPrefix(option, "--")) { // a value may be joined to it
				option = redact.Mark
			}
			c.refuse(Unsupported, "Lookout does not know what the option %s of %s does", option, c.Runner)
		case attached:
			take(option, value)
		case len(words) > 1:
			words = words[1:]
			take(option, words[0])
		}
	}
	return words
}

func (c *Command) refuse(reason Reason, format string, args ...any) {
	if c.Err == nil {
		c.Err = failure(reason, format, args...)
	}
}

// name takes the package, and then those that are installed beside it.
func (c *Command) name(ecosystem string, words ...string) {
	c.Spec.Ecosystem = ecosystem
	if len(words) == 0 {
		c.refuse(Unsupported, "the command names no package")
	}
	for i, word := range words {
		switch spec, ok := parseIn(ecosystem, word); {
		case !ok:
			c.refuse(Unsupported, "it names a git repository, a URL or a file, and not a package in a registry")
		case i == 0:
			c.Spec, c.word = spec, word
		default:
			c.With = append(c.With, spec)
		}
	}
}

func (c *Command) readNPM(words []string) {
	var named []string
	rest := c.read(words, options{
		switches:    "-y --yes -q --quiet -s --silent --prefer-online --no-update-notifier --no-fund --no-audit --ignore-scripts --bun",
		valued:      "-p --package --loglevel --reporter --node-options",
		redirecting: "--registry --userconfig --globalconfig --prefix --cache --tag --before",
	}, func(option, value string) {
		switch option {
		case "-p", "--package":
			named = append(named, value)
		case "--node-options":
			c.Env = []string{"NODE_OPTIONS=" + value}
		}
	})
	if len(rest) == 0 {
		c.name(NPM)
		return
	}
	if c.Args = rest[1:]; named == nil {
		named = rest[:1]
	} else {
		c.Program = rest[0]
	}
	if at := slices.Index(c.Args, "--"); c.Runner == "npm" && slices.Index(words, "--") >= len(words)-len(c.Args) && at >= 0 {
		c.Args = slices.Delete(slices.Clone(c.Args), at, at+1)
	}
	c.name(NPM, named...)
}

func (c *Command) readPyPI(words []string) {
	var from string
	var with []string
	rest := c.read(words, options{
		switches: "-q --quiet -qq -v --verbose --isolated -n --no-cache --refresh -U --upgrade --no-progress --native-tls --system-certs --no-env-file",
		valued:   "--from --spec -w --with -p --python --env-file --color --link-mode --refresh-package",
		redirecting: "--index --default-index -i --index-url --extra-index-url -f --find-links --config-file --pip-args " +
			"-c --constraints --overrides --exclude-newer --with-requirements --with-editable --directory --project",
	}, func(option, value string) {
		switch option {
		case "--from", "--spec":
			from = value
		case "-w", "--with":
			if strings.ContainsAny(value, "<>[") {
				with = append(with, value)
			} else {
				with = append(with, strings.Split(value, ",")...)
			}
		case "-p", "--python":
			if c.Python = pattern().python.FindString(strings.TrimPrefix(programName(value), "python")); c.Python == "" {
				c.refuse(Unsupported, "its --python names no version such as 3.12")
			}
		}
	})
	if len(rest) == 0 {
		c.name(PyPI)
		return
	}
	c.pulls = slices.Contains(words[:len(words)-len(rest)], "--isolated")
	if c.Args = rest[1:]; from == "" {
		from = rest[0]
	} else {
		c.Program = rest[0]
	}
	c.name(PyPI, append([]string{from}, with...)...)
}

func (c *Command) readContainer(words []string) {
	rest := c.read(words, options{
		switches: "-i --interactive -t --tty -it -ti --rm --init --read-only --privileged -q --quiet -P --publish-all --no-healthcheck --sig-proxy",
		valued: "-e --env --env-file -v --volume --mount --tmpfs -w --workdir --entrypoint --name --network --net -p --publish --pull --platform " +
			"-u --user --userns --add-host --dns -h --hostname -l --label -m --memory --cpus --pids-limit --shm-size --ulimit --cap-add --cap-drop " +
			"--security-opt --group-add --gpus --device --ipc --log-driver --log-opt --stop-timeout -a --attach",
		redirecting: "-H --host --context --config",
	}, func(option, value string) {
		switch option {
		case "-e", "--env":
			c.Env = append(c.Env, value)
		case "-w", "--workdir":
			c.Dir = value
		case "--pull":
			if c.pulls = value == "always"; value == "never" {
				c.refuse(Redirected, "with --pull never it runs this machine's own image, not the registry's")
			}
		case "--entrypoint":
			c.Program = value
		case "-v", "--volume", "--tmpfs":
			// The source may hold a drive's colon, and the target may be followed by options.
			target, _, _ := strings.Cut(value[strings.LastIndex(value, ":/")+1:], ":")
			c.Volumes = append(c.Volumes, target)
		case "--mount":
			for field := range strings.SplitSeq(value, ",") {
				if key, target, _ := strings.Cut(field, "="); key == "dst" || key == "target" || key == "destination" {
					c.Volumes = append(c.Volumes, target)
				}
			}
		}
	})
	if c.name(OCI, rest[:min(1, len(rest))]...); len(rest) > 0 {
		c.Args = rest[1:]
	}
}

// Pin returns the package as the command has it, and the word that would run only this release.
func (c Command) Pin(release Package) (written, pinned string) {
	spec := c.Spec
	spec.Version = release.Version
	switch {
	case spec.Ecosystem == OCI:
		if spec.Version != release.Digest {
			spec.Version += "@" + release.Digest
		}
	case spec.Ecosystem == PyPI && (c.Program != "" || c.Runner == "pipx"):
		return c.word, spec.requirement()
	}
	return c.word, spec.written()
}

// Pinned returns the words from which the command was recognised, changed to run only this release.
func (c Command) Pinned(words []string, release Package) []string {
	_, pinned := c.Pin(release)
	// The same word may come earlier, as in "--name memory", or later, as the program.
	for i, word := range words {
		fields := []string{word}
		if !strings.HasSuffix(word, c.word) || strings.Contains(strings.TrimSuffix(word, c.word), " ") {
			fields = strings.Split(word, " ")
		}
		for k, field := range fields {
			before, found := strings.CutSuffix(field, c.word)
			if !found {
				continue
			}
			changed := slices.Clone(words)
			changed[i] = strings.Join(slices.Replace(slices.Clone(fields), k, k+1, before+pinned), " ")
			if again, _ := Recognise(changed); again.word == pinned {
				return changed
			}
		}
	}
	return words
}
