//go:build linux

package faults

import (
	"bufio"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

var kills = flag.Int("kills", 5, "how many processes to kill on each database, half in a sweep and half in a removal")

// killAfter starts a command, and kills it a while after it has printed a cue. It returns the lines
// that were printed, and whether the command was still running.
func killAfter(t *testing.T, cmd *exec.Cmd, cue string, wait time.Duration) (lines []string, killed bool) {
	out := testbed.Must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	testbed.Check(cmd.Start())
	kill := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	seen := false
	for printed := bufio.NewScanner(out); printed.Scan(); {
		if lines = append(lines, printed.Text()); !seen && strings.Contains(printed.Text(), cue) {
			seen = true
			kill.Reset(wait)
		}
	}
	_ = cmd.Wait() // the status is in ProcessState
	if killed = !cmd.ProcessState.Exited(); killed && !seen || !killed && !cmd.ProcessState.Success() {
		t.Errorf("%s: %v\n%s", cmd, cmd.ProcessState, strings.Join(lines, "\n"))
	}
	return lines, killed && seen
}

// Each round kills a sweep and, beside it, a prune or a forget. A run counts as committed once serve has logged it.
func TestKillsDuringSweepsAndRemovalsLoseNothing(t *testing.T) {
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			r, ctx := newRig(t), t.Context()
			driver, address := "sqlite", filepath.Join(r.Data, store.SQLiteFile)+"?_pragma=busy_timeout(20000)"
			if database == "postgres" {
				r.DB = testbed.Postgres(t)
				driver, address = "pgx", r.DB
			}
			// A new order is no event, so each run brings a body that a later prune can drop.
			tools, random := testbed.MadeUpTools(1, 8, 10), rand.New(rand.NewPCG(1, 2))
			reorder := func() {
				random.Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
				r.mock.SetTools(testbed.ToolList(tools))
			}
			reorder()
			r.track()
			r.Run("track", r.urls[0], "--public") // so that the monitor has leaves to watch
			r.Run("run", "--all")
			behind := func(statements ...string) {
				db := testbed.Must(sql.Open(driver, address))
				defer db.Close()
				for _, statement := range statements {
					testbed.Must(db.ExecContext(ctx, statement))
				}
			}
			memory, listen := filepath.Join(t.TempDir(), "monitor.json"), harness.FreeAddress(t)
			check := func() {
				r.Run("fsck")
				server := harness.Start(t, r.Command("serve", "--role", "api", "--listen", listen))
				server.AwaitOK("http://" + listen + "/readyz")
				r.Run("monitor", "http://"+listen, "--state", memory)
				server.Terminate()
			}
			check()

			committed, counts := map[string]string{}, map[string]int{}
			// The wait before a removal is killed follows how long one takes, so that most are cut short, at any step.
			longest := map[string]time.Duration{"prune": 40 * time.Millisecond, "forget": 40 * time.Millisecond}
			for round := 0; counts["sweep"]+counts["prune"]+counts["forget"] < *kills && !t.Failed(); round++ {
				reorder()
				removal, cue := []string{"prune", "--yes", "--before", time.Now().Format(time.RFC3339Nano)}, "would lose"
				if round%5 == 2 {
					mistake := fmt.Sprint(r.urls[0], "/mistake", round)
					r.Run("track", mistake, "--not-secret", fmt.Sprint("--public=", round%2 == 0))
					removal, cue = []string{"forget", "--yes", mistake}, "To be erased"
				}
				behind(`UPDATE hosts SET turn = NULL, free_at = 0, ready_at = 0`, `UPDATE endpoints SET due_at = 0`) // in place of waiting for leases to run out
				name := removal[0]
				sweepWait, removalWait := time.Duration(random.Int64N(int64(150*time.Millisecond))), time.Duration(random.Int64N(int64(longest[name])))
				var removing sync.WaitGroup
				var cutShort bool
				removing.Go(func() { _, cutShort = killAfter(t, r.Command(removal...), cue, removalWait) })
				lines, _ := killAfter(t, r.Command("serve", "--role", "worker", "--interval", "1s", "--host-gap", "0s"), `"run_id"`, sweepWait)
				removing.Wait()
				if counts["sweep"]++; cutShort {
					counts[name]++
					longest[name] += longest[name] / 10
				} else {
					longest[name] = max(longest[name]*2/3, time.Millisecond)
				}
				for _, line := range lines {
					var run struct {
						Endpoint string
						RunID    string `json:"run_id"`
					}
					if json.Unmarshal([]byte(line), &run) == nil && run.RunID != "" && !strings.Contains(run.Endpoint, "mistake") {
						committed[run.RunID] = run.Endpoint
					}
				}
				if round%50 == 49 {
					check()
					t.Logf("killed so far: %v", counts)
				}
			}

			r.Run("prune", "--yes", "--before", time.Now().Format(time.RFC3339Nano))
			check()
			archive := testbed.Must(store.Open(ctx, store.Options{Dir: r.Data, PostgresURL: r.DB}))
			defer archive.Close()
			acknowledged, pruned := len(committed), 0
			for _, e := range testbed.Must(archive.Endpoints.Page(ctx, 0, 10000)) {
				for _, head := range testbed.Must(archive.Runs.Heads(ctx, e.ID, 1<<20)) {
					if delete(committed, head.ID); head.Dropped == store.Pruned {
						pruned++
					}
				}
			}
			if len(committed) > 0 || acknowledged == 0 || pruned == 0 || testbed.Must(archive.Retention.ErasurePending(ctx)) {
				t.Errorf("%d runs were pruned, and of %d these were lost: %v", pruned, acknowledged, committed)
			}
			t.Logf("killed: %v; %d runs were committed, and %d pruned", counts, acknowledged, pruned)
		})
	}
}

func TestServeKeepsOnlyWhatItIsToldToAndForgetsWhileItServes(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { keepAndForget(t, newRig(t)) })
	t.Run("postgres", func(t *testing.T) {
		r := newRig(t)
		r.DB = testbed.Postgres(t)
		keepAndForget(t, r)
	})
}

func keepAndForget(t *testing.T, r *rig) {
	r.track()
	server := r.Serve(append(sweepFlags(), "--keep", "1s")...)
	awaitLog(server, `"pruned"`)
	logged := r.awaitRuns(server)
	r.Run("forget", "--yes", r.urls[1])
	if status, body := get(server.URL + "/api/v1/report?target=" + r.urls[1]); !strings.Contains(body, `"unknown"`) {
		t.Errorf("what was forgotten gives %d: %.300s", status, body)
	}
	var list struct {
		Runs []struct {
			ID      string `json:"run_id"`
			Dropped string `json:"evidence_dropped"`
		}
	}
	server.Await("the first run is pruned", func() bool {
		_, body := get(server.URL + "/api/v1/runs?limit=90&target=" + r.urls[0])
		testbed.Check(json.Unmarshal([]byte(body), &list))
		return list.Runs[len(list.Runs)-1].Dropped == "pruned"
	})
	oldest := "?target=" + r.urls[0] + "&run_id=" + list.Runs[len(list.Runs)-1].ID
	for path, want := range map[string]int{"/api/v1/bundle" + oldest: 404, "/api/v1/attestation" + oldest: 200, "/servers/" + strings.TrimPrefix(r.urls[0], "http://"): 200} {
		if status, body := get(server.URL + path); status != want || !strings.Contains(body, "pruned") || strings.Contains(body, "damaged") {
			t.Errorf("%s gives %d: %.300s", path, status, body)
		}
	}
	if strings.Contains(server.Output(), "a periodic job failed") {
		t.Error("a prune failed")
	}
	r.finish(server, logged)
}
