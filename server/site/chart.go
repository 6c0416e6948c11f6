package site

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

// plot is a series in a box of 1000 by 100, which the style sheet stretches. Its labels are HTML, so that they keep their size.
type plot struct {
	// Label says in words what the plot shows.
	Label string
	// Top and Middle label the scale, which starts at zero. From and To label the ends.
	Top, Middle, From, To string
	Line, Area, Dots      string
	Slots                 []slot
}

// slot is the column of one sample.
type slot struct {
	X, Width float64
	Title    string
}

// sample is a value in one of a plot's equal columns. The line breaks at a column that has none.
type sample struct {
	Column int
	Value  float64
	Title  string
}

func (p *plot) draw(samples []sample, columns int, top float64) {
	var line, area, dots strings.Builder
	width := 1000 / float64(columns)
	for i, s := range samples {
		x, y := (float64(s.Column)+0.5)*width, 100-100*min(s.Value/top, 1)
		starts, ends := i == 0 || samples[i-1].Column != s.Column-1, i == len(samples)-1 || samples[i+1].Column != s.Column+1
		step := "L"
		if starts {
			step = "M"
			fmt.Fprintf(&area, "M%.1f 100", x)
		}
		fmt.Fprintf(&line, "%s%.1f %.1f", step, x, y)
		fmt.Fprintf(&area, "L%.1f %.1f", x, y)
		if ends {
			area.WriteString("V100Z")
		}
		if starts && ends || i == len(samples)-1 {
			fmt.Fprintf(&dots, "M%.1f %.1fh0", x, y)
		}
		p.Slots = append(p.Slots, slot{X: float64(s.Column) * width, Width: width, Title: s.Title})
	}
	p.Line, p.Area, p.Dots = line.String(), area.String(), dots.String()
}

// roundUp gives the least of 2, 4, 6, 10, 20 … that is no less than a value, so that half of it is whole.
func roundUp(value float64) float64 {
	for scale := 1.0; ; scale *= 10 {
		for _, step := range []float64{2, 4, 6, 10} {
			if step*scale >= value {
				return step * scale
			}
		}
	}
}

// runChart is the uptime strip, with the latency of the same runs in the same columns.
type runChart struct {
	Cells   []runCell
	Legend  []bar
	Latency *plot
	// From and To are the times of the first run and of the last.
	From, To time.Time
	// Fills is false when the runs are too few to reach the left edge.
	Fills bool
}

type runCell struct {
	store.RunHead
	slot
	Mark mark
}

// NewestFirst is the order of the table.
func (c runChart) NewestFirst() []runCell {
	cells := slices.Clone(c.Cells)
	slices.Reverse(cells)
	return cells
}

// chartRuns is nil without runs. A few runs do not fill the width, or each would look like a long time.
func chartRuns(runs []store.RunHead) *runChart {
	if len(runs) == 0 {
		return nil
	}
	columns := max(len(runs), runsShown/3)
	chart, width := &runChart{From: runs[0].ObservedAt, To: runs[len(runs)-1].ObservedAt, Fills: len(runs) == columns}, 1000/float64(columns)
	var timed []sample
	least, most := math.Inf(1), 0.0
	for i, run := range runs {
		column, m := columns-len(runs)+i, availabilityMark(run.Availability)
		if run.VantageFault {
			m = unreachableMark()
		}
		title := text.Moment(run.ObservedAt) + ": " + strings.ToLower(m.Words)
		if run.LatencyMS != nil && !run.VantageFault {
			title += fmt.Sprintf(", %d ms", *run.LatencyMS)
			value := float64(*run.LatencyMS)
			timed, least, most = append(timed, sample{column, value, title}), min(least, value), max(most, value)
		}
		chart.Cells = append(chart.Cells, runCell{run, slot{(float64(column) + 0.14) * width, 0.72 * width, title}, m})
	}
	var legend []mark
	for _, state := range append(availability.All(), "") {
		legend = append(legend, availabilityMark(state))
	}
	for _, m := range append(legend, unreachableMark()) {
		entry := bar{mark: m}
		for _, cell := range chart.Cells {
			if cell.Mark == entry.mark {
				entry.Count++
			}
		}
		if entry.Count > 0 {
			chart.Legend = append(chart.Legend, entry)
		}
	}
	if len(timed) > 0 {
		top := roundUp(most)
		chart.Latency = &plot{Label: fmt.Sprintf("Median latency of each run, from %.0f to %.0f ms", least, most),
			Top: text.Number(int(top)) + " ms", Middle: text.Number(int(top / 2))}
		chart.Latency.draw(timed, columns, top)
	}
	return chart
}

// dated is one day's value of a series.
type dated struct {
	Day   string
	Value float64
	Label string
}

// plotDays is nil for an empty series.
func plotDays(name string, series []dated, top float64, unit string) *plot {
	if len(series) == 0 {
		return nil
	}
	day := func(d dated) time.Time {
		t, _ := time.Parse(time.DateOnly, d.Day) // the store wrote it
		return t
	}
	first, last := series[0], series[len(series)-1]
	p := &plot{Label: fmt.Sprintf("%s: %s on %s, and %s on %s", name, first.Label, first.Day, last.Label, last.Day),
		Top: fmt.Sprint(top, unit), Middle: fmt.Sprint(top/2, unit), From: date(day(first)), To: date(day(last))}
	var samples []sample
	for _, d := range series {
		samples = append(samples, sample{int(store.DayOf(day(d)) - store.DayOf(day(first))), d.Value, d.Day + ": " + d.Label})
	}
	p.draw(samples, samples[len(samples)-1].Column+1, top)
	return p
}
