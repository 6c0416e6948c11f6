package site

import (
	"net/http"
	"slices"

	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// runsPage is a stretch of runs, as the report and the page of all runs show it.
type runsPage struct {
	Head  heading
	Chart *runChart
	// Older is the cursor of the runs before these, and Latest says that there are none after them.
	Older  *string
	Latest bool
	byID   map[string]report.Run
}

// OfPackage reports runs that are of a package's releases.
func (p runsPage) OfPackage() bool { return store.Endpoint{URL: p.Head.EndpointURL}.IsPackage() }

// Caveats are those of one of the page's runs.
func (p runsPage) Caveats(runID string) report.Caveats { return p.byID[runID].Caveats }

func (s *Site) readRuns(r *http.Request, h heading, cursor string) (runsPage, error) {
	list, err := s.views.Runs(r.Context(), report.HistoryQuery{Target: r.PathValue("target"), Limit: runsShown, Cursor: cursor})
	if err != nil {
		return runsPage{}, err
	}
	p := runsPage{Head: h, Older: list.NextCursor, Latest: cursor == "", byID: map[string]report.Run{}}
	var heads []store.RunHead
	for _, run := range slices.Backward(list.Runs) {
		heads, p.byID[run.ID] = append(heads, run.Head), run
	}
	p.Chart = chartRuns(heads)
	return p, nil
}

func (s *Site) runs(r *http.Request, h heading) (page, error) {
	h.Tab = "runs"
	data, err := s.readRuns(r, h, r.URL.Query().Get("cursor"))
	return page{Template: "runs", Title: "Runs of " + h.Name(), Data: data}, err
}
