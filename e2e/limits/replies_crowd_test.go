package limits

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func replyTrackAll(t *testing.T, lookout *harness.Lookout, urls []string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "urls.txt")
	testbed.Check(os.WriteFile(file, []byte(strings.Join(urls, "\n")), 0o600))
	lookout.Run("track", "--from", file)
}

// All of the crowd answers at once, and together it sends many times the cap.
func TestACrowdOfLargeReplies(t *testing.T) {
	testbed.Slow(t)
	lookout := capped(t)
	var changed atomic.Bool
	before, after := replyLargest("a"), replyLargest("b")
	largest := func(w http.ResponseWriter, r testbed.Request) {
		if changed.Load() {
			after(w, r)
		} else {
			before(w, r)
		}
	}
	var urls []string
	wantSeen := map[string]string{}
	add := func(hosts int, list reply, seen string) {
		for range hosts {
			url := testbed.OnHost(t, len(urls), replyServer(list)) + "/mcp"
			urls, wantSeen[url] = append(urls, url), seen
		}
	}
	add(1, largest, "000 tools")
	add(100, replyEncoded("gzip", replyGzipBomb), "")
	add(40, replyHeaders(255), "0 tools")
	add(40, replyResult(`{"tools":[],"more":[`, strings.Repeat("0,", 200_000), "0]}"), "0 tools")
	add(40, replyResult(`{"tools":`, testbed.TwoTools, "}"), "2 tools")

	// The largest has a baseline and an earlier list, and differs from both in every tool.
	lookout.Run("track", urls[0], "--name", "acme/largest")
	lookout.Run("run", "acme/largest")
	lookout.Run("approve", "acme/largest")
	changed.Store(true)
	replyTrackAll(t, lookout, urls[1:])

	var made struct {
		Runs []struct {
			replyRun
			URL string `json:"endpoint_url"`
		}
	}
	replyOutput(t, lookout, &made, "run", "--all", "--json")
	if len(made.Runs) != len(urls) {
		t.Fatalf("%d runs of %d endpoints", len(made.Runs), len(urls))
	}
	for _, run := range made.Runs {
		wantFailed := "[]"
		if run.URL == urls[0] {
			wantFailed = "[schema_unchanged_vs_approved surface_unchanged_vs_approved]"
		}
		if !run.Signed || run.Outcome != "qualified" || fmt.Sprint(run.FailedChecks) != wantFailed || !strings.Contains(run.Seen, wantSeen[run.URL]) {
			t.Errorf("got %+v, want %q and the failures %s", run, wantSeen[run.URL], wantFailed)
		}
	}
}

// Judging them all would take minutes, so the test ends once two of the largest lists are stored.
func TestServeAmongHundredsOfTheLargestLists(t *testing.T) {
	testbed.Slow(t)
	lookout, largest := capped(t), replyLargest("a")
	var urls []string
	add := func(hosts int, list reply) []string {
		for range hosts {
			urls = append(urls, testbed.OnHost(t, len(urls), replyServer(list))+"/mcp")
		}
		return urls[len(urls)-hosts:]
	}
	large := add(300, largest)
	add(20, replyEndless(replyJSON, `{"a":"`+strings.Repeat(replyBlock, 4), "x", 100*time.Millisecond))
	ordinary := add(20, replyResult(`{"tools":`, testbed.TwoTools, "}"))
	replyTrackAll(t, lookout, urls)

	server := lookout.Serve()
	stored := func(urls []string) []string {
		log := server.Output()
		return slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return !strings.Contains(log, url) })
	}
	server.Await("every ordinary host has its run", func() bool { return len(stored(ordinary)) == len(ordinary) })
	for n := range 2 {
		server.Await("another of the largest lists is stored", func() bool { return len(stored(large)) > n })
	}
	server.AwaitOK(server.URL + "/readyz")
	server.Kill()

	var report harness.Report
	if lookout.JSON(&report, "report", ordinary[0]); !report.Signed {
		t.Errorf("an ordinary host has no signed run: %+v", report)
	}
	report.RequireSound(t, 2)
}
