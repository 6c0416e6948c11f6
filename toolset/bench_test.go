package toolset_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
)

// eachSize runs a benchmark on the first 10, 100 and all 1,006 tools of the largest real list.
func eachSize(b *testing.B, run func(b *testing.B, saved []byte)) {
	tools := parse(b, readFile(b, testbed.Data(b, "tools/lists/gitlab__individual.json"))).Tools()
	for _, n := range []int{10, 100, len(tools)} {
		entries := make([][]byte, n)
		for i := range entries {
			entries[i] = tools[i].JSON
		}
		saved := fmt.Appendf(nil, `{"tools":[%s]}`, bytes.Join(entries, []byte(",")))
		b.Run(fmt.Sprint(n, "_tools"), func(b *testing.B) {
			b.SetBytes(int64(len(saved)))
			b.ReportAllocs()
			run(b, saved)
		})
	}
}

// BenchmarkBaseline only decodes the list, with encoding/json.
func BenchmarkBaseline(b *testing.B) {
	eachSize(b, func(b *testing.B, saved []byte) {
		for b.Loop() {
			var decoded any
			if err := json.Unmarshal(saved, &decoded); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkParseAndFingerprints(b *testing.B) {
	eachSize(b, func(b *testing.B, saved []byte) {
		for b.Loop() {
			if err := parse(b, saved).Fingerprints().Surface.Err; err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkDiff reads two lists in which every description differs, and compares them.
func BenchmarkDiff(b *testing.B) {
	eachSize(b, func(b *testing.B, saved []byte) {
		reworded := bytes.ReplaceAll(saved, []byte(`"description":"`), []byte(`"description":"New. `))
		for b.Loop() {
			diff(b, parse(b, saved), parse(b, reworded))
		}
	})
}

func BenchmarkDiffOfSharedReferences(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		before, after := parse(b, chain(n, `{"maximum":9}`)), parse(b, chain(n, `{"maximum":5}`))
		b.Run(fmt.Sprint(n, "_definitions"), func(b *testing.B) {
			for b.Loop() {
				if _, err := toolset.Diff(before, after); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
