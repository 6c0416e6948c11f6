package backtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// Horizons, in days.
const (
	DefaultHorizon = 90
	// FinalDays is how long a listing must go without a qualifying answer to have failed.
	FinalDays  = 7
	maxHorizon = 3650
)

// fewOutcomes is the number of failures, or of survivors, under which a result carries a caution.
const fewOutcomes = 30

// ParseHorizon reads a number of days: 90, 90d or 2160h.
func ParseHorizon(given string) (int, error) {
	given = strings.TrimSpace(given)
	days, err := strconv.Atoi(strings.TrimSuffix(given, "d"))
	if span, notSpan := time.ParseDuration(given); err != nil && notSpan == nil && span%(24*time.Hour) == 0 {
		days, err = int(span/(24*time.Hour)), nil
	}
	if err != nil || days < FinalDays || days > maxHorizon {
		return 0, fmt.Errorf("a horizon is a whole number of days from %d to %d, such as 90d, not %+.40q", FinalDays, maxHorizon, given)
	}
	return days, nil
}

// Row is one listing in one window: its score on the first day, and whether it had failed by the last.
type Row struct {
	Ref    string
	Kind   store.Kind
	Day    store.Day
	Score  int
	Failed bool
	// Uptime is the share of probes that qualified in the 30 days up to the score, and Answering
	// whether the latest of them did. They are nil if unknown.
	Uptime    *float64
	Answering *bool
}

// LeftOut counts the windows that give no row.
type LeftOut struct {
	StoppedWatching int `json:"stopped_watching"`
	NotSeen         int `json:"not_seen"`
	// Repeated counts a file's rows that lie in an earlier window of their listing.
	Repeated int `json:"repeated"`
}

// Sample is what a backtest is computed from.
type Sample struct {
	Horizon int
	Rows    []Row
	LeftOut LeftOut
	// Next is the day on which the next window will have closed, and 0 for a file.
	Next store.Day
	// Ungraded says that the archive holds no grade at all.
	Ungraded bool
}

// Figures say how well grades told survivors from failures.
type Figures struct {
	N            int      `json:"n"`
	Failed       int      `json:"failed"`
	AUC          *float64 `json:"auc" jsonschema:"The chance that a survivor outscored a failure, ties counting half. 0.5 is chance."`
	UptimeAUC    *float64 `json:"uptime_auc" jsonschema:"The same for plain uptime over the 30 days up to the grade."`
	AnsweringAUC *float64 `json:"answering_auc" jsonschema:"The AUC among the listings that were answering when they were graded."`
	Bands        []Band   `json:"bands" jsonschema:"The grades that any listing had, best first."`
}

// Band is how the listings of one grade fared.
type Band struct {
	Grade  string  `json:"grade"`
	N      int     `json:"n"`
	Failed int     `json:"failed"`
	Rate   float64 `json:"rate"`
	Low    float64 `json:"wilson_low" jsonschema:"With wilson_high, the rate's 95% Wilson interval."`
	High   float64 `json:"wilson_high"`
}

// KindFigures are those of MCP listings or of x402 hosts alone, whose grades have different weights.
type KindFigures struct {
	Kind store.Kind `json:"kind"`
	Figures
}

// Result is a backtest. Without an AUC it has Missing.
type Result struct {
	Model   string `json:"model"`
	Horizon int    `json:"horizon_days"`
	// FirstDay and LastDay are those of the earliest grade and the latest.
	FirstDay string `json:"first_day,omitempty"`
	LastDay  string `json:"last_day,omitempty"`
	Figures
	Kinds   []KindFigures `json:"kinds"`
	LeftOut LeftOut       `json:"left_out"`
	Caution string        `json:"caution,omitempty"`
	Missing string        `json:"missing,omitempty"`
	// EnoughOn is the first day on which there can be a figure, if that is known.
	EnoughOn string `json:"enough_on,omitempty"`
}

