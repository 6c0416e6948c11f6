//go:build linux

package faults

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// hangLists has the servers hang at their tool lists, after giving some. It reports whether one hangs.
func (r *rig) hangLists(after int32) (hanging func() bool) {
	var lists atomic.Int32
	r.mock.Intercept(func(_ http.ResponseWriter, request testbed.Request) bool {
		hangs := request.Method == "tools/list" && lists.Add(1) > after
		if hangs {
			r.mock.Hang(request)
		}
		return hangs
	})
	return func() bool { return lists.Load() > after }
}

func TestSIGTERMDuringRunAll(t *testing.T) {
	r := newRig(t)
	r.track()
	hanging := r.hangLists(2)
	sweep := harness.Start(t, r.Command("run", "--all", "--workers", "1"))
	sweep.Await("a run hangs", hanging)
	if status := sweep.Terminate(); status != 2 || !strings.Contains(sweep.Output(), "interrupted") {
		t.Errorf("exit status %d", status)
	}
	r.requireSound(2)
	r.mock.Intercept(nil)
	r.Run("run", "--all")
	r.requireSound(2 + hosts)
}

// The connections of the runs under way are dead when the process wakes, as after a suspend.
func TestAProcessThatStoodStillBlamesNobody(t *testing.T) {
	r := newRig(t)
	server := r.sweep()
	var waiting atomic.Bool
	stopped := make(chan struct{})
	r.mock.Intercept(func(http.ResponseWriter, testbed.Request) bool {
		waiting.Store(true)
		<-stopped
		panic(http.ErrAbortHandler)
	})
	server.Await("a run is under way", waiting.Load)
	testbed.Check(server.Cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(4 * time.Second)
	r.mock.Intercept(nil)
	close(stopped)
	testbed.Check(server.Cmd.Process.Signal(syscall.SIGCONT))
	awaitLog(server, "stood still")
	r.finish(server, hosts)
}

func TestWithNoServerItDoesNotBlameItself(t *testing.T) {
	r := newRig(t)
	r.sweep().Terminate()
	if out := r.Run("run", "--all"); !strings.Contains(out, "vantage_fault") {
		t.Errorf("lookout run printed %s", out)
	}
	r.requireSound(hosts)
}
