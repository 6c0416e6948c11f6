package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcplookout/lookout/probe"
)

const remedy = "Install bubblewrap 0.8 or later, and bash (apt install bubblewrap, dnf install bubblewrap). " +
	"It needs user namespaces, which Ubuntu 24.04 and containers restrict; docs/troubleshooting.md says how to allow them."

const (
	scratchBytes = 256 << 20
	folderBytes  = 16 << 20
	// maxThreads holds a burst of new processes until the watch sees it.
	maxThreads = 4096
)

// systemFiles are programs and libraries. /usr as a whole would show settings and projects too,
// in /usr/etc and /usr/src.
func systemFiles() []string {
	return []string{
		"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/share",
		"/usr/local/bin", "/usr/local/lib", "/usr/local/lib64", "/usr/local/libexec", "/usr/local/share",
		"/nix/store", "/home/linuxbrew/.linuxbrew/Cellar", "/home/linuxbrew/.linuxbrew/opt", "/home/linuxbrew/.linuxbrew/lib",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/crypto-policies",
	}
}

// bubblewrap gathers the options and open files of one start.
type bubblewrap struct {
	options []string
	files   []*os.File
	err     error
}

func (b *bubblewrap) add(options ...string) { b.options = append(b.options, options...) }

func (b *bubblewrap) scratch(dir string, size int) {
	b.add("--size", strconv.Itoa(size), "--tmpfs", dir)
}

// pass hands a file on, and returns its number.
func (b *bubblewrap) pass(f *os.File) string {
	b.files = append(b.files, f)
	return strconv.Itoa(2 + len(b.files))
}

func (b *bubblewrap) data(content []byte) string {
	fd, err := unix.MemfdCreate("lookout", unix.MFD_CLOEXEC)
	if err != nil {
		b.err = err
		return ""
	}
	f := os.NewFile(uintptr(fd), "lookout")
	_, err = f.WriteAt(content, 0)
	b.err = cmp.Or(b.err, err)
	return b.pass(f)
}

func (b *bubblewrap) close() {
	for _, f := range b.files {
		_ = f.Close()
	}
}

func launch(job Job) (*probe.Launch, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bubblewrap is not installed")
	}
	filter, err := syscallFilter()
	if err != nil {
		return nil, err
	}
	b := &bubblewrap{}
	b.add("--unshare-all", "--unshare-user", "--disable-userns", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
		"--hostname", "lookout", "--die-with-parent", "--new-session", "--seccomp", b.data(filter))
	b.layOut(job)
	// The variables are not bubblewrap's own, on which one such as LD_PRELOAD would act.
	for _, pair := range job.environment() {
		name, value, _ := strings.Cut(pair, "=")
		b.add("--setenv", name, value)
	}
	if slices.ContainsFunc(b.options, func(option string) bool { return strings.ContainsRune(option, 0) }) {
		b.err = errors.New("an argument or variable has a null character")
	}
	info, theirInfo, infoErr := os.Pipe()
	theirGate, gate, gateErr := os.Pipe()
	b.add("--info-fd", b.pass(theirInfo), "--block-fd", b.pass(theirGate))
	// In a file, the values are hidden from other users' ps.
	options := b.data([]byte(strings.Join(b.options, "\x00") + "\x00"))

	cmd := exec.Command(program, append([]string{"--args", options, "--"}, job.Command...)...)
	cmd.Env, cmd.Dir, cmd.ExtraFiles = []string{}, "/", b.files
	stopWatch := func() string { return "" }
	l := &probe.Launch{Cmd: cmd}
	l.Started = func() {
		b.close()
		var first struct {
			PID int `json:"child-pid"`
		}
		if json.NewDecoder(info).Decode(&first) == nil && first.PID > 0 {
			stopWatch = confine(first.PID)
		}
		_ = gate.Close()
	}
	l.Ended = func() string {
		b.close()
		_, _ = info.Close(), gate.Close()
		return stopWatch()
	}
	if err := cmp.Or(b.err, infoErr, gateErr); err != nil {
		l.Ended()
		return nil, fmt.Errorf("preparing the sandbox: %w", err)
	}
	return l, nil
}

