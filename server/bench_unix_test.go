//go:build unix

package server_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
)

// processorTime is this process's, which other work on the machine does not inflate.
func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPages sets each page at 100,000 listings beside the same page at 1,000.
func BenchmarkPages(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		i := newInstance(b, server.Options{})
		i.Watch("acme/tides", testbed.TwoTools)
		i.fill(b, 0, size)
		// Every endpoint gets a copy of one real state. One in ten is silent, and one in a thousand is on HTTP+SSE.
		db := must(sql.Open("sqlite", filepath.Join(i.Dir, store.SQLiteFile)))
		must(db.Exec(`INSERT INTO states SELECT e.id, run_uuid, observed_at, iif(e.id % 10 = 3, 'S', outcome), iif(e.id % 1000 = 7, 'sse', transport), revision, auth_required,
			tool_count, changed_at, fault_at, tools_digest, tools_uuid, tools_at, base_id, bodies_key, summary,
			iif(e.id % 10 = 3, 'silent', availability), fault_alerted FROM endpoints e, (SELECT * FROM states LIMIT 1) WHERE e.id > 1`))
		_ = db.Close()
		for _, page := range [][2]string{
			{"overview", "/"}, {"overview counted afresh", "/"}, {"first page", "/servers"}, {"last page", "/servers?after=" + numbered(size-51)},
			{"common filter", "/servers?availability=silent"}, {"rare filter", "/servers?transport=sse"}, {"unmet filter", "/servers?auth=true"},
			{"unmet kind", "/servers?kind=x402"}, {"search", "/servers?q=weather"}, {"search and unmet filter", "/servers?q=weather&auth=true"}, {"report", "/servers/acme/tides"},
		} {
			b.Run(fmt.Sprint(size, " listings/", page[0]), func(b *testing.B) {
				get(b, i, page[1])
				began := processorTime()
				for b.Loop() {
					if strings.HasSuffix(page[0], "afresh") {
						i.Pass(time.Minute)
					}
					get(b, i, page[1])
				}
				b.ReportMetric((processorTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
			})
		}
	}
}
