// Package sandbox starts a stdio server where it can do no harm: under bubblewrap on Linux, and
// Seatbelt on macOS. The server has no network, none of the user's files or variables, and bounded
// memory and processes. It sees the same folders on every machine, since servers put them in their
// descriptions.
package sandbox

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/observation"
)

// The folders that a server sees.
const (
	base = "/lookout"
	// Home starts empty, and can be written to.
	Home = base + "/home"
	// Project is the working folder. It is empty unless the server is the project's own script.
	Project = base + "/project"
	// Package is where an installed package is put.
	Package = base + "/package"
)

// Job is a server to start. Its paths are those inside the sandbox, but for Image and each Mount's From.
type Job struct {
	Command []string
	// Env holds NAME=value pairs. The server gets these and a few fixed ones.
	Env []string
	// Dir is the working folder; "" means Project.
	Dir string
	// Path holds the folders that are searched for programs before the system's.
	Path   []string
	Mounts []Mount
	// Folders exist and are empty, as are those that Command and Env name.
	Folders []string
	// Image, if set, is a folder that takes the place of the system's files.
	Image string

	links []Mount
}

// Mount shows a file or folder of this machine, read-only.
type Mount struct{ From, To string }

// Observe probes a job. The error is an *Unavailable if this machine has no working sandbox.
// Of the options, Command, Env and Dir are not used.
func Observe(ctx context.Context, job Job, options probe.Options) (*observation.Observation, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	options.Command = job.Command
	// A placeholder is no secret, and taking it out of a list would change the list.
	options.Env = slices.DeleteFunc(slices.Clone(job.Env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return value == Placeholder(name)
	})
	options.Launcher = func() (*probe.Launch, error) { return launch(job) }
	seen, err := probe.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	seen.Sandboxed = true
	return seen, nil
}

func (j Job) dir() string { return cmp.Or(j.Dir, Project) }

// environment lets the job's variables win, but for those that say where things are in the sandbox.
func (j Job) environment() []string {
	search := slices.Concat(j.Path, []string{"/usr/local/bin", "/usr/bin", "/bin"})
	return slices.Concat(
		[]string{"USER=lookout", "LOGNAME=lookout", "LANG=C.UTF-8", "TZ=UTC", "NO_COLOR=1", "PYTHONHASHSEED=0", "PYTHONDONTWRITEBYTECODE=1"},
		j.Env,
		[]string{"HOME=" + Home, "TMPDIR=" + base + "/tmp", "PATH=" + strings.Join(search, ":")},
	)
}

// mounts returns the job's mounts, each folder before what lies in it, less those that would show
// nothing new.
func (j Job) mounts() []Mount {
	sorted := slices.SortedFunc(slices.Values(j.Mounts), func(a, b Mount) int { return strings.Compare(a.To, b.To) })
	var mounts []Mount
	for _, m := range sorted {
		if within(m.To, base) || !j.shows(m.To, mounts) {
			mounts = append(mounts, m)
		}
	}
	return slices.Compact(mounts)
}

// shows reports whether name lies in the system's files or in one of the mounts.
func (j Job) shows(name string, mounts []Mount) bool {
	return j.Image == "" && slices.ContainsFunc(systemFiles(), func(dir string) bool { return within(name, dir) }) ||
		slices.ContainsFunc(mounts, func(m Mount) bool { return within(name, m.To) })
}

func within(name, dir string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", strings.TrimSuffix(dir, "/")+"/")
}
