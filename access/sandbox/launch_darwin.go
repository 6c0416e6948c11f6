package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcplookout/lookout/probe"
)

const remedy = "It needs /usr/bin/sandbox-exec, which comes with macOS, and cannot start inside another sandbox."

func systemFiles() []string {
	files := []string{
		"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share", "/System/Library", "/System/Cryptexes",
		"/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Frameworks", "/Library/Developer/CommandLineTools", "/nix/store",
		"/private/etc/ssl", "/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select",
	}
	for _, homebrew := range []string{"/opt/homebrew/", "/usr/local/"} {
		for _, name := range []string{"bin", "lib", "opt", "Cellar", "Frameworks", "etc/openssl@3/openssl.cnf", "etc/ca-certificates"} {
			files = append(files, homebrew+name)
		}
	}
	return files
}

// rules deny all that they do not name: the network, and every service of the system among it.
const rules = `(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64" "sysctl.proc_translated" "vm.loadavg"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero" "/dev/null") (subpath "/dev/fd"))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read-metadata (literal "/etc" "/tmp" "/var") (vnode-type DIRECTORY SYMLINK))
`

// supervisor runs outside the sandbox. Its third file ends when Lookout does, however that happens.
const supervisor = `scratch=$1; shift
(trap '' TERM; read -r line <&3; rm -rf "$scratch"; kill -KILL -- "-$$") </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`

// launch lays the job's folders out in a scratch folder, since Seatbelt can hide files but not move
// them. That folder's name is put into the paths that go in, and taken out of those that come back.
func launch(job Job) (*probe.Launch, error) {
	if job.Image != "" {
		return nil, errors.New("an image can be started only on Linux")
	}
	scratch, err := os.MkdirTemp("/private/tmp", "lookout-")
	if err != nil {
		return nil, err
	}
	profile, err := layOut(job, scratch)
	theirs, ours, pipeErr := os.Pipe()
	end := func() { _, _, _ = theirs.Close(), ours.Close(), os.RemoveAll(scratch) }
	if err = errors.Join(err, pipeErr); err != nil {
		end()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	// The variables are set inside the sandbox, since one such as DYLD_INSERT_LIBRARIES would act on the supervisor.
	inside := slices.Concat([]string{"/usr/bin/env", "-i", "--"}, job.environment(), job.Command)
	folders := job.folders()
	for i, word := range inside {
		inside[i] = relocate(word, scratch, func(name string) bool {
			return slices.ContainsFunc(folders, func(dir string) bool { return within(name, dir) }) && !job.shows(name, job.Mounts)
		})
	}
	cmd := exec.Command("/bin/sh", slices.Concat([]string{"-c", supervisor, "sh", scratch, "/usr/bin/sandbox-exec"}, profile, inside)...)
	cmd.Env, cmd.Dir, cmd.ExtraFiles = []string{"PATH=/usr/bin:/bin"}, scratch+job.dir(), []*os.File{theirs}
	stopWatch := func() string { return "" }
	return &probe.Launch{
		Cmd:     cmd,
		Paths:   strings.NewReplacer(scratch, ""),
		Started: func() { stopWatch = watch(func() []usage { return group(cmd.Process.Pid) }) },
		Ended: func() string {
			defer end()
			return stopWatch()
		},
	}, nil
}

func relocate(word, scratch string, isFolder func(string) bool) string {
	name, value, found := strings.Cut(word, "=")
	switch {
	case strings.HasPrefix(word, "/") && isFolder(word):
		return scratch + word
	case found && strings.HasPrefix(value, "/") && isFolder(value):
		return name + "=" + scratch + value
	}
	return strings.ReplaceAll(word, base+"/", scratch+base+"/")
}

// layOut returns the options for sandbox-exec. Paths are its parameters, so none is read as a rule.
func layOut(job Job, scratch string) (options []string, err error) {
	profile := rules
	rule := func(what, name string) {
		parameter := fmt.Sprint("P", len(options))
		options = append(options, "-D", parameter+"="+name)
		profile += fmt.Sprintf("(%s (subpath (param %q)))\n", what, parameter)
	}
	const read = "allow file-read* file-map-executable"
	for _, name := range systemFiles() {
		rule(read, name)
	}
	rule(read+" file-write*", scratch)
	mounts := job.mounts()
	for _, dir := range append(job.folders(), Home, Project, base+"/tmp") {
		if !job.shows(dir, mounts) {
			err = errors.Join(err, os.MkdirAll(scratch+dir, 0o700))
		}
	}
	for _, m := range mounts {
		if !within(m.To, base) {
			target, _ := filepath.EvalSymlinks(m.From)
			rule(read, target)
			continue
		}
		_ = os.Remove(scratch + m.To)
		if unix.Clonefile(m.From, scratch+m.To, 0) != nil { // it lies on another volume
			err = errors.Join(err, os.CopyFS(scratch+m.To, os.DirFS(m.From)))
		}
		rule("deny file-write*", scratch+m.To)
	}
	return append(options, "-p", profile), err
}

func group(leader int) (found []usage) {
	listing, _ := exec.Command("/bin/ps", "-axo", "pid=,pgid=,rss=").Output()
	for line := range strings.Lines(string(listing)) {
		var pid, group int
		var kibibytes int64
		if _, err := fmt.Sscan(line, &pid, &group, &kibibytes); err == nil && group == leader {
			found = append(found, usage{pid, kibibytes << 10})
		}
	}
	return found
}
