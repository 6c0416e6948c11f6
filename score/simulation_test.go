package score_test

import (
	"math"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/sample"
	"github.com/mcplookout/lookout/score/backtest"
	"github.com/mcplookout/lookout/store"
)

// simulateYear lives a year through the archive and the daily pass. It holds each row to the fleet's
// truth, and each class's failures and the cohort's curve to the hazards.
func simulateYear(t *testing.T, hazards [sample.Classes]float64) backtest.Result {
	testbed.Slow(t)
	const size, step, horizon = 300, 3, backtest.DefaultHorizon
	f := sample.NewFleet(t)
	f.List(size, hazards)
	f.Live(122, step, 5)
	testbed.Must(f.Scores.Refresh(t.Context()))
	members := map[string]sample.Member{}
	for _, m := range f.Members {
		members[m.Ref] = m
	}

	followed := testbed.Must(f.Scores.Follow(t.Context(), horizon))
	var rows, failed, expected, variance [sample.Classes]float64
	for _, row := range followed.Rows {
		m, exposed := members[row.Ref], store.Day(horizon)
		if !m.Delisted {
			exposed -= backtest.FinalDays - 1
		}
		// One that answers every other probe may have given its last answer a step before it died.
		if borderline := m.Class == 2 && m.Dies > row.Day+exposed && m.Dies <= row.Day+exposed+step; !borderline && row.Failed != (m.Dies <= row.Day+exposed) {
			t.Errorf("%+v is the row of %+v", row, m)
		}
		if m.Dies > row.Day {
			p := 1 - math.Exp(-hazards[m.Class]*float64(exposed))
			rows[m.Class], expected[m.Class], variance[m.Class] = rows[m.Class]+1, expected[m.Class]+p, variance[m.Class]+p*(1-p)
			if row.Failed {
				failed[m.Class]++
			}
		}
	}
	for class := range hazards {
		t.Logf("class %d: %.0f of %.0f failed, and its hazard gives %.1f", class, failed[class], rows[class], expected[class])
		if rows[class] < 80 || math.Abs(failed[class]-expected[class]) > math.Sqrt(variance[class]) {
			t.Errorf("class %d is over a standard deviation off", class)
		}
	}

	cohort := testbed.Must(f.Scores.Cohorts(t.Context())).Cohorts[0]
	for _, day := range []int{30, 90, 180, 360} {
		want := 0.0
		for _, hazard := range hazards { // silence is failure a week later
			want += (math.Exp(-hazard*float64(day-1)) + math.Exp(-hazard*float64(day-1-backtest.FinalDays))) / (2 * sample.Classes)
		}
		got, _ := cohort.At(day)
		if t.Logf("day %d: %.3f survive, and the hazards give %.3f", day, got, want); math.Abs(got-want) > math.Sqrt(want*(1-want)/size) {
			t.Errorf("day %d is over a standard deviation off", day)
		}
	}
	result := followed.Result()
	t.Logf("%d rows: AUC %.3f, of uptime %.3f, if answering %.3f; %+v", result.N, *result.AUC, *result.UptimeAUC, *result.AnsweringAUC, result.Bands)
	return result
}

func TestAYearInTheArchiveGivesBackItsHazards(t *testing.T) {
	t.Parallel()
	if result := simulateYear(t, [...]float64{0.0005, 0.003, 0.009}); *result.AUC < 0.65 {
		t.Errorf("the AUC is %v", *result.AUC)
	}
}

func TestAYearInWhichTheGradeSaysNothing(t *testing.T) {
	t.Parallel()
	if result := simulateYear(t, [...]float64{0.003, 0.003, 0.003}); math.Abs(*result.AUC-0.5) > 0.08 {
		t.Errorf("the AUC is %v", *result.AUC)
	}
}
