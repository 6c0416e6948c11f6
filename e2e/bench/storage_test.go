//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	station "github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
)

// BenchmarkChangedRun gives the growth of the whole compacted database for each run that sees a change, and so counts
// the observation, the bodies, the saved list, the events, the log and the indexes. Its baseline is the list under gzip.
func BenchmarkChangedRun(b *testing.B) {
	const short, long = 20, 545 // words a description, which make lists of 0.3 and 3.7 MB
	reword := func(tools []string, run int) []string {
		tools[run*37%len(tools)] = testbed.MadeUpTools(uint64(run+2), len(tools), short)[run*37%len(tools)]
		return tools
	}
	reorder := func(tools []string, run int) []string {
		rand.New(rand.NewPCG(uint64(run), 0)).Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
		return tools
	}
	replace := func(tools []string, run int) []string { return testbed.MadeUpTools(uint64(run+2), len(tools), long) }
	for _, c := range []struct {
		name        string
		words, runs int
		change      func(tools []string, run int) []string
	}{{"one-of-1000", short, 64, reword}, {"reordered", short, 64, reorder}, {"reordered-large", long, 8, reorder}, {"all-new", long, 4, replace}} {
		for _, database := range []string{"sqlite", "postgres"} {
			b.Run(c.name+"/"+database, func(b *testing.B) {
				address := ""
				if database == "postgres" {
					address = testbed.Postgres(b)
				}
				o, tools := station.NewOn(b, address), testbed.MadeUpTools(1, 1000, c.words)
				server := o.Watch("acme/tides", testbed.ToolList(tools))
				before := compactedSize(b, o)
				for run := range c.runs {
					tools = c.change(tools, run)
					server.SetTools(testbed.ToolList(tools))
					if o.Run("acme/tides"); o.Endpoint("acme/tides").State.Tools.SeenAt != o.Now() {
						b.Fatal("the list was not read")
					}
				}
				var compressed bytes.Buffer
				w := gzip.NewWriter(&compressed)
				listed, err := strings.NewReader(testbed.ToolList(tools)).WriteTo(w)
				check(b, err)
				check(b, w.Close())
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(compactedSize(b, o)-before)/float64(c.runs)/1024, "KiB/run")
				b.ReportMetric(float64(compressed.Len())/1024, "gzip-KiB")
				b.ReportMetric(float64(listed)/1024, "list-KiB")
			})
		}
	}
}

// compactedSize leaves out free pages and dead rows, which later runs use again. It has the archive compacted as after a forget.
func compactedSize(b *testing.B, o *station.Observatory) int64 {
	ctx := b.Context()
	check(b, o.Ledger.Advance(ctx))
	o.Put(store.Listing{Ref: "acme/scratch"})
	plan := testbed.Must(o.Store.Retention.PlanForget(ctx, testbed.Must(o.Store.Listings.ByRef(ctx, "acme/scratch")).ID, nil))
	testbed.Must(o.Ledger.Forget(ctx, plan))
	check(b, o.Store.Retention.Compact(ctx))
	return testbed.Must(o.Store.Retention.Size(ctx))
}
