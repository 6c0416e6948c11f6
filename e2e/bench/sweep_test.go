//go:build linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcplookout/lookout/store"
)

// BenchmarkSweep times the first sweep of a fleet with TLS, 100 ms of latency and the registry's mix,
// at two sizes. A first sweep is the dearest: every list is new, and is stored and indexed.
func BenchmarkSweep(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		var smallest time.Duration
		for _, n := range []int{5000, 50000} {
			b.Run(fmt.Sprint(database, "-", n), func(b *testing.B) {
				o := newObservatory(b, database, true, "-endpoints", fmt.Sprint(n))
				spent := o.sweep(n + 1)
				took := spent.took
				if smallest == 0 {
					smallest = took
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(took.Seconds(), "seconds")
				b.ReportMetric(took.Seconds()/smallest.Seconds(), "x-smallest")
				b.ReportMetric(float64(n)/took.Seconds(), "runs/s")
				b.ReportMetric(spent.peakMiB, "peak-MiB")
				b.ReportMetric(millisEach(spent.cpu, n), "cpu-ms/run")

				// A sweep that is quick because it gave up on servers would show here.
				var listed, silent float64
				for _, e := range o.endpoints() {
					if e.State.Tools.Digest != "" {
						listed++
					}
					if e.State.Outcome == store.Silent {
						silent++
					}
				}
				b.ReportMetric(100*listed/float64(n), "%listed")
				b.ReportMetric(100*silent/float64(n), "%silent")
			})
		}
	}
}
