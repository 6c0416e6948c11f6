package backtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/store"
)

const firstDay = store.Day(20_000)

// lived has a letter for each day: Q qualified, S did not, ? does not count, . had no run, and x was
// delisted. The run is at 06:00, and each day has a grade at noon.
func lived(ref string, score int, days string) History {
	h := History{Ref: ref, Kind: store.MCP}
	for i := range days {
		day := firstDay + store.Day(i)
		h.Grades = append(h.Grades, store.DayScore{Day: day, Score: score, At: day.Start().Add(12 * time.Hour)})
	}
	h.Gone = func(at time.Time) bool { return days[store.DayOf(at)-firstDay] == 'x' }
	h.Probes = func(from, to time.Time) ([][]Probe, error) {
		var probes []Probe
		for day := max(store.DayOf(from), firstDay); day <= store.DayOf(to); day++ {
			if at, letter := day.Start().Add(6*time.Hour), days[day-firstDay]; !at.Before(from) && !at.After(to) && letter != '.' && letter != 'x' {
				probes = append(probes, Probe{Counts: letter != '?', Qualified: letter == 'Q'})
			}
		}
		return [][]Probe{probes}, nil
	}
	return h
}

// followed has a horizon of ten days.
func followed(days int, histories ...History) Sample {
	f := NewFollower(10, firstDay+store.Day(days))
	for _, h := range histories {
		if err := f.Follow(h); err != nil {
			panic(err)
		}
	}
	return f.Sample()
}

func TestWhatEachWindowGives(t *testing.T) {
	// With a horizon of 10 a window has 11 days, the last seven of which decide.
	for days, want := range map[string]string{
		"QQQQQQQQQQ":                  "",
		"QQQQQQQQQQQ":                 "0 survived",
		"QQQQQSSSSSS":                 "0 survived",
		"QQQQSSSSSSS":                 "0 failed",
		"QSSSSSSSSSQ":                 "0 survived",
		"QQQQ??????S":                 "0 failed",
		"QQQQ???????":                 "1 that could not be seen",
		"QQQQ.......":                 "1 no longer watched",
		"QQQQQQQQQQx":                 "0 failed",
		"QQxxxxxxxQQ":                 "0 survived",
		"xxQQQQQQQQQQQ":               "2 survived",
		"QQQQQQQQQQQ" + "QQQSSSSSSSS": "0 survived 11 failed",
		"QSSSSSSSSSS" + "SSSSSSSSSSS": "0 failed",
		"Qxxxxxxxxxx" + "xxxxxxxxxxx": "0 failed",
		"QSSSSSSSSSS" + "SSQQQQQ" + "QQQQQQQQQQQ": "0 failed 18 survived",
	} {
		sample, got := followed(len(days), lived("a/a", 500, days)), ""
		for _, row := range sample.Rows {
			got += fmt.Sprint(int(row.Day-firstDay), map[bool]string{false: " survived ", true: " failed "}[row.Failed])
		}
		if got = strings.TrimSpace(got + sample.LeftOut.String()); got != want {
			t.Errorf("%s gives %q, want %q", days, got, want)
		}
	}
}

func TestAListingThatWasLetGoIsLeftOutWhateverItShowed(t *testing.T) {
	for _, days := range []string{"QQQQSSS...............", "QQQQQQQ..............."} {
		h := lived("a/a", 500, days)
		h.StoppedAt = (firstDay + 6).Start()
		if sample := followed(len(days), h); len(sample.Rows) != 0 || sample.LeftOut != (LeftOut{StoppedWatching: 1}) {
			t.Errorf("%s: %+v", days, sample)
		}
	}
}

func TestOurOutageDoesNotLeaveOnlyTheDelisted(t *testing.T) {
	sample := followed(11, lived("a/a", 500, "QQQQ???????"), lived("a/b", 500, "QQxxxxxxxxx"))
	if len(sample.Rows) != 0 || sample.LeftOut.NotSeen != 2 {
		t.Errorf("%+v", sample)
	}
}

func TestUptimeEndsWithTheGrade(t *testing.T) {
	h := lived("a/a", 500, "Q?QQS"+"QQQQQQQQQQ")
	h.Grades = h.Grades[4:]
	if row := followed(15, h).Rows[0]; *row.Uptime != 0.75 || *row.Answering {
		t.Errorf("uptime %v, answering %v", *row.Uptime, *row.Answering)
	}
}

func TestItSaysWhenThereCanBeEnough(t *testing.T) {
	r := followed(4, lived("a/a", 500, "QQQQ")).Result()
	if r.AUC != nil || r.N != 0 || r.EnoughOn != (firstDay+11).String() || !strings.Contains(r.Missing, r.EnoughOn) {
		t.Errorf("%+v", r)
	}
	if r := followed(0).Result(); r.EnoughOn != (firstDay + 17).String() {
		t.Errorf("with no grade yet: %+v", r)
	}
}

// year follows 10,000 listings that leave their catalogue with a daily chance that depends on their score.
func year(hazard func(score int) float64) Result {
	random := rand.New(rand.NewPCG(22, 1))
	f := NewFollower(DefaultHorizon, firstDay+365)
	for i := range 10_000 {
		score := 250 + random.IntN(751)
		alive := min(365, 1+int(random.ExpFloat64()/hazard(score)))
		must(0, f.Follow(lived(fmt.Sprint("sim/", i), score, strings.Repeat("Q", alive)+strings.Repeat("x", 365-alive))))
	}
	return f.Sample().Result()
}

func TestASimulatedYearGivesBackItsHazards(t *testing.T) {
	hazards := []float64{0.0005, 0.001, 0.002, 0.004, 0.008}
	result := year(func(score int) float64 { return hazards[max(0, min(4, (999-score)/150))] })
	for i, band := range result.Bands {
		got := -math.Log(1-band.Rate) / DefaultHorizon
		if t.Logf("%s: %.5f a day, for %.5f", band.Grade, got, hazards[i]); math.Abs(got/hazards[i]-1) > 0.12 {
			t.Errorf("grade %s has the hazard %v, and the backtest says %v", band.Grade, hazards[i], got)
		}
	}
	if len(result.Bands) != len(hazards) || *result.AUC < 0.7 || *result.UptimeAUC != 0.5 {
		t.Errorf("AUC %v, of uptime %v, in %+v", *result.AUC, *result.UptimeAUC, result)
	}
}

func TestAGradeThatSaysNothingScoresAHalf(t *testing.T) {
	result := year(func(int) float64 { return 0.003 })
	if t.Logf("AUC %.4f of %d rows", *result.AUC, result.N); math.Abs(*result.AUC-0.5) > 0.015 {
		t.Errorf("the AUC is %v", *result.AUC)
	}
}
