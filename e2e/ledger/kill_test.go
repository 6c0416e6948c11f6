// Package ledger tests the log and the keys through running processes.
package ledger

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/store"
)

// witness keeps every checkpoint that it is served.
type witness struct {
	mu     sync.Mutex
	served map[string]bool
	size   int64
}

func (w *witness) watch(ctx context.Context, origin string) {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		// Asking for a proof makes this process sequence too, beside the scheduled sequencer.
		_, _ = harness.Get(origin + "/api/v1/attestation?target=lookout/self")
		signed, err := harness.Get(origin + "/log/checkpoint")
		if err != nil {
			continue
		}
		head, _ := attest.UnverifiedCheckpoint(signed)
		w.mu.Lock()
		w.served[string(signed)], w.size = true, max(w.size, head.Size)
		w.mu.Unlock()
	}
}

func (w *witness) largest() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.size
}

func TestTheLogSurvivesRepeatedKills(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { killRepeatedly(t, harness.New(t)) })
	t.Run("postgres", func(t *testing.T) {
		lookout := harness.New(t)
		lookout.DB = testbed.Postgres(t)
		killRepeatedly(t, lookout)
	})
}

func killRepeatedly(t *testing.T, lookout *harness.Lookout) {
	t.Parallel()
	const hostsPerRound = 25
	rounds := 4
	if testing.Short() {
		rounds = 2
	}
	mock, random := testbed.NewServer(t), rand.New(rand.NewPCG(1, 2))
	seen := &witness{served: map[string]bool{}}
	for round := range rounds {
		// A killed process's hosts stay leased for a while, so each round brings new ones.
		var urls []string
		for i := range hostsPerRound {
			urls = append(urls, testbed.OnHost(t, round*hostsPerRound+i, mock)+"/mcp")
		}
		list := filepath.Join(t.TempDir(), "urls")
		testbed.Check(os.WriteFile(list, []byte(strings.Join(urls, "\n")), 0o600))
		lookout.Run("track", "--from", list, "--public")

		before := seen.largest()
		ctx, stop := context.WithCancel(t.Context())
		var watchers sync.WaitGroup
		var servers []*harness.Process
		for range 2 {
			server := lookout.Serve("--interval", "1s", "--host-gap", "0")
			servers = append(servers, server)
			watchers.Go(func() { seen.watch(ctx, server.URL) })
		}
		servers[0].Await("the log grows", func() bool { return seen.largest() > before+hostsPerRound })
		for _, server := range servers {
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			server.Kill()
		}
		stop()
		watchers.Wait()
	}

	signed := signedLeaves(t, lookout)
	server := lookout.Serve()
	var times map[sign.Leaf]int
	server.Await("every signed run is in the log", func() bool {
		times = countLeaves(server.URL)
		for _, leaf := range signed {
			if times[leaf] == 0 {
				return false
			}
		}
		return true
	})
	for leaf, n := range times {
		if n != 1 {
			t.Errorf("leaf %x is in the log %d times", leaf, n)
		}
	}

	document := harness.GetJSON[*keys.Document]("%s/.well-known/lookout-keys.json", server.URL)
	latest := testbed.Must(attest.OpenCheckpoint(testbed.Must(harness.Get(server.URL+"/log/checkpoint")), document))
	for text := range seen.served {
		old := testbed.Must(attest.OpenCheckpoint([]byte(text), document))
		proof := harness.GetJSON[struct{ Hashes tlog.TreeProof }]("%s/log/consistency?from=%d&to=%d", server.URL, old.Size, latest.Size).Hashes
		if old.Origin != latest.Origin || old.Size > 0 && tlog.CheckTree(proof, latest.Size, latest.Root, old.Size, old.Root) != nil {
			t.Errorf("%+v was served, and is not consistent with %+v", old, latest)
		}
	}
	lookout.Run("fsck")
	t.Logf("%d kills, %d signed runs, %d checkpoints", 2*rounds, len(signed), len(seen.served))
	if len(signed) < rounds*hostsPerRound || len(seen.served) < rounds {
		t.Error("that was too little load to show anything")
	}
}

// signedLeaves computes the leaf of each signed run from its stored payload.
func signedLeaves(t *testing.T, lookout *harness.Lookout) (leaves []sign.Leaf) {
	archive := testbed.Must(store.Open(t.Context(), store.Options{Dir: lookout.Data, PostgresURL: lookout.DB}))
	defer archive.Close()
	for run, err := range archive.Audit.Runs(t.Context()) {
		if err != nil || run.Unreadable || !run.Value.Signed() {
			t.Fatalf("run %d: %v, %v, %s", run.ID, err, run.Unreadable, run.Value.UnsignedReason)
		}
		leaves = append(leaves, sign.NewLeaf(attest.TypeRun, run.Value.Payload))
	}
	return leaves
}

func countLeaves(origin string) map[sign.Leaf]int {
	times := map[sign.Leaf]int{}
	for start := 0; ; {
		page := harness.GetJSON[struct{ Leaves [][]byte }]("%s/log/leaves?start=%d", origin, start).Leaves
		if len(page) == 0 {
			return times
		}
		for _, leaf := range page {
			times[sign.Leaf(leaf)]++
		}
		start += len(page)
	}
}
