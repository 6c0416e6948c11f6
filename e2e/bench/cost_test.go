//go:build linux

package bench

import (
	"crypto/tls"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/store"
)

const (
	// costEndpoints serves each real list six times.
	costEndpoints = 6 * realLists
	// millionRate is the runs a second of a million endpoints every 12 hours.
	millionRate = 23
)

// BenchmarkUnchangedRun gives the CPU and the disk space that a signed, stored and logged run of an
// unchanged server costs lookout serve, beside the CPU that the Go SDK's client needs to connect to
// the same servers and list their tools.
func BenchmarkUnchangedRun(b *testing.B) {
	for _, c := range []struct {
		name, database string
		useTLS, paced  bool
	}{
		{name: "sqlite", database: "sqlite"},
		{name: "sqlite-tls", database: "sqlite", useTLS: true},
		{name: "sqlite-paced", database: "sqlite", paced: true},
		{name: "postgres", database: "postgres"},
	} {
		b.Run(c.name, func(b *testing.B) {
			n, spacing := costEndpoints, time.Duration(0)
			if c.paced {
				n, spacing = realLists, time.Second/millionRate
			}
			o := newObservatory(b, c.database, c.useTLS, "-endpoints", fmt.Sprint(n), "-all-open", "-latency", "0")
			o.sweep(n+1, "--host-gap", "0")
			o.Run("untrack", "lookout/self")
			endpoints := o.endpoints()
			o.makeDue(endpoints, spacing)

			size, parts, databaseCPU := o.size(), o.relationSizes(), o.postgresCPU()
			spent := o.sweep(n, "--role", "worker")
			cpu, sdk := millisEach(spent.cpu, n), millisEach(o.listWithSDK(endpoints, spacing), n)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cpu, "cpu-ms/run")
			b.ReportMetric(sdk, "sdk-cpu-ms/list")
			b.ReportMetric(cpu/sdk, "x-sdk")
			if o.postgres != nil {
				b.ReportMetric(millisEach(o.postgresCPU()-databaseCPU, n), "postgres-cpu-ms/run")
			}
			b.ReportMetric(float64(o.size()-size)/float64(n), "bytes/run")
			o.logGrowth("bytes", parts, o.relationSizes(), n)
		})
	}
}

func (o *observatory) makeDue(endpoints []store.Endpoint, spacing time.Duration) {
	o.withStore(func(archive *store.Store) {
		first := time.Now().Add(min(100*spacing, 2*time.Second))
		for i, e := range endpoints {
			rested := first.Add(time.Hour) // past any gap that the last sweep left on the host
			turn, err := archive.Schedule.TakeLease(o.b.Context(), e.ID, rested, rested)
			check(o.b, err)
			check(o.b, archive.Schedule.EndLease(o.b.Context(), turn, store.Cooldown{Until: time.Now()}, first.Add(time.Duration(i)*spacing)))
		}
	})
}

// size is the whole archive, with its indexes. Pages that SQLite has freed are left out, or runs that
// reuse them would seem to cost nothing. PostgreSQL's dead rows are left in.
func (o *observatory) size() (bytes int64) {
	driver, address, query := "pgx", o.DB, `SELECT pg_database_size(current_database())`
	if o.postgres == nil {
		driver, address = "sqlite", filepath.Join(o.Data, store.SQLiteFile)
		query = `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
	}
	db, err := sql.Open(driver, address)
	check(o.b, err)
	defer db.Close()
	check(o.b, db.QueryRowContext(o.b.Context(), query).Scan(&bytes))
	return bytes
}

// listWithSDK returns the CPU time that this process needs to connect to each endpoint and list its tools.
func (o *observatory) listWithSDK(endpoints []store.Endpoint, spacing time.Duration) time.Duration {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // as lookout serve does
	roots := o.rootPool()
	client := mcp.NewClient(&mcp.Implementation{Name: "baseline", Version: "1"}, nil)
	var listed atomic.Int64
	var group errgroup.Group
	group.SetLimit(64)
	before := ownCPU(o.b)
	for _, e := range endpoints {
		time.Sleep(spacing)
		group.Go(func() error {
			transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
			defer transport.CloseIdleConnections()
			session, err := client.Connect(o.b.Context(),
				&mcp.StreamableClientTransport{Endpoint: e.URL, HTTPClient: &http.Client{Transport: transport}, DisableStandaloneSSE: true}, nil)
			if err != nil {
				return err
			}
			if _, err := session.ListTools(o.b.Context(), nil); err == nil {
				listed.Add(1)
			}
			return session.Close()
		})
	}
	check(o.b, group.Wait())
	if int(listed.Load()) < len(endpoints)*99/100 {
		o.b.Fatalf("the SDK listed only %d of %d", listed.Load(), len(endpoints))
	}
	return ownCPU(o.b) - before
}

func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
