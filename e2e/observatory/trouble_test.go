package observatory

import (
	"bytes"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// refuses demands exit status 2, and a last line that holds each of the pieces.
func refuses(t *testing.T, cmd *exec.Cmd, pieces ...string) {
	t.Helper()
	p := harness.Start(t, cmd)
	status, out := p.Wait(), strings.TrimSpace(p.Output())
	last := out[strings.LastIndexByte(out, '\n')+1:]
	t.Log(last)
	for _, piece := range pieces {
		if status != 2 || !strings.HasPrefix(last, "lookout: ") || !strings.Contains(last, piece) {
			t.Errorf("exit status %d, want 2 and a message with %q", status, piece)
		}
	}
}

func withOneRun(t *testing.T) *harness.Lookout {
	lookout := harness.New(t)
	lookout.Run("track", testbed.NewServer(t).URL, "--name", "acme/tides")
	lookout.Run("run", "acme/tides")
	return lookout
}

// walk visits a folder and all that it holds.
func walk(dir string, visit func(path string, info fs.FileInfo)) {
	testbed.Check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func contents(dir string) map[string][]byte {
	files := map[string][]byte{}
	walk(dir, func(path string, info fs.FileInfo) {
		// The -shm file is scratch space, which even a reader makes.
		if !info.IsDir() && info.Size() > 0 && !strings.HasSuffix(path, "-shm") {
			files[path] = testbed.Must(os.ReadFile(path))
		}
	})
	return files
}

func TestAPortInUse(t *testing.T) {
	t.Parallel()
	taken := testbed.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	refuses(t, harness.New(t).Command("serve", "--listen", taken.Addr().String()), taken.Addr().String(), "address already in use", "--listen")
}

func TestACorruptDataFolderIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func([]byte) []byte{
		"overwritten": func(file []byte) []byte { return bytes.Repeat([]byte("x"), len(file)) },
		"cut short":   func(file []byte) []byte { return file[:len(file)/2] },
		"zeroed":      func(file []byte) []byte { clear(file[100:]); return file },
	} {
		t.Run(name, func(t *testing.T) {
			lookout := withOneRun(t)
			database := filepath.Join(lookout.Data, "archive.db")
			testbed.Check(os.WriteFile(database, damage(testbed.Must(os.ReadFile(database))), 0o600))
			before := contents(lookout.Data)
			refuses(t, lookout.Command("serve", "--listen", "127.0.0.1:0"), lookout.Data, "backup")
			refuses(t, lookout.Command("report", "acme/tides"), lookout.Data, "backup")
			if !maps.EqualFunc(before, contents(lookout.Data), bytes.Equal) {
				t.Error("the data folder was changed")
			}
		})
	}
}

func TestAReadOnlyDataFolder(t *testing.T) {
	t.Parallel()
	lookout := withOneRun(t)
	command := lookout.Command
	if os.Geteuid() == 0 {
		command = asNobody(t, lookout)
	}
	setModes := func(mask fs.FileMode) {
		walk(lookout.Data, func(path string, info fs.FileInfo) { testbed.Check(os.Chmod(path, (info.Mode()|0o200)&^mask)) })
	}
	setModes(0o222)
	defer setModes(0)
	refuses(t, command("serve", "--listen", "127.0.0.1:0"), lookout.Data, "--data")
	refuses(t, command("serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(lookout.Data, "new")), lookout.Data, "--data")
	refuses(t, command("approve", "acme/tides"), lookout.Data, "--data")

	setModes(0)
	if out, err := command("approve", "acme/tides").CombinedOutput(); err != nil {
		t.Errorf("once the folder can be written again: %v: %s", err, out)
	}
}

// asNobody gives the data folder and a copy of the binary to a user whom file modes bind, as they do not root.
func asNobody(t *testing.T, lookout *harness.Lookout) func(args ...string) *exec.Cmd {
	nobody, home := testbed.Nobody(t), filepath.Dir(lookout.Data)
	binary := filepath.Join(home, "lookout")
	// A copy by another process, since a file that this one has open for writing cannot be run.
	testbed.Check(exec.Command("cp", harness.Binary(t), binary).Run())
	walk(filepath.Dir(home), func(path string, _ fs.FileInfo) { testbed.Check(os.Chown(path, int(nobody.Uid), int(nobody.Gid))) })
	return func(args ...string) *exec.Cmd {
		cmd := lookout.Command(args...)
		cmd.Path, cmd.Dir, cmd.SysProcAttr = binary, home, &syscall.SysProcAttr{Credential: nobody}
		return cmd
	}
}
