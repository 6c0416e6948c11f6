//go:build linux

package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestTheArchiveIsMovedAwayAndBack(t *testing.T) {
	for name, moved := range map[string]string{"the folder": "", "the file alone": "archive.db"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			server := r.sweep()
			logged := r.awaitRuns(server)
			home, away := filepath.Join(r.Data, moved), filepath.Join(t.TempDir(), "away")
			testbed.Check(os.Rename(home, away))
			awaitLog(server, "waiting for it")
			r.requireErrors(server)
			if _, err := os.Stat(home); err == nil {
				t.Fatal("an empty archive was made")
			}
			testbed.Check(os.Rename(away, home))
			r.finish(server, logged)
		})
	}
}

// copyOfOneSweep returns a copy of the data folder, from before a server goes on with it.
func (r *rig) copyOfOneSweep() string {
	r.track()
	r.Run("run", "--all")
	saved := filepath.Join(r.t.TempDir(), "saved")
	testbed.Check(exec.Command("cp", "-a", r.Data, saved).Run())
	return saved
}

func TestTheFolderIsDeletedAndRestored(t *testing.T) {
	testbed.Slow(t)
	r := newRig(t)
	saved := r.copyOfOneSweep()
	server := r.sweep()
	testbed.Check(os.RemoveAll(r.Data))
	awaitLog(server, "waiting for it")
	r.requireErrors(server)
	testbed.Check(exec.Command("cp", "-a", saved, r.Data).Run())
	r.finish(server, hosts)
}

// The write-ahead log of the old file would damage the new one.
func TestTheFileIsReplaced(t *testing.T) {
	r := newRig(t)
	saved := r.copyOfOneSweep()
	server := r.sweep()
	testbed.Check(os.Rename(filepath.Join(saved, "archive.db"), filepath.Join(r.Data, "archive.db")))
	awaitLog(server, "waiting for it")
	r.finish(server, hosts)
}

func TestTheWriteAheadLogIsDeleted(t *testing.T) {
	r := newRig(t)
	server := r.sweep()
	logged := r.awaitRuns(server)
	testbed.Check(os.Remove(filepath.Join(r.Data, "archive.db-wal")))
	awaitLog(server, "waiting for it")
	r.finish(server, logged)
}
