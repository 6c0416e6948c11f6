package toolset_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/costly"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// versions is a saved list, and a later one that differs throughout.
type versions struct{ before, after []byte }

// work is something done to lists. It returns how many bytes it read.
type work struct {
	name string
	do   func(*testing.B, versions) int
}

// Each starts from the saved bytes.
var works = []work{
	{"check", func(_ *testing.B, v versions) int {
		check.Run(observation.OfFile("list", v.after, time.Time{}), nil)
		return len(v.after)
	}},
	{"diff", func(b *testing.B, v versions) int {
		diff(b, parse(b, v.before), parse(b, v.after))
		return len(v.before) + len(v.after)
	}},
	{"hygiene", func(b *testing.B, v versions) int {
		hygiene.Scan(parse(b, v.after))
		return len(v.after)
	}},
}

var decoding = work{"encoding-json", func(b *testing.B, v versions) int {
	var decoded any
	if err := json.Unmarshal(v.after, &decoded); err != nil {
		b.Fatal(err)
	}
	return len(v.after)
}}

// perByte is the time and the allocation that one byte of input costs.
type perByte struct{ nanoseconds, bytes float64 }

// measure also reports the ratios to a smaller input's cost, if that has been measured: 1 is linear.
func measure(b *testing.B, name string, w work, inputs []versions, smaller perByte) (cost perByte) {
	b.Run(name, func(b *testing.B) {
		w.do(b, versions{[]byte(both), []byte(both)}) // what is loaded once is not counted
		var start, end runtime.MemStats
		runtime.ReadMemStats(&start)
		read := 0
		for b.Loop() {
			for _, v := range inputs {
				read += w.do(b, v)
			}
		}
		runtime.ReadMemStats(&end)
		cost = perByte{float64(b.Elapsed()) / float64(read), float64(end.TotalAlloc-start.TotalAlloc) / float64(read)}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(inputs)), "ns/op")
		b.ReportMetric(cost.nanoseconds, "ns/byte")
		b.ReportMetric(cost.bytes, "B/byte")
		if smaller != (perByte{}) {
			b.ReportMetric(cost.nanoseconds/smaller.nanoseconds, "time-ratio")
			b.ReportMetric(cost.bytes/smaller.bytes, "memory-ratio")
		}
	})
	return cost
}

// BenchmarkRealLists has the 50 public lists round the median size, the same joined in tens, and the
// largest. The ratios are to the first. In the later version, every description is reworded.
func BenchmarkRealLists(b *testing.B) {
	paths, _ := filepath.Glob(filepath.Join(testbed.Data(b, "tools/lists"), "*.json"))
	var lists []*toolset.List
	for _, path := range paths {
		lists = append(lists, parse(b, readFile(b, path)))
	}
	slices.SortFunc(lists, func(a, b *toolset.List) int { return cmp.Compare(len(a.Marshal()), len(b.Marshal())) })
	joined := func(lists []*toolset.List, each int) (inputs []versions) {
		for group := range slices.Chunk(lists, each) {
			var entries [][]byte
			for _, list := range group {
				for _, tool := range list.Tools() {
					entries = append(entries, tool.JSON)
				}
			}
			saved := slices.Concat([]byte(`{"tools":[`), bytes.Join(entries, []byte(",")), []byte("]}"))
			inputs = append(inputs, versions{saved, bytes.ReplaceAll(saved, []byte(`"description":"`), []byte(`"description":"New. `))})
		}
		return inputs
	}
	middle := lists[len(lists)/2-25:][:50]
	for _, w := range append([]work{decoding}, works...) {
		usual := measure(b, w.name+"/usual", w, joined(middle, 1), perByte{})
		measure(b, w.name+"/tenfold", w, joined(middle, 10), usual)
		measure(b, w.name+"/largest", w, joined(lists[len(lists)-1:], 1), usual)
	}
}

// BenchmarkCostlyLists grows each shape tenfold, up to the limits. One iteration is enough.
func BenchmarkCostlyLists(b *testing.B) {
	for _, shape := range costly.Shapes() {
		b.Run(shape.Name, func(b *testing.B) {
			var tenth, full versions
			tenth.before, tenth.after = shape.Lists(10)
			full.before, full.after = shape.Lists(100)
			for _, w := range works {
				measure(b, w.name+"/full", w, []versions{full}, measure(b, w.name+"/tenth", w, []versions{tenth}, perByte{}))
			}
		})
	}
}
