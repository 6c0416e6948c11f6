package packages

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/observation"
)

// Start is what a server is given besides its command. Its paths are those inside the sandbox.
type Start struct {
	// Env holds NAME=value pairs. Give a variable that has no value its sandbox.Placeholder.
	Env []string
	// Dir is the working folder; "" means sandbox.Project.
	Dir string
	// Folders exist and are empty.
	Folders []string
	// Project, if set, is the folder on this machine of a project whose own script is started.
	Project string
	// Options are the probe's, less the target.
	Options probe.Options
}

// Observe installs the tree if need be, and probes it in the sandbox. A server that does not start
// gives an observation, with its standard error; the error is for what came before, and has a ReasonOf.
func (r *Resolved) Observe(ctx context.Context, start Start) (*observation.Observation, error) {
	if r.Tree.Ecosystem == OCI && runtime.GOOS != "linux" {
		return nil, failure(NoSandbox, "an image can be started only on Linux, so nothing was run")
	}
	if err := sandbox.Check(); err != nil {
		return nil, err
	}
	if err := r.install(ctx); err != nil {
		return nil, err
	}
	job, err := r.job(start)
	if err != nil {
		return nil, err
	}
	r.store.say("Starting %s", r.Tree.Ref())
	seen, err := r.store.observe(ctx, job, start)
	if err != nil {
		return nil, err
	}
	seen.Target, seen.Package = r.Tree.Ref(), new(r.Tree.Package)
	return seen, nil
}

// ObserveCommand probes in the sandbox a command that is no package: a project's own script, or a
// program of this machine.
func (s *Store) ObserveCommand(ctx context.Context, command []string, start Start) (*observation.Observation, error) {
	if err := sandbox.Check(); err != nil {
		return nil, err
	}
	// A runner such as uv must use what the project has installed, since it can fetch nothing.
	job := sandbox.Job{Command: slices.Clone(command), Dir: start.Dir, Folders: start.Folders, Env: append([]string{"UV_NO_SYNC=1", "UV_OFFLINE=1"}, start.Env...)}
	job.Path = []string{path.Join(cmp.Or(start.Dir, sandbox.Project), modules, ".bin")}
	switch program := command[0]; {
	case filepath.IsAbs(program):
		job.AddProgram(program)
	case !strings.Contains(program, "/"):
		found, err := job.AddRuntime(program)
		switch _, missing := os.Lstat(filepath.Join(start.Project, strings.TrimPrefix(job.Path[0], sandbox.Project), program)); {
		case start.Project != "" && missing == nil: // it is among the project's dependencies
		case err != nil:
			return nil, failure(ToolMissing, "its program is not installed, or not on the PATH")
		case filepath.Base(found) != program:
			job.Command[0] = found
		}
	}
	if _, err := os.Stat(filepath.Join(start.Project, "package.json")); err == nil && start.Project != "" {
		_, _ = job.AddRuntime("node")
	}
	s.say("Starting a command in the sandbox")
	return s.observe(ctx, job, start)
}

func (s *Store) observe(ctx context.Context, job sandbox.Job, start Start) (*observation.Observation, error) {
	if start.Project != "" {
		work, err := s.newWork(ctx)
		if err != nil {
			return nil, err
		}
		defer work.discard()
		stage := filepath.Join(work.dir, "project")
		if err := os.Mkdir(stage, 0o700); err != nil {
			return nil, err
		}
		if err := job.AddProject(ctx, start.Project, stage); err != nil {
			return nil, err
		}
	}
	return sandbox.Observe(ctx, job, start.Options)
}

func (r *Resolved) job(start Start) (sandbox.Job, error) {
	if r.Tree.Ecosystem == OCI {
		return r.imageJob(start)
	}
	files := r.installed.files()
	program, err := r.program()
	if err != nil {
		return sandbox.Job{}, err
	}
	job := sandbox.Job{
		Command: append([]string{path.Join(sandbox.Package, r.programs(), program)}, r.command.Args...),
		Env:     slices.Concat(start.Env, r.command.Env), Dir: start.Dir, Folders: start.Folders,
		Path:   []string{path.Join(sandbox.Package, r.programs())},
		Mounts: []sandbox.Mount{{From: files, To: sandbox.Package}},
	}
	if r.Tree.Ecosystem == PyPI {
		job.AddLinked(filepath.Join(files, "bin", "python"), files)
		return job, nil
	}
	if _, err := job.AddRuntime("node"); err != nil {
		return job, failure(ToolMissing, "%v", err)
	}
	if _, err := os.Lstat(filepath.Join(files, r.programs(), program)); err != nil {
		job.Command[0] = program // as in "npx -p tsx node …"
	}
	if strings.HasPrefix(r.command.Runner, "bun") {
		_, _ = job.AddRuntime("bun")
	}
	return job, nil
}

