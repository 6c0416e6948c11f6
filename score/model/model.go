// Package model holds the two scoring models, each a pure function from evidence to a result
// with its full working. Everything that shows a score calls these functions, so what they
// withhold is withheld everywhere.
package model

import (
	"math"
	"strconv"
)

// The models' versions. A change to a weight, curve or cap needs a new one.
const (
	GradeVersion = "grade-1.0"
	TrustVersion = "trust-m1"
)

// roundHalfUp rounds a score. The nudge keeps an exact half, which floating point may have left
// a hair short, from going down.
func roundHalfUp(x float64) int { return int(math.Floor(x + 0.5 + 1e-9)) }

// shown rounds a figure of the working for display. Scores come from the unrounded figures.
func shown(x float64) float64 { return math.Round(x*100) / 100 }

func figure(x float64) string { return strconv.FormatFloat(shown(x), 'f', -1, 64) }
