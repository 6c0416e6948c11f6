package observatory

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	sweptHosts = 12
	// answeredAtFirst is how many of the hosts give their list before the rest hang.
	answeredAtFirst = 5
)

func TestASweepResumesAfterKill9(t *testing.T) {
	testbed.Slow(t)
	interruptSweep(t, (*harness.Process).Kill)
}

func TestSIGTERMStopsCleanlyAndBlamesNoServer(t *testing.T) {
	interruptSweep(t, func(server *harness.Process) {
		status := server.Terminate()
		if out := server.Output(); status != 0 || !strings.Contains(out, `"message":"stopped"`) || strings.Contains(out, `"level":"error"`) {
			t.Errorf("exit status %d, want 0 and a clean log", status)
		}
	})
}

func interruptSweep(t *testing.T, stop func(*harness.Process)) {
	t.Parallel()
	var lists atomic.Int32
	mock := testbed.NewServer(t)
	mock.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		hangs := r.Method == "tools/list" && lists.Add(1) > answeredAtFirst
		if hangs {
			mock.Hang(r)
		}
		return hangs
	})
	var urls []string
	for i := range sweptHosts {
		urls = append(urls, testbed.OnHost(t, i, mock)+"/mcp")
	}
	lookout, list := harness.New(t), filepath.Join(t.TempDir(), "urls")
	testbed.Check(os.WriteFile(list, []byte(strings.Join(urls, "\n")), 0o600))
	lookout.Run("track", "--from", list)

	server := lookout.Serve("--workers", "3")
	committed := map[string]string{}
	server.Await("some runs are committed and others under way", func() bool {
		for _, url := range urls {
			if run := latestRun(server, url); run.Envelope != nil {
				committed[url] = run.RunID
			}
		}
		return len(committed) >= answeredAtFirst && lists.Load() > answeredAtFirst
	})
	stop(server)
	if len(committed) == sweptHosts {
		t.Fatal("the sweep was over, so nothing was interrupted")
	}

	mock.Intercept(nil)
	server = lookout.Serve()
	for _, url := range urls {
		// An interrupted run that had been stored would show here as a server that gave no list.
		awaitReport(server, url, signed).RequireSound(t, 2)
		run := latestRun(server, url)
		if was := committed[url]; was != "" && run.RunID != was {
			t.Errorf("the latest run was %s and is %s: it was lost, or its next due time was", was, run.RunID)
		}
		if _, err := attest.Verify(*run.Envelope, servedKeys(server)); err != nil {
			t.Error(err)
		}
	}
	lookout.Run("fsck")
}
