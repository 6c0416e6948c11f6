package site

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/backtest"
	"github.com/mcplookout/lookout/store"
)

type backtestPage struct {
	score.Published
	Origin       string
	Calibrations []calibration
}

// calibration is the share of each grade that failed. Its coordinates are percentages.
type calibration struct {
	Name string
	backtest.Figures
	Top, Middle string
	Points      []calibrationPoint
}

type calibrationPoint struct {
	backtest.Band
	X, Y, LowY, HighY string
}

func (s *Site) backtest(r *http.Request) (page, error) {
	published, err := s.Scores.Backtest(r.Context(), s.Ledger, r.URL.Query().Get("quarter"))
	data := backtestPage{Published: published, Origin: s.origin(r)}
	if published.Backtest != nil {
		for _, kind := range published.Backtest.Kinds {
			data.Calibrations = append(data.Calibrations, plotCalibration(kind))
		}
	}
	return page{Template: "backtest", Title: "Backtest", Section: "/scores", Data: data}, err
}

func plotCalibration(kind backtest.KindFigures) calibration {
	top := 0.0
	for _, band := range kind.Bands {
		top = max(top, roundUp(100*band.High))
	}
	c := calibration{Name: score.Plural(kind.Kind), Figures: kind.Figures, Top: fmt.Sprint(top, "%"), Middle: fmt.Sprint(top/2, "%")}
	y := func(share float64) string { return fmt.Sprintf("%.1f%%", 100-1e4*share/top) }
	for i, band := range kind.Bands {
		x := fmt.Sprintf("%.1f%%", 100*(float64(i)+0.5)/float64(len(kind.Bands)))
		c.Points = append(c.Points, calibrationPoint{band, x, y(band.Rate), y(band.Low), y(band.High)})
	}
	return c
}

// cohortGroup is the cohorts of one kind, newest first.
type cohortGroup struct {
	Kind    store.Kind
	Name    string
	Cohorts []cohortCurve
}

type cohortCurve struct {
	score.Cohort
	// Survival is the estimate at the cohort's greatest age.
	Survival float64
	Plot     *plot
}

func (s *Site) cohorts(r *http.Request) (page, error) {
	all, err := s.Scores.Cohorts(r.Context())
	var groups []cohortGroup
	for _, kind := range []store.Kind{store.MCP, store.X402} {
		cohorts := slices.DeleteFunc(slices.Clone(all.Cohorts), func(c score.Cohort) bool { return c.Kind != kind })
		group, days := cohortGroup{Kind: kind, Name: score.Plural(kind)}, 30
		for _, c := range cohorts {
			days = max(days, c.Through)
		}
		for _, c := range slices.Backward(cohorts) {
			survival, _ := c.At(c.Through)
			group.Cohorts = append(group.Cohorts, cohortCurve{c, survival, plotSurvival(c, survival, days)})
		}
		groups = append(groups, group)
	}
	return page{Template: "cohorts", Title: "Cohort survival", Section: "/scores", Data: groups}, err
}

// plotSurvival draws the steps within their interval, and only over the ages that were watched.
func plotSurvival(c score.Cohort, last float64, days int) *plot {
	x := func(day int) float64 { return 1000 * float64(day) / float64(days) }
	start := fmt.Sprintf("M%.0f 0", x(c.From))
	var line, upper strings.Builder
	var lower []string
	before := 1.0
	for _, step := range c.Steps {
		low, high := 0.0, 0.0
		if step.Low != nil {
			low, high = *step.Low, *step.High
		}
		fmt.Fprintf(&line, "H%.0fV%.1f", x(step.Day), 100-100*step.Survival)
		fmt.Fprintf(&upper, "H%.0fV%.1f", x(step.Day), 100-100*high)
		lower, before = append(lower, fmt.Sprintf("H%.0fV%.1f", x(step.Day), 100-100*before)), low
	}
	slices.Reverse(lower)
	end := fmt.Sprintf("H%.0f", x(c.Through))
	return &plot{
		Label: fmt.Sprintf("Survival of those first listed in %s: %s on day %d", c.Month, text.Percent(last), c.Through),
		Top:   "100%", Middle: "50%", From: "listed", To: fmt.Sprint("day ", days),
		Line: start + line.String() + end,
		Area: fmt.Sprintf("%s%s%sV%.1f%sZ", start, upper.String(), end, 100-100*before, strings.Join(lower, "")),
		Dots: fmt.Sprintf("M%.0f %.1fh0", x(c.Through), 100-100*last),
	}
}
