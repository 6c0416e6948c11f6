//go:build unix

// Package cluster tests several lookout processes on one PostgreSQL.
package cluster

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const hosts, endpointsPerHost = 60, 10

// count gives -1 while the database is down.
func count(t *testing.T, database, query string) (n int) {
	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		return -1
	}
	defer conn.Close(t.Context())
	if conn.QueryRow(t.Context(), query).Scan(&n) != nil {
		return -1
	}
	return n
}

func trackFleet(t *testing.T, lookout *harness.Lookout) {
	var urls []string
	server := testbed.NewServer(t)
	for host := range hosts {
		var inFlight atomic.Int32
		origin := testbed.OnHost(t, host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if inFlight.Add(1) > 1 {
				t.Errorf("two runs at once on %s", r.Host)
			}
			time.Sleep(20 * time.Millisecond)
			inFlight.Add(-1)
			server.ServeHTTP(w, r)
		}))
		for n := range endpointsPerHost {
			urls = append(urls, fmt.Sprintf("%s/mcp?n=%d", origin, n))
		}
	}
	file := filepath.Join(t.TempDir(), "urls.txt")
	if err := os.WriteFile(file, []byte(strings.Join(urls, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	lookout.Run("track", "--from", file, "--not-secret")
}

func get(t *testing.T, url string) (int, string) {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestThreeWorkersStoreEachDueRunOnceThroughAKillAndADatabaseCrash(t *testing.T) {
	testbed.Slow(t)
	postgres := testbed.StartPostgres(t)
	lookout := harness.New(t)
	lookout.DB = postgres.Database(t)
	api := lookout.Serve("--role", "api")
	var workers []*harness.Process
	for range 3 {
		workers = append(workers, lookout.Serve("--role", "worker", "--workers", "6", "--host-gap", "50ms"))
	}
	const due = hosts*endpointsPerHost + 1 // and lookout/self
	stored := func(least int) func() bool {
		return func() bool { return count(t, lookout.DB, `SELECT count(*) FROM runs`) >= least }
	}
	trackFleet(t, lookout)

	testbed.Eventually(t, "each worker has stored runs", func() bool {
		for _, worker := range workers {
			if strings.Count(worker.Output(), `"outcome":"qualified"`) < 10 {
				return false
			}
		}
		return true
	})
	workers[0].Kill()

	testbed.Eventually(t, "a third is stored", stored(due/3))
	before := count(t, lookout.DB, `SELECT count(*) FROM runs`)
	postgres.Crash()
	if before >= due {
		t.Fatal("the sweep was over before the database crashed")
	}
	if status, _ := get(t, api.URL+"/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz gave %d without a database", status)
	}
	if status, _ := get(t, api.URL+"/healthz"); status != http.StatusOK {
		t.Errorf("/healthz gave %d without a database", status)
	}
	postgres.Start(t)

	testbed.Eventually(t, "nothing is due, and the log has caught up", func() bool {
		_, metrics := get(t, api.URL+"/metrics")
		return strings.Contains(metrics, "\nlookout_queue_depth 0\n") && strings.Contains(metrics, "\nlookout_log_queue_depth 0\n")
	})
	for query, want := range map[string]int{
		`SELECT count(*) FROM runs`: due,
		`SELECT count(DISTINCT endpoint_id) FROM runs WHERE outcome = 'Q' AND key_id IS NOT NULL`: due,
		`SELECT count(*) FROM log_leaves`:         1, // lookout/self
		`SELECT count(*) FROM private_log_leaves`: due - 1,
		`SELECT count(*) FROM events`:             0,
	} {
		if got := count(t, lookout.DB, query); got != want {
			t.Errorf("%s gave %d, want %d", query, got, want)
		}
	}
	lookout.Run("fsck")
	for _, worker := range workers[1:] {
		if status := worker.Terminate(); status != 0 {
			t.Errorf("a worker ended with %d", status)
		}
	}
}
