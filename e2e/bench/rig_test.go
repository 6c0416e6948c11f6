//go:build linux

// Package bench measures the built binary against a loopback fleet. Every figure has its baseline
// in the same run. docs/performance.md has the commands and the results.
package bench

import (
	"bufio"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/store"
	"github.com/mcplookout/lookout/internal/testbed"
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func fleetCommand(b *testing.B, args ...string) *exec.Cmd {
	binary := filepath.Join(testbed.Root(), "bin", "fleet")
	if out, err := exec.Command("go", "build", "-o", binary, "../fleet").CombinedOutput(); err != nil {
		b.Fatalf("building the fleet: %v\n%s", err, out)
	}
	return exec.Command(binary, args...)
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
	registry := harness.FreeAddress(b)
	o.fleet = harness.Start(b, fleetCommand(b, append(fleetArgs, "-lists", testbed.Data(b, "tools/lists"), "-ca", o.roots,
		"-port", strconv.Itoa(testbed.FreePort(b)), "-registry", registry)...))
	o.fleet.AwaitOK("http://" + registry)
	o.Run("sync", "--registry", "http://"+registry)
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

// sweep serves until that many runs are stored and logged, and returns the stopped process.
func (o *observatory) sweep(runs int, args ...string) (*harness.Process, time.Duration) {
	began := time.Now()
	p := o.serve(args...)
	for stored := 0.0; stored < float64(runs); time.Sleep(max(250*time.Millisecond, time.Since(began)/100)) {
		metrics := scrape(o.b, p)
		if metrics[`lookout_runs_total{outcome="not_stored"}`]+metrics[`lookout_runs_total{outcome="vantage_fault"}`] > 0 {
			o.b.Fatalf("runs were lost: %v", metrics)
		}
		stored = metrics.runs()
	}
	took := time.Since(began)
	if status := p.Terminate(); status != 0 {
		o.b.Fatalf("exit status %d", status)
	}
	return p, took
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
		all, err := archive.Endpoints(o.b.Context(), 0, 1<<30)
		check(o.b, err)
		for _, e := range all {
			if e.Watched && !e.Trusted {
				fleet = append(fleet, e)
			}
		}
	})
	return fleet
}

type metrics map[string]float64

func scrape(b *testing.B, p *harness.Process) metrics {
	response, err := http.Get(p.URL + "/metrics")
	check(b, err)
	defer response.Body.Close()
	found := metrics{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if name, value, _ := strings.Cut(lines.Text(), " "); strings.HasPrefix(name, "lookout_") && !strings.Contains(name, "duration") {
			found[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return found
}

func (m metrics) runs() (n float64) {
	for name, value := range m {
		if strings.HasPrefix(name, "lookout_runs_total") {
			n += value
		}
	}
	return n
}

func cpuOf(p *harness.Process) time.Duration {
	return p.Cmd.ProcessState.UserTime() + p.Cmd.ProcessState.SystemTime()
}

func peakMiB(p *harness.Process) float64 {
	return float64(p.Cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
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
