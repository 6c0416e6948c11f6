package score

import (
	"context"

	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// Point is a score as it was recorded on one day.
type Point struct {
	Day   string `json:"day"`
	Score int    `json:"score"`
	// Grade is set for a grade, and Depth for a trust score.
	Grade       string `json:"grade,omitempty"`
	Depth       int    `json:"depth,omitempty"`
	Provisional bool   `json:"provisional,omitempty"`
	// Label is how to show it: "B · 711" or "80 · depth 2/5".
	Label string `json:"label"`
}

func pointOf(d store.DayScore) Point {
	point := Point{Day: d.Day.String(), Score: d.Score, Grade: d.Grade, Depth: d.Depth}
	if d.Grade != "" {
		point.Label = model.GradeResult{Grade: d.Grade, Score: &d.Score}.Label()
	} else {
		point.Label, point.Provisional = model.TrustLabel(d.Score, d.Depth), model.Provisional(d.Depth)
	}
	return point
}

// History is a listing's daily scores, oldest first. A day without a score has no point.
type History struct {
	Grade []Point `json:"grade"`
	Trust []Point `json:"trust"`
}

// History returns the scores of the last so many days. It takes the listing's present card, since
// a model that withholds its number now shows no earlier one either. Days that a clock which ran
// ahead left in the future are not shown.
func (s *Service) History(ctx context.Context, listingID int64, card Card, days int) (history History, err error) {
	read := func(version string, shown bool) ([]Point, error) {
		points := []Point{}
		if !shown {
			return points, nil
		}
		scores, err := s.store.Scores.Days(ctx, listingID, version, s.since(days), store.DayOf(s.now()))
		for _, score := range scores {
			points = append(points, pointOf(score))
		}
		return points, err
	}
	if history.Grade, err = read(model.GradeVersion, card.gradeScored()); err != nil {
		return history, err
	}
	history.Trust, err = read(model.TrustVersion, card.trustScored())
	return history, err
}

// CoveragePoint says how many of the listings that a model applies to had a score on a day.
type CoveragePoint struct {
	Day      string  `json:"day"`
	Scored   int     `json:"scored"`
	Listings int     `json:"listings"`
	Share    float64 `json:"share"`
}

// Coverage is each model's coverage by day, oldest first.
type Coverage struct {
	Grade []CoveragePoint `json:"grade"`
	Trust []CoveragePoint `json:"trust"`
}

// Coverage returns the series of the last so many days. Today's point can still change.
func (s *Service) Coverage(ctx context.Context, days int) (coverage Coverage, err error) {
	read := func(version string) ([]CoveragePoint, error) {
		points := []CoveragePoint{}
		series, err := s.store.Scores.CoverageBetween(ctx, version, s.since(days), store.DayOf(s.now()))
		for _, c := range series {
			points = append(points, CoveragePoint{c.Day.String(), c.Scored, c.Listings, float64(c.Scored) / float64(max(c.Listings, 1))})
		}
		return points, err
	}
	if coverage.Grade, err = read(model.GradeVersion); err != nil {
		return coverage, err
	}
	coverage.Trust, err = read(model.TrustVersion)
	return coverage, err
}