// programs is the folder of an installed tree that holds them.
func (r *Resolved) programs() string {
	if r.Tree.Ecosystem == PyPI {
		return venvPrograms()
	}
	return modules + ".bin"
}

func (r *Resolved) program() (program string, err error) {
	switch {
	case r.command.Program != "":
		program = r.command.Program
	case r.Tree.Ecosystem == PyPI:
		program, err = pypiProgram(r.installed.files(), r.Tree.Name)
	default:
		program, err = npmProgram(r.installed.files(), r.Tree.Name)
	}
	if err == nil && !pattern().word.MatchString(program) {
		err = failure(Unsupported, "its program's name is not a plain word")
	}
	return program, err
}

// imageJob gives a container only the variables that its command passes on.
func (r *Resolved) imageJob(start Start) (sandbox.Job, error) {
	config, c := r.installed.Image, r.command
	job := sandbox.Job{Image: r.installed.files(), Dir: path.Join("/", cmp.Or(c.Dir, config.Dir)), Folders: c.Volumes, Env: slices.Clone(config.Env)}
	for _, variable := range c.Env {
		if !strings.Contains(variable, "=") {
			variable += "=" + cmp.Or(valueOf(start.Env, variable), sandbox.Placeholder(variable))
		}
		job.Env = append(job.Env, variable)
	}
	if c.Runner == "" {
		job.Env = append(job.Env, start.Env...)
	}
	job.Path = strings.FieldsFunc(valueOf(job.Env, "PATH"), func(r rune) bool { return r == ':' })
	switch {
	case c.Program != "":
		job.Command = append([]string{c.Program}, c.Args...)
	case len(c.Args) > 0:
		job.Command = slices.Concat(config.Entrypoint, c.Args)
	default:
		job.Command = slices.Concat(config.Entrypoint, config.Cmd)
	}
	if len(job.Command) == 0 {
		return job, errNoProgram(nil)
	}
	return job, nil
}

func valueOf(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

// Unconfined installs the tree if need be, and returns the command that runs it outside the sandbox,
// with env as its environment. The files are those that were installed, unaltered; keep r open while
// it runs. An image, or a tree with InstallScripts, must be run by its own Pinned command instead.
func (r *Resolved) Unconfined(ctx context.Context, env []string) (*exec.Cmd, error) {
	if r.Tree.Ecosystem == OCI {
		return nil, failure(Unsupported, "an image is run by its own command")
	}
	if err := r.install(ctx); err != nil {
		return nil, err
	}
	program, err := r.program()
	if err != nil {
		return nil, err
	}
	programs := filepath.Join(r.installed.files(), r.programs())
	if own, err := exec.LookPath(filepath.Join(programs, program)); err == nil {
		program = own
	} else if r.command.Program == "" {
		return nil, errNoProgram(nil)
	}
	cmd := exec.Command(program, r.command.Args...)
	cmd.Env = append(slices.Concat(env, r.command.Env), "PATH="+programs+string(os.PathListSeparator)+cmp.Or(valueOf(env, "PATH"), os.Getenv("PATH")))
	if r.Tree.Ecosystem == PyPI { // bytecode among the files would alter them
		cmd.Env = append(cmd.Env, "PYTHONPYCACHEPREFIX="+filepath.Join(r.installed.dir, "bytecode"))
	}
	return cmd, nil
}

// listing is an observation in the cache.
type listing struct {
	Record []byte
	Bodies map[string][]byte
}

func (r *Resolved) listingPath(start Start) string {
	return r.store.notePath(r.Tree.Sum(), r.command, start.Env, start.Dir, start.Folders, start.Options.Profile, suite.Digest(), runtime.GOOS, runtime.GOARCH)
}

// Remember keeps an observation that read the whole server, for Earlier.
func (r *Resolved) Remember(start Start, seen *observation.Observation) {
	if record, err := seen.Encode(); err == nil && start.Project == "" {
		_ = writeJSON(r.listingPath(start), listing{record, seen.Bodies}) // it only saves time
	}
}

// Earlier returns what was remembered of the same command, tree and start, or nil.
func (r *Resolved) Earlier(start Start) *observation.Observation {
	var kept listing
	if start.Project != "" || readJSON(r.listingPath(start), &kept) != nil || kept.Bodies == nil {
		return nil
	}
	seen, _ := observation.Decode(kept.Record, kept.Bodies)
	return seen
}

// Hint says what the sandbox withheld that a server which gave no list may have needed.
func (t *Tree) Hint() string {
	if scripts := t.InstallScripts(); len(scripts) > 0 {
		return "It may need the install script of " + text.Line(strings.Join(scripts, ", "), 200) + ", which Lookout does not run."
	}
	return ""
}
