// Package backtest holds grades to what happened next: which listings failed, how well the grades
// told them from the rest, and how long listings last. It does no I/O, and changes no score.
package backtest

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat"
)

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959963984540054

// auc is the chance that a survivor has a higher value than a failure, with ties counting half.
// It takes the rows that have a value, and is nil unless they hold both outcomes.
func auc(rows []Row, value func(Row) (float64, bool)) *float64 {
	var values []float64
	var survived []bool
	for _, row := range rows {
		if v, has := value(row); has {
			values, survived = append(values, v), append(survived, !row.Failed)
		}
	}
	if !slices.Contains(survived, true) || !slices.Contains(survived, false) {
		return nil
	}
	stat.SortWeightedLabeled(values, survived, nil)
	truePositive, falsePositive, _ := stat.ROC(nil, values, survived, nil)
	return new(rounded(integrate.Trapezoidal(falsePositive, truePositive)))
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
