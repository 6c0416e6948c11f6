package site

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

const (
	runsShown     = report.MaxRuns
	eventsInBrief = 8
	// toolBytesShown is how much of a tool list one page has.
	toolBytesShown = 1 << 20
)

// heading opens each page about one listing.
type heading struct {
	report.Subject
	// Title is the listing's own, if it has one.
	Title string
	// Handle is the target that leads back to the very endpoint that is shown, and Tab names the page.
	Handle, Tab, Origin string
}

// targetOf is the ref, unless that could mean another of the listing's endpoints.
func targetOf(found report.Resolution) string {
	way := *found.Subject.Resolution
	if way == report.ByFormerURL || way != report.ByRef && len(found.Listing.Details.Remotes) > 1 {
		return cmp.Or(found.Subject.EndpointURL, found.Subject.Name())
	}
	return found.Subject.Name()
}

// about builds a page about the listing that the path names, or says why it names none.
func (s *Site) about(section string, build func(*http.Request, report.Resolution, heading) (page, error)) func(*http.Request) (page, error) {
	return func(r *http.Request) (page, error) {
		if r.PathValue("target") == "" {
			return page{Redirect: section}, nil
		}
		found, err := s.views.Resolve(r.Context(), r.PathValue("target"))
		if err != nil {
			return page{}, err
		}
		if found.Subject.Status != report.Tracked {
			return unresolved(section, found.Subject), nil
		}
		h := heading{Subject: found.Subject, Title: s.views.ShowTitle(found.Listing), Handle: targetOf(found), Origin: s.origin(r)}
		p, err := build(r, found, h)
		if _, ok := errors.AsType[report.ArgumentError](err); ok {
			p, err = outdatedLink(r).page(h.Handle), nil
		}
		p.Section, p.Feed = section, "/feed.atom?target="+url.QueryEscape(h.Handle)
		return p, err
	}
}

// outdatedLink words for people what a view says to programs of a tool or a cursor that it does not have.
func outdatedLink(r *http.Request) problem {
	if r.URL.Query().Get("tool") != "" {
		return problem{http.StatusNotFound, "There is no such tool", "The server's latest list has no tool of that name. If it had one, its history says when that was removed."}
	}
	return problem{http.StatusBadRequest, "There is no such page", "The link is mistyped, or the list has changed since it was made."}
}

func unresolved(section string, subject report.Subject) page {
	p := page{Template: "unresolved", Title: "No record", Section: section, Status: http.StatusNotFound, Data: struct {
		report.Subject
		Section string
	}{subject, section}}
	if subject.Status == report.Ambiguous {
		p.Title, p.Status = "Which one?", http.StatusMultipleChoices
	}
	return p
}

type reportPage struct {
	Head heading
	*report.Report
	Response mark
	Interval time.Duration
	// Flagged are those of Results that are FAILED or OBSERVED_RISK.
	Results, Flagged []checkRow
	Runs             runsPage
	Timeline         timeline
}

// checkRow joins a result to what the suite says of its check and its reason.
type checkRow struct {
	check.Result
	Check   suite.Check
	Mark    mark
	Meaning string
	Flagged bool
}

func (s *Site) report(r *http.Request, found report.Resolution, h heading) (page, error) {
	ctx, form := r.Context(), r.URL.Query()
	switch form.Get("view") {
	case "history":
		return s.history(r, found, h)
	case "runs":
		return s.runs(r, h)
	}
	query := report.ReportQuery{Target: r.PathValue("target"), Tool: form.Get("tool"), Cursor: form.Get("cursor"), PageBytes: toolBytesShown}
	view, err := s.views.Report(ctx, query)
	if err != nil {
		return page{}, err
	}
	if view.Status != report.Tracked { // it has just been listed twice
		return unresolved("/servers", view.Subject), nil
	}
	h.Subject, h.Tab = view.Subject, "report"
	data := reportPage{Head: h, Report: view, Response: response(view.EndpointURL, *view.Standing), Interval: time.Duration(view.IntervalSeconds) * time.Second}
	if form.Get("tool") != "" && view.ToolList != nil {
		return page{Template: "tool", Title: view.Tools[0].Name + " · " + h.Name(), Data: data}, nil
	}
	for _, result := range view.Checks {
		row := checkRowOf(result)
		if data.Results = append(data.Results, row); row.Flagged {
			data.Flagged = append(data.Flagged, row)
		}
	}
	if data.Runs, err = s.readRuns(r, h, ""); err != nil {
		return page{}, err
	}
	if data.Timeline, err = s.timeline(r, found, report.TimelineQuery{Events: eventsInBrief}); err != nil {
		return page{}, err
	}
	if view.ObservedAt == nil {
		data.Timeline.WhyEmpty = "" // the report has said why
	}
	if view.Kind == store.X402 {
		return page{Template: "host", Title: h.Name(), Data: data}, nil
	}
	return page{Template: "report", Title: h.Name(), Data: data}, nil
}

func checkRowOf(result check.Result) checkRow {
	defined := suite.Defined()
	row := checkRow{Result: result, Check: suite.Check{Title: string(result.ID)}, Mark: stateMark(result.State), Meaning: defined.Reason(string(result.Reason)).Text,
		Flagged: result.State == check.Failed || result.State == check.ObservedRisk}
	// A run can be older than this build's suite.
	if i := slices.IndexFunc(defined.Checks, func(c suite.Check) bool { return c.ID == string(result.ID) }); i >= 0 {
		row.Check = defined.Checks[i]
	}
	return row
}

// Comparable reports whether there were tools or terms in which a change could have been seen.
func (p reportPage) Comparable() bool {
	return p.ToolList != nil || p.X402 != nil && p.X402.Counts.Valid > 0
}

// ToolTargets gives what asks for each tool: its name, which outlasts a change of the list, unless the name might not find it.
func (p reportPage) ToolTargets() []string {
	targets, shownAs := make([]string, len(p.Tools)), make(map[string]int, len(p.Tools))
	for _, tool := range p.Tools {
		shownAs[tool.Name]++
	}
	for i, tool := range p.Tools {
		if targets[i] = tool.Name; tool.Name == "" || tool.Name[0] == '#' || shownAs[tool.Name] > 1 || len(p.Tools) < p.ToolsTotal {
			targets[i] = "#" + strconv.Itoa(tool.Position)
		}
	}
	return targets
}
