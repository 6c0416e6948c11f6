//go:build linux

// Package soak runs the built binary under sweeps and lookups for a long time, and compares what it
// holds early and late.
package soak

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

var (
	duration    = flag.Duration("duration", 15*time.Minute, "how long the soak lasts")
	usePostgres = flag.Bool("postgres", false, "keep the archive in PostgreSQL")
)

const (
	endpoints = 600
	interval  = 20 * time.Second
	// The soak is cut into parts. The first fills the caches, so "early" is the second.
	parts, samplesPerPart = 5, 30
	// A figure is flat if it ends under this multiple of its early value, plus its slack.
	mostGrowth = 1.1
)

var figures = []struct {
	name, metric string
	unit, slack  float64
}{
	{"resident-MiB", "process_resident_memory_bytes", 1 << 20, 16},
	{"heap-goal-MiB", "go_memstats_next_gc_bytes", 1 << 20, 16}, // a multiple of the live heap
	{"goroutines", "go_goroutines", 1, 50},
	{"descriptors", "process_open_fds", 1, 20},
}

func BenchmarkSoak(b *testing.B) {
	lookout, port, roots := harness.New(b), testbed.FreePort(b), filepath.Join(b.TempDir(), "roots.pem")
	lookout.Env, lookout.CapMiB = []string{"SSL_CERT_FILE=" + roots}, 512
	if *usePostgres {
		lookout.DB = testbed.Postgres(b)
	}
	fleet := harness.StartFleet(b, port, roots, "-endpoints", strconv.Itoa(endpoints), "-restless", "-latency", "20ms")
	lookout.Run("sync", "--registry", fleet.URL)
	server := lookout.Serve("--interval", interval.String(), "--allow-net", "127.0.0.0/8", "--allow-requests-to", "127.0.0.0/8",
		"--trusted-proxy", "127.0.0.1", "--rate-limit", "600", "--public-metrics", "--log-level", "warn")

	fillAddresses(server.URL)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	callers := startCallers(ctx, b, server.URL, port)
	var samples []harness.Metrics
	for tick := time.Tick(*duration / (parts * samplesPerPart)); len(samples) < parts*samplesPerPart; {
		<-tick
		sample := server.Metrics()
		if len(sample) == 0 {
			b.Fatal("the server no longer answers")
		}
		samples = append(samples, sample)
	}
	stop()
	callers.Wait()

	b.ReportMetric(0, "ns/op")
	reportFigures(b, samples)
	last := samples[len(samples)-1]
	b.ReportMetric(last.Turns(), "runs")
	b.ReportMetric(float64(callers.answered.Load()), "answers")
	b.ReportMetric(float64(callers.observed.Load()), "requested-checks")
	if lost := last.Runs("not_stored") + last["lookout_panics_total"]; lost > 0 || last.Runs("qualified") == 0 || callers.observed.Load() == 0 {
		b.Errorf("%v runs were lost, %v qualified, and %d were made on request", lost, last.Runs("qualified"), callers.observed.Load())
	}
	if status := server.Terminate(); status != 0 {
		b.Errorf("exit status %d", status)
	}
	lookout.Run("fsck")
}

func reportFigures(b *testing.B, samples []harness.Metrics) {
	for _, figure := range figures {
		var medians []float64
		for part := range slices.Chunk(samples, samplesPerPart) {
			var values []float64
			for _, sample := range part {
				values = append(values, sample[figure.metric]/figure.unit)
			}
			slices.Sort(values)
			medians = append(medians, values[len(values)/2])
		}
		early, late := medians[1], medians[parts-1]
		b.Log(figure.name, "by fifths:", fmt.Sprintf("%.0f", medians))
		b.ReportMetric(early, "early-"+figure.name)
		b.ReportMetric(late, "late-"+figure.name)
		if early == 0 || late > mostGrowth*early+figure.slack {
			b.Errorf("%s went from %.0f to %.0f", figure.name, early, late)
		}
	}
}
