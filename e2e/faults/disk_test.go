//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// smallDisk is a tmpfs in the test's own folder.
type smallDisk struct{ dir string }

// onSmallDisk moves the data folder.
func (r *rig) onSmallDisk() smallDisk {
	disk := smallDisk{r.t.TempDir()}
	if err := unix.Mount("tmpfs", disk.dir, "tmpfs", 0, "size=48m"); err != nil {
		testbed.Missing(r.t, "the right to mount a tmpfs: "+err.Error())
	}
	r.t.Cleanup(func() { _ = unix.Unmount(disk.dir, unix.MNT_DETACH) })
	r.Data = filepath.Join(disk.dir, "data")
	return disk
}

// fill leaves that many bytes free.
func (d smallDisk) fill(free int64) {
	file := testbed.Must(os.Create(filepath.Join(d.dir, "ballast")))
	defer file.Close()
	for block := make([]byte, 64<<10); ; {
		if _, err := file.Write(block); err != nil {
			break
		}
	}
	testbed.Check(file.Truncate(testbed.Must(file.Stat()).Size() - free))
}

func (d smallDisk) empty() { testbed.Check(os.Remove(filepath.Join(d.dir, "ballast"))) }

// limitFiles refuses a process every write past that size of a file, as a full disk does.
func limitFiles(p *harness.Process, size uint64) {
	var limit unix.Rlimit
	testbed.Check(unix.Prlimit(p.Cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	testbed.Check(unix.Prlimit(p.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func (r *rig) throughAFullDisk(server *harness.Process, fill, empty func()) {
	logged := r.awaitRuns(server)
	fill()
	server.Await("probing is paused", func() bool { return server.Metrics()["lookout_probing_paused"] == 1 })
	awaitLog(server, "archive.db")
	r.requireAnswers(server)

	// At the usual pace each host would have three runs in this time. One may have been under way.
	before := r.listsAsked()
	time.Sleep(3 * time.Second)
	if runs := r.listsAsked() - before; runs > hosts {
		r.t.Errorf("%d runs were made that could not be stored", runs)
	}
	empty()
	r.finish(server, logged)
}

func (r *rig) listsAsked() (n int) {
	for _, request := range r.mock.Requests() {
		if request.Method == "tools/list" {
			n++
		}
	}
	return n
}

func TestTheDiskFillsDuringSweeps(t *testing.T) {
	testbed.Slow(t)
	r := newRig(t)
	disk := r.onSmallDisk()
	r.throughAFullDisk(r.sweep(), func() { disk.fill(0) }, disk.empty)
}

func TestFilesMayGrowNoMoreDuringSweeps(t *testing.T) {
	testbed.Slow(t)
	r := newRig(t)
	server := r.sweep()
	r.throughAFullDisk(server, func() { limitFiles(server, 64<<10) }, func() { limitFiles(server, unix.RLIM_INFINITY) })
}

func TestAStartOnAFullDisk(t *testing.T) {
	r := newRig(t)
	disk := r.onSmallDisk()
	r.track()
	r.Run("run", "--all")
	disk.fill(0)
	server := r.start()
	awaitLog(server, "waiting for it")
	r.requireErrors(server)
	if out, _ := r.Command("run", "--all").CombinedOutput(); !strings.Contains(string(out), "full") {
		t.Errorf("lookout run printed %s", out)
	}
	disk.empty()
	r.finish(server, hosts)
}

func TestReadingAFullDisk(t *testing.T) {
	r := newRig(t)
	disk := r.onSmallDisk()
	r.Run("track", r.urls[0])
	r.Run("run", "--all")
	disk.fill(0)
	if out := r.Run("report", r.urls[0]); !strings.Contains(out, "get_tide") {
		t.Errorf("lookout report printed %s", out)
	}
	r.Run("fsck")
	saved, restored := filepath.Join(t.TempDir(), "backup.tar.gz"), harness.New(t)
	r.Run("backup", saved)
	restored.Run("restore", saved)
	restored.Run("report", r.urls[0])
}

// Space comes a little at a time, so that each step of a first start fails once, the key's among them.
func TestTheFirstStartOnAFullDisk(t *testing.T) {
	r := newRig(t)
	disk := r.onSmallDisk()
	disk.fill(0)
	server := r.start()
	awaitLog(server, "waiting for it")
	if status := server.Terminate(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	for free := int64(0); ; free = free*3/2 + 16<<10 {
		disk.fill(free)
		out, err := r.Command("track", r.urls[0]).CombinedOutput()
		if err == nil {
			break
		}
		if text := string(out); !strings.Contains(text, "full") && !strings.Contains(text, "no space") {
			t.Fatalf("with %d bytes free: %s", free, out)
		}
	}
	disk.empty()
	r.finish(r.sweep(), 0)
}

func TestNoRoomForTheKey(t *testing.T) {
	r := newRig(t)
	r.DB = postgres.Database(t) // so that the key is all that the data folder holds
	address := harness.FreeAddress(t)
	cmd := r.Command(append([]string{"serve", "--listen", address}, sweepFlags()...)...)
	limited := exec.Command("sh", append([]string{"-c", `ulimit -S -f 0 && exec "$@"`, "sh"}, cmd.Args...)...)
	limited.Env = cmd.Env
	server := harness.Start(t, limited)
	server.URL = "http://" + address
	awaitLog(server, "making the signing key")
	limitFiles(server, unix.RLIM_INFINITY)
	server.AwaitOK(server.URL + "/readyz")
	r.track()
	r.finish(server, 0)
}

func TestALargeRunThatCannotBeStoredHoldsUpNoAnswer(t *testing.T) {
	r := newRig(t)
	tools := make([]string, 1500)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"t%d","description":"%s","inputSchema":{"type":"object"}}`, i, strings.Repeat("tide ", 100))
	}
	r.mock.SetTools("[" + strings.Join(tools, ",") + "]")
	r.urls = r.urls[:1]
	server := r.sweep()
	// A run that is not yet in the log has no proof, and cannot get one on a full disk.
	logged := harness.GetJSON[struct {
		RunID string `json:"run_id"`
	}]("%s/api/v1/attestation?target=%s", server.URL, r.urls[0])
	// The disk fills while a run is under way; between two runs, none would begin.
	r.mock.Intercept(func(_ http.ResponseWriter, request testbed.Request) bool {
		if request.Method == "tools/list" {
			limitFiles(server, 0)
		}
		return false
	})
	awaitLog(server, "cannot store runs")
	r.requireAnswers(server)
	if status, body := get(server.URL + "/api/v1/bundle?run_id=" + logged.RunID + "&target=" + r.urls[0]); status != http.StatusOK {
		t.Errorf("the bundle gave %d: %.300s", status, body)
	}
}