// Result computes the backtest.
func (s Sample) Result() Result {
	result := Result{Model: model.GradeVersion, Horizon: s.Horizon, Figures: figures(s.Rows), Kinds: []KindFigures{}, LeftOut: s.LeftOut}
	for _, kind := range []store.Kind{store.MCP, store.X402} {
		if rows := slices.DeleteFunc(slices.Clone(s.Rows), func(r Row) bool { return r.Kind != kind }); len(rows) > 0 {
			result.Kinds = append(result.Kinds, KindFigures{kind, figures(rows)})
		}
	}
	if len(s.Rows) > 0 {
		result.FirstDay, result.LastDay = slices.MinFunc(s.Rows, byDay).Day.String(), slices.MaxFunc(s.Rows, byDay).Day.String()
	}
	survived := result.N - result.Failed
	switch {
	case s.Ungraded:
		result.Missing = fmt.Sprintf("No grade has been recorded yet. 'lookout serve' and 'lookout sync' record them, for listings that were probed on %d days; %d more must then pass.",
			model.FloorDays, s.Horizon)
	case result.N == 0:
		result.Missing = fmt.Sprintf("No listing has been followed for %d days after a grade.", s.Horizon)
	case result.Failed == 0:
		result.Missing = "No listing has failed, so there is no failure to compare the survivors with."
	case survived == 0:
		result.Missing = "Every listing has failed, so there is no survivor to compare them with."
	case min(result.Failed, survived) < fewOutcomes:
		result.Caution = fmt.Sprintf("With only %s and %s, chance alone can move the AUC far.", text.Count(result.Failed, "failure"), text.Count(survived, "survivor"))
	}
	if result.Missing != "" && s.Next != 0 {
		result.EnoughOn = s.Next.String()
		result.Missing += " There can be enough on " + result.EnoughOn + " at the earliest."
	}
	return result
}

func byDay(a, b Row) int { return cmp.Compare(a.Day, b.Day) }

func figures(rows []Row) Figures {
	f := Figures{
		N: len(rows), Bands: []Band{},
		AUC:          auc(rows, func(r Row) (float64, bool) { return float64(r.Score), true }),
		UptimeAUC:    auc(rows, func(r Row) (float64, bool) { return *cmp.Or(r.Uptime, new(0.0)), r.Uptime != nil }),
		AnsweringAUC: auc(rows, func(r Row) (float64, bool) { return float64(r.Score), r.Answering != nil && *r.Answering }),
	}
	all, failed := map[string]int{}, map[string]int{}
	for _, row := range rows {
		grade := model.Letter(row.Score)
		all[grade]++
		if row.Failed {
			failed[grade]++
			f.Failed++
		}
	}
	for grade, n := range all {
		band := Band{Grade: grade, N: n, Failed: failed[grade], Rate: rounded(float64(failed[grade]) / float64(n))}
		band.Low, band.High = wilson(band.Failed, n)
		f.Bands = append(f.Bands, band)
	}
	slices.SortFunc(f.Bands, func(a, b Band) int { return cmp.Compare(a.Grade, b.Grade) })
	return f
}

// Band returns how the listings of a kind and grade fared, if there were any.
func (r Result) Band(kind store.Kind, grade string) (Band, bool) {
	for _, k := range r.Kinds {
		if i := slices.IndexFunc(k.Bands, func(b Band) bool { return b.Grade == grade }); k.Kind == kind && i >= 0 {
			return k.Bands[i], true
		}
	}
	return Band{}, false
}

// String says what was left out, and is empty if nothing was.
func (l LeftOut) String() string {
	var parts []string
	for _, part := range []struct {
		count int
		why   string
	}{{l.StoppedWatching, "no longer watched"}, {l.NotSeen, "that could not be seen"}, {l.Repeated, "within an earlier window of the same listing"}} {
		if part.count > 0 {
			parts = append(parts, text.Number(part.count)+" "+part.why)
		}
	}
	return strings.Join(parts, ", ")
}

// Rates gives the share that failed with its interval: "12.5% (7.1% to 21.0%)".
func (b Band) Rates() string {
	return fmt.Sprintf("%.1f%% (%.1f%% to %.1f%%)", 100*b.Rate, 100*b.Low, 100*b.High)
}

// Measure is an AUC with the words that explain it.
type Measure struct {
	Name, Meaning string
	AUC           float64
}

// Measures lists the AUCs that are known.
func (f Figures) Measures() (known []Measure) {
	add := func(name, meaning string, auc *float64) {
		if auc != nil {
			known = append(known, Measure{name, meaning, *auc})
		}
	}
	add("AUC", "the chance that a survivor outscored a failure; 0.5 is chance", f.AUC)
	add("AUC of uptime", "the same for plain uptime; the model adds something if it beats this", f.UptimeAUC)
	add("AUC if answering", "the model's, among those that were answering when graded", f.AnsweringAUC)
	return known
}
