package site

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/model"
)

const (
	topGrade, topTrust = 1000, 100
	daysShown          = 180
	rankedPerPage      = 50
	correctionsPerPage = 50
)

type rankingPage struct {
	score.Ranking
	pager
	Coverage []coverage
}

// Percent is a score as a part of the most that its model gives.
func (p rankingPage) Percent(points int) float64 {
	if p.List == score.ListTrust {
		return 100 * float64(points) / topTrust
	}
	return 100 * float64(points) / topGrade
}

// coverage is one model's series, with its latest point.
type coverage struct {
	Model string
	score.CoveragePoint
	Plot *plot
}

func (s *Site) ranking(r *http.Request) (page, error) {
	form := r.URL.Query()
	list, err := score.ParseList(cmp.Or(form.Get("list"), string(score.ListMCP)))
	if err != nil {
		return page{}, report.ArgumentError(err.Error())
	}
	number, err := strconv.ParseInt(cmp.Or(form.Get("page"), "1"), 10, 24)
	if err != nil || number < 1 {
		return page{}, report.ArgumentError("the page must be a number from 1")
	}
	var data rankingPage
	if data.Ranking, err = s.Scores.Ranking(r.Context(), list, int(number-1)*rankedPerPage, rankedPerPage); err != nil {
		return page{}, err
	}
	for i := range data.Entries {
		data.Entries[i].Ref = s.views.ShowName(data.Entries[i].Ref)
	}
	kept := url.Values{"list": {string(list)}}
	if number > 1 {
		data.Previous = withCursor("/scores", kept, "page", fmt.Sprint(number-1))
	}
	if int(number)*rankedPerPage < data.Total {
		data.Next = withCursor("/scores", kept, "page", fmt.Sprint(number+1))
	}
	series, err := s.Scores.Coverage(r.Context(), daysShown)
	data.addCoverage(model.GradeVersion, series.Grade)
	data.addCoverage(model.TrustVersion, series.Trust)
	return page{Template: "ranking", Title: "Scores", Section: "/scores", Data: data}, err
}

func (p *rankingPage) addCoverage(version string, points []score.CoveragePoint) {
	if len(points) == 0 || points[len(points)-1].Listings == 0 {
		return
	}
	var series []dated
	for _, point := range points {
		series = append(series, dated{point.Day, 100 * point.Share, text.Number(point.Scored) + " of " + text.Number(point.Listings)})
	}
	p.Coverage = append(p.Coverage, coverage{version, points[len(points)-1], plotDays("Listings with a score", series, 100, "%")})
}

type scorecardPage struct {
	Head heading
	score.Card
	GradeHistory, TrustHistory *plot
}

func (s *Site) scorecard(r *http.Request, found report.Resolution, h heading) (page, error) {
	answer, err := s.Scores.Lookup(r.Context(), s.views, score.Query{Target: r.PathValue("target")})
	if err != nil {
		return page{}, err
	}
	history, err := s.Scores.History(r.Context(), found.Listing.ID, answer.Card, daysShown)
	h.Tab = "score"
	return page{Template: "scorecard", Title: "Scorecard of " + h.Name(),
		Data: scorecardPage{h, answer.Card, plotScores("Grade", history.Grade, topGrade), plotScores("Trust", history.Trust, topTrust)}}, err
}

func plotScores(name string, points []score.Point, top float64) *plot {
	var series []dated
	for _, point := range points {
		series = append(series, dated{point.Day, float64(point.Score), point.Label})
	}
	return plotDays(name, series, top, "")
}

func (s *Site) corrections(r *http.Request) (page, error) {
	before, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("before"), "0"), 10, 64)
	if err != nil || before < 0 {
		return page{}, report.ArgumentError("there is no such page of the correction log")
	}
	log, err := s.Scores.Corrections(r.Context(), before, correctionsPerPage)
	for i := range log.Corrections {
		log.Corrections[i].Ref = s.views.ShowName(log.Corrections[i].Ref)
	}
	return page{Template: "corrections", Title: "Corrections", Section: "/scores", Data: log}, err
}
