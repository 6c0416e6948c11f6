package backtest

import (
	"cmp"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
)

// The files of testdata were made by reference.R, with R 4.2.2 and survival 3.5.3.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// numbers reads a table of R's, with -1 for a missing value.
func numbers(name string) (table [][]float64) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/" + name)))) {
		var row []float64
		for cell := range strings.SplitSeq(strings.TrimSpace(line), ",") {
			row = append(row, must(strconv.ParseFloat(strings.Replace(cell, "NA", "-1", 1), 64)))
		}
		table = append(table, row)
	}
	return table
}

func sameAsR(t *testing.T, name string, got [][]float64) {
	t.Helper()
	want := numbers(name)
	if len(got) != len(want) {
		t.Fatalf("%s has %d lines, and we have %d", name, len(want), len(got))
	}
	for i := range want {
		for j := range want[i] {
			if !(math.Abs(got[i][j]-want[i][j]) < 1e-11) {
				t.Errorf("%s, line %d: we have %v, and R has %v", name, i+1, got[i], want[i])
			}
		}
	}
}

func TestTheAUCAndWilsonsIntervalsAreRs(t *testing.T) {
	result := must(ParseCSV(must(os.ReadFile("testdata/rows.csv")), 0)).Result()
	sameAsR(t, "auc.csv", [][]float64{{*result.AUC, *result.UptimeAUC}})
	var bands [][]float64
	for _, b := range result.Bands {
		bands = append(bands, []float64{float64(b.N), float64(b.Failed), b.Low, b.High})
	}
	sameAsR(t, "bands.csv", bands)
}

func TestKaplanMeierIsRs(t *testing.T) {
	var lives []Life
	for _, row := range numbers("lives.csv") {
		lives = append(lives, Life{Entry: int(row[0]), Exit: int(row[1]), Failed: row[2] == 1})
	}
	var steps [][]float64
	for _, s := range KaplanMeier(lives).Steps {
		steps = append(steps, []float64{float64(s.Day), float64(s.AtRisk), float64(s.Failed), s.Survival, *cmp.Or(s.Low, new(-1.0)), *cmp.Or(s.High, new(-1.0))})
	}
	sameAsR(t, "curve.csv", steps)
}
