package backtest

import (
	"maps"
	"math"
	"slices"
)

// Life is the stretch of a listing's age, in days, over which it was watched: after Entry, up to and
// including Exit. One that has not failed is censored at Exit.
type Life struct {
	Entry, Exit int
	Failed      bool
}

// Curve is a Kaplan-Meier estimate. It says nothing of ages before From or after Through.
type Curve struct {
	Members int    `json:"members"`
	Failed  int    `json:"failed"`
	From    int    `json:"from_day" jsonschema:"The youngest age at which a member was watched. Survival is that of the listings that reached it."`
	Through int    `json:"through_day"`
	Steps   []Step `json:"steps"`
}

// Step is an age at which members failed.
type Step struct {
	Day      int     `json:"day"`
	AtRisk   int     `json:"at_risk"`
	Failed   int     `json:"failed"`
	Survival float64 `json:"survival"`
	// Low and High bound it with 95% confidence, by Greenwood's variance of its logarithm. They are nil at 0.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// KaplanMeier estimates survival, allowing for members that were first watched late. Each life must end after it begins.
func KaplanMeier(lives []Life) Curve {
	curve := Curve{Members: len(lives), Steps: []Step{}}
	if len(lives) == 0 {
		return curve
	}
	var entries, exits []int
	failures := map[int]int{}
	for _, life := range lives {
		entries, exits = append(entries, life.Entry), append(exits, life.Exit)
		if life.Failed {
			failures[life.Exit]++
			curve.Failed++
		}
	}
	slices.Sort(entries)
	slices.Sort(exits)
	curve.From, curve.Through = entries[0], exits[len(exits)-1]

	survival, variance := 1.0, 0.0
	for _, day := range slices.Sorted(maps.Keys(failures)) {
		entered, _ := slices.BinarySearch(entries, day)
		left, _ := slices.BinarySearch(exits, day)
		step := Step{Day: day, AtRisk: entered - left, Failed: failures[day]}
		n, d := float64(step.AtRisk), float64(step.Failed)
		if survival *= 1 - d/n; survival > 0 {
			variance += d / (n * (n - d))
			spread := math.Exp(z95 * math.Sqrt(variance))
			step.Survival, step.Low, step.High = rounded(survival), new(rounded(survival/spread)), new(rounded(min(1, survival*spread)))
		}
		curve.Steps = append(curve.Steps, step)
	}
	return curve
}

// At returns the share that survives an age, and how many members had failed by then.
func (c Curve) At(day int) (survival float64, failed int) {
	survival = 1
	for _, step := range c.Steps {
		if step.Day > day {
			break
		}
		survival, failed = step.Survival, failed+step.Failed
	}
	return survival, failed
}
