package catalogue

import (
	"net/http"
	"runtime"
	"testing"
	"time"
)

// BenchmarkSync reads 100,000 listings twice. The heap is what the sync holds on to, beyond the
// stand-in's own records; a page's time bounds that of any transaction.
func BenchmarkSync(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	for b.Loop() {
		w := newWorld(b)
		w.fill(100_000)
		before, peak, pages := heap(), 0.0, 0
		w.Fault(func(http.ResponseWriter, *http.Request) bool {
			if pages++; pages%200 == 0 {
				peak = max(peak, heap())
			}
			return false
		})
		for _, unit := range []string{"s/first", "s/unchanged"} {
			start := time.Now()
			if s := w.sync(true); s.Listings != 100_000 {
				b.Fatalf("%+v", s)
			}
			b.ReportMetric(time.Since(start).Seconds(), unit)
		}
		b.ReportMetric(peak-before, "MiB-live")
	}
}
