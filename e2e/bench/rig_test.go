//go:build linux

// Package bench measures the built binary against a loopback fleet. Every figure has its baseline
// in the same run. docs/reference/performance.md has the commands and the results.
package bench

import (
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

// realLists is how many tool lists the fleet has.
const realLists = 853

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// observatory is an archive that lists a running fleet.
type observatory struct {
	*harness.Lookout
	b        *testing.B
	fleet    *harness.Process
	postgres *testbed.PostgresServer // nil on SQLite
	roots    string                  // empty without TLS
}

func newObservatory(b *testing.B, database string, useTLS bool, fleetArgs ...string) *observatory {
	o := &observatory{Lookout: harness.New(b), b: b}
	if database == "postgres" {
		o.postgres = testbed.StartPostgres(b)
		o.DB = o.postgres.Database(b)
	}
	if useTLS {
		o.roots = filepath.Join(b.TempDir(), "roots.pem")
		o.Env = append(o.Env, "SSL_CERT_FILE="+o.roots)
	}
	o.fleet = harness.StartFleet(b, testbed.FreePort(b), o.roots, fleetArgs...)
	o.Run("sync", "--registry", o.fleet.URL)
	return o
}

func (o *observatory) rootPool() *x509.CertPool {
	roots := x509.NewCertPool()
	if pem, err := os.ReadFile(o.roots); err == nil {
		roots.AppendCertsFromPEM(pem)
	}
	return roots
}

// serve starts lookout serve with its defaults, and leave to probe loopback.
func (o *observatory) serve(args ...string) *harness.Process {
	return o.Serve(append(args, "--allow-net", "127.0.0.0/8", "--log-level", "warn")...)
}

// cost is what a process spent.
type cost struct {
	took, cpu time.Duration
	peakMiB   float64
}

// sweep serves until that many runs are stored and logged.
func (o *observatory) sweep(runs int, args ...string) cost {
	began := time.Now()
	p := o.serve(args...)
	for stored := 0.0; stored < float64(runs); time.Sleep(max(250*time.Millisecond, time.Since(began)/100)) {
		metrics := p.Metrics()
		if len(metrics) == 0 || metrics.Runs("not_stored")+metrics.Runs("vantage_fault") > 0 {
			o.b.Fatalf("runs were lost: %v", metrics)
		}
		stored = metrics.Turns()
	}
	spent := cost{took: time.Since(began), peakMiB: peakMiB(o.b, p)}
	spent.cpu = o.stop(p)
	return spent
}

// stop ends a process, and returns all the CPU time that it used.
func (o *observatory) stop(p *harness.Process) time.Duration {
	if status := p.Terminate(); status != 0 {
		o.b.Fatalf("exit status %d", status)
	}
	return p.Cmd.ProcessState.UserTime() + p.Cmd.ProcessState.SystemTime()
}

func (o *observatory) withStore(work func(*store.Store)) {
	archive, err := store.Open(o.b.Context(), store.Options{Dir: o.Data, PostgresURL: o.DB})
	check(o.b, err)
	work(archive)
	check(o.b, archive.Close())
}

// endpoints returns the fleet's endpoints, as the archive has them.
func (o *observatory) endpoints() (fleet []store.Endpoint) {
	o.withStore(func(archive *store.Store) {
		all, err := archive.Endpoints.Page(o.b.Context(), 0, 1<<30)
		check(o.b, err)
		for _, e := range all {
			if e.Watched && !e.Trusted {
				fleet = append(fleet, e)
			}
		}
	})
	return fleet
}

// peakMiB asks about a running process. The peak in its exit status would include ours, from before its exec.
func peakMiB(b *testing.B, p *harness.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	check(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	check(b, err)
	return kibibytes / 1024
}

// postgresCPU is the time used by the server's processes that have ended, as a connection's does with it.
func (o *observatory) postgresCPU() time.Duration {
	if o.postgres == nil {
		return 0
	}
	time.Sleep(time.Second)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", o.postgres.PID()))
	check(o.b, err)
	ticks := 0
	for _, field := range strings.Fields(string(stat))[13:17] {
		n, _ := strconv.Atoi(field)
		ticks += n
	}
	return time.Duration(ticks) * time.Second / 100
}

func millisEach(total time.Duration, n int) float64 { return total.Seconds() * 1000 / float64(n) }
