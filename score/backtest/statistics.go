// Package backtest holds grades to what happened next: which listings failed, how well the grades
// told them from the rest, and how long listings last. It does no I/O, and changes no score.
package backtest

import (
	"math"
	"slices"
	"sort"
)

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// auc is the chance that a survivor has a higher value than a failure, with ties counting half.
// It takes the rows that have a value, and is nil unless they hold both outcomes.
func auc(rows []Row, value func(Row) (float64, bool)) *float64 {
	var survivors, failures []float64
	for _, row := range rows {
		if v, has := value(row); has && row.Failed {
			failures = append(failures, v)
		} else if has {
			survivors = append(survivors, v)
		}
	}
	if len(survivors) == 0 || len(failures) == 0 {
		return nil
	}
	slices.Sort(failures)
	var won float64
	for _, v := range survivors {
		below := sort.SearchFloat64s(failures, v)
		notAbove := sort.Search(len(failures), func(i int) bool { return failures[i] > v })
		won += float64(below+notAbove) / 2
	}
	return new(rounded(won / float64(len(survivors)) / float64(len(failures))))
}

// wilson is the 95% Wilson score interval of k in n.
func wilson(k, n int) (low, high float64) {
	const z2 = z95 * z95
	hits, all := float64(k), float64(n)
	centre, half := (hits+z2/2)/(all+z2), z95*math.Sqrt(hits*(all-hits)/all+z2/4)/(all+z2)
	return rounded(max(0, centre-half)), rounded(min(1, centre+half))
}

// rounded drops the last bits, which differ between processors.
func rounded(v float64) float64 { return math.Round(v*1e12) / 1e12 }
