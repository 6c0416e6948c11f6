//go:build linux

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
)

var (
	scaleEndpoints = flag.Int("endpoints", 10_000, "how many endpoints BenchmarkScale has")
	scaleLimit     = flag.Duration("sweep-for", 0, "end BenchmarkScale's first sweep after this time; the second repeats what it reached")
	repeatLimit    = flag.Duration("repeat-for", 0, "end BenchmarkScale's second sweep after this time")
)

const (
	workers = 3
	// lookupSpacing paces each kind of lookup, so that they sample the sweep and take little from it.
	lookupSpacing = 50 * time.Millisecond
	progressEvery = 10 * time.Second
)

// BenchmarkScale has three workers sweep a fleet twice on PostgreSQL, with TLS, 100 ms of latency and
// the registry's mix, while a fourth process answers lookups. The second sweep's runs are unchanged.
// The lookups' baseline is a go-sdk server whose one tool does nothing.
func BenchmarkScale(b *testing.B) {
	n := *scaleEndpoints
	o := newObservatory(b, "postgres", true, "-endpoints", strconv.Itoa(n), "-listed", strconv.Itoa(realLists))
	refs, queries := o.modelQuestions()
	o.multiply(n)
	empty := harness.FreeAddress(b)
	harness.Start(b, harness.FleetCommand(b, "-empty-tool", empty))
	target := func() string {
		listing := rand.IntN(n)
		return fmt.Sprintf(`"org.fleet%07d/%s"`, listing, refs[listing%realLists])
	}

	b.ReportMetric(0, "ns/op")
	limits := map[string]time.Duration{"first": *scaleLimit, "second": *repeatLimit}
	for _, name := range []string{"first", "second"} {
		size, sizes, read, databaseCPU := o.size(), o.relationSizes(), o.rowsRead(), o.postgresCPU()
		api := o.serve("--role", "api")
		loads := lookups("http://"+empty, api.URL, target, queries)
		spent, runs := o.sweepTogether(name, n, limits[name], loads)
		report := func(value float64, unit string) {
			progress("%s sweep: %.4g %s", name, value, unit)
			b.ReportMetric(value, name+"-"+unit)
		}
		report(float64(runs), "runs")
		report(float64(runs)/spent.took.Seconds(), "runs/s")
		report(spent.peakMiB, "worker-peak-MiB")
		report(peakMiB(b, api), "api-peak-MiB")
		api.Terminate()
		report(millisEach(spent.cpu, runs), "cpu-ms/run")
		report(millisEach(o.postgresCPU()-databaseCPU, runs), "postgres-cpu-ms/run")
		report(float64(o.size()-size)/float64(runs), "bytes/run")
		report(float64(o.size())/(1<<20), "archive-MiB")
		for _, l := range loads {
			slices.Sort(l.times)
			report(millisEach(l.percentile(50), 1), l.name+"-p50-ms")
			report(millisEach(l.percentile(99), 1), l.name+"-p99-ms")
			if report(float64(len(l.failures)), l.name+"-failed"); len(l.failures) > len(l.times)/100 {
				b.Errorf("%s sweep: %d of %d calls failed, the first with: %v", name, len(l.failures), len(l.times), l.failures[0])
			}
		}
		o.logGrowth(name+" sweep: bytes", sizes, o.relationSizes(), runs)
		// A statement whose work grows with the archive shows here, from one size to the next.
		o.logGrowth(name+" sweep: rows read", read, o.rowsRead(), runs)
		if name == "first" {
			n = o.makeSweptDue()
		}
	}
}

// sweepTogether runs the workers and the loads until so many runs are stored, and gives the highest peak of a worker.
func (o *observatory) sweepTogether(name string, want int, limit time.Duration, loads []*load) (spent cost, runs int) {
	// Each scrape of /metrics counts the endpoints, which would be a load of its own.
	stored := func() int { return int(o.counts(`SELECT 'runs', coalesce(max(id), 0) FROM runs`)["runs"]) }
	before, began := stored(), time.Now()
	var processes []*harness.Process
	for range workers {
		processes = append(processes, o.serve("--role", "worker"))
	}
	swept := make(chan struct{})
	var callers sync.WaitGroup
	for _, l := range loads {
		callers.Go(func() { l.pace(lookupSpacing, swept) })
	}
	func() {
		defer callers.Wait()
		defer close(swept)
		for logged := began; runs < want && (limit == 0 || time.Since(began) < limit); {
			time.Sleep(time.Second)
			if runs = stored() - before; time.Since(logged) >= progressEvery {
				logged = time.Now()
				progress("%s sweep: %d of %d runs, %.0f a second", name, runs, want, float64(runs)/time.Since(began).Seconds())
			}
		}
		spent.took = time.Since(began)
	}()
	for _, p := range processes {
		metrics := p.Metrics()
		progress("%s sweep: a worker made %.0f runs, of which %.0f were not stored and %.0f were vantage faults",
			name, metrics.Turns(), metrics.Runs("not_stored"), metrics.Runs("vantage_fault"))
		spent.peakMiB = max(spent.peakMiB, peakMiB(o.b, p))
		spent.cpu += o.stop(p)
	}
	// A sweep that is quick because it gave up on servers would show here.
	share := o.counts(`SELECT 'listed', 100 * count(*) FILTER (WHERE tools_uuid = run_uuid) / count(*) FROM states`)["listed"]
	if progress("%s sweep: %d%% gave their list", name, share); share < 55 {
		o.b.Errorf("%d%% of the endpoints gave their list, and 60%% of the fleet is open", share)
	}
	return spent, runs
}

// progress is printed at once, where a benchmark's log is kept until its end.
func progress(format string, args ...any) {
	fmt.Println(time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