func (b *bubblewrap) layOut(job Job) {
	if job.Image == "" {
		for _, name := range systemFiles() {
			b.add("--ro-bind-try", name, name)
		}
		b.add("--ro-bind-data", b.data([]byte("lookout:x:1000:1000::"+Home+":/bin/sh\n")), "/etc/passwd",
			"--ro-bind-data", b.data([]byte("127.0.0.1 localhost lookout\n")), "/etc/hosts")
	} else {
		b.layOutImage(job.Image)
	}
	b.add("--proc", "/proc", "--dev", "/dev")
	b.scratch("/dev/shm", folderBytes)
	b.scratch("/tmp", scratchBytes)
	b.scratch(base, scratchBytes)
	b.add("--dir", Home, "--dir", Project, "--dir", base+"/tmp")

	mounts := job.mounts()
	for _, dir := range job.folders() {
		switch {
		case job.shows(dir, mounts):
		case within(dir, base), within(dir, "/tmp"):
			b.add("--dir", dir)
		case job.Image != "" && !mountable(job.Image, dir):
		case job.Image == "" && slices.ContainsFunc(systemFiles(), func(name string) bool { return within(name, dir) }):
		default:
			b.scratch(dir, folderBytes)
		}
	}
	for _, m := range mounts {
		b.add("--ro-bind", m.From, m.To)
	}
	var made []Mount
	for _, link := range job.links {
		covers := func(m Mount) bool { return within(m.To, link.To) }
		if !job.shows(link.To, slices.Concat(mounts, made)) && !slices.ContainsFunc(slices.Concat(mounts, made), covers) {
			b.add("--symlink", link.From, link.To)
			made = append(made, link)
		}
	}
	b.add("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", job.dir())
}

func (b *bubblewrap) layOutImage(root string) {
	entries, err := os.ReadDir(root)
	b.err = cmp.Or(b.err, err)
	for _, entry := range entries {
		from, to := filepath.Join(root, entry.Name()), "/"+entry.Name()
		if slices.Contains([]string{"/proc", "/dev", "/sys", "/tmp", base}, to) {
			continue
		}
		// A link is made anew, since binding it would follow it on this machine.
		if target, err := os.Readlink(from); err == nil {
			b.add("--symlink", target, to)
		} else {
			b.add("--ro-bind", from, to)
		}
	}
}

// mountable makes an empty folder of an image for a mount to cover. It refuses a path through a
// link, which the image's author chose, and a folder that holds some of the image.
func mountable(image, dir string) bool {
	root, err := os.OpenRoot(image)
	if err != nil {
		return false
	}
	defer root.Close()
	if makeFolder(root, dir[1:]) != nil {
		return false
	}
	entries, err := os.ReadDir(filepath.Join(image, dir))
	return err == nil && len(entries) == 0
}

// confine sets limits on the sandbox's first process, which has not started the server yet.
func confine(first int) (stopWatch func() string) {
	_ = unix.Prlimit(first, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	_ = unix.Prlimit(first, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: maxThreads, Max: maxThreads}, nil)
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", first), []byte("1000"), 0)
	return watch(func() []usage { return descendants(first) })
}

// descendants lists a process and all below it. None can leave: the first adopts the orphans.
func descendants(first int) []usage {
	entries, _ := os.ReadDir("/proc")
	children, memory := map[int][]int{}, map[int]int64{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		const parentField, pagesField = 1, 21 // counted from the end of the name, which may hold anything
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > pagesField {
			parent, _ := strconv.Atoi(fields[parentField])
			pages, _ := strconv.ParseInt(fields[pagesField], 10, 64)
			children[parent], memory[pid] = append(children[parent], pid), pages*int64(os.Getpagesize())
		}
	}
	found := []usage{{first, memory[first]}}
	for i := 0; i < len(found) && len(found) <= len(entries); i++ {
		for _, pid := range children[found[i].pid] {
			found = append(found, usage{pid, memory[pid]})
		}
	}
	return found
}
