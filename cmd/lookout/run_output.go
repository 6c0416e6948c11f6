package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
	"github.com/mcplookout/lookout/watch/record"
)

type ran struct {
	Runs []runRow `json:"runs"`
}

// runRow is how one endpoint's run went.
type runRow struct {
	Ref         string `json:"ref"`
	EndpointURL string `json:"endpoint_url"`
	Outcome     string `json:"outcome"`
	// Availability is null if the run says nothing of the endpoint.
	Availability *availability.State `json:"availability"`
	Error        string              `json:"error,omitempty"`
	RunID        string              `json:"run_id,omitempty"`
	ObservedAt   time.Time           `json:"observed_at,omitzero"`
	Signed       bool                `json:"signed"`
	// UnsignedReason says why a stored run has no signature, and so no checks.
	UnsignedReason string     `json:"unsigned_reason,omitempty"`
	Seen           string     `json:"seen"`
	FailedChecks   []check.ID `json:"failed_checks"`
	EventCount     int        `json:"event_count"`
	// Checks are left out of a sweep, which may be of a million endpoints.
	Checks []check.Result `json:"checks,omitempty"`

	// Package is the release that the run is of. Without a new one, that is the run before.
	Package *observation.Package `json:"package,omitempty"`

	stderr     string
	endpointID int64
	// complete says that the server showed what it offers, or an auth challenge.
	complete bool
	events   []store.Event
}

func newRunRow(result watch.Result, inFull bool) runRow {
	row := runRow{endpointID: result.Endpoint.ID, EndpointURL: result.Endpoint.URL, Outcome: result.Outcome(), FailedChecks: []check.ID{}}
	if result.Err != nil {
		row.Error, row.Seen = result.Err.Error(), "no run: "+result.Err.Error()
		return row
	}
	rec := result.Run
	if rec.Unread != nil {
		row.Error, row.Seen = rec.Unread.Error(), "no run: "+rec.Unread.Error()
		return row
	}
	if !rec.HasRun() {
		rec = standingRun(rec)
	}
	row.RunID, row.ObservedAt, row.Signed, row.UnsignedReason = rec.Run.ID, rec.Run.ObservedAt, rec.Run.UnsignedReason == "", rec.Run.UnsignedReason
	row.Seen, row.EventCount = seenInBrief(rec.State, rec.HostSummary), len(rec.Events)
	if seen := rec.Run.Availability; seen != "" {
		row.Availability, row.complete = &seen, seen.Up() && rec.Sound()
	}
	if rec.Run.VantageFault {
		row.Seen = report.NotReachable + "; the fault may be on our side (vantage_fault)"
		if rec.Certificate != nil && len(rec.Certificate.Problems) > 0 {
			row.Seen += "; its certificate did not verify, and a private authority needs --ca-file"
		}
		row.complete = rec.Unreachable == nil // lookout/self, which is silent whenever no server runs
	}
	if p := rec.Package; p != nil {
		row.Package, row.stderr = &p.Release, rec.Stderr
		if p.Failures > 0 {
			row.Seen = packages.NoList.Meaning()
		}
		if row.Seen = text.Line(p.Release.Version, 80) + ": " + row.Seen; !result.Run.HasRun() {
			row.Seen = "no new release; " + row.Seen
		}
	}
	if inFull {
		row.events = rec.Events
	}
	if summary := rec.Summary; summary != nil {
		for _, result := range summary.Checks {
			if result.State == check.Failed {
				row.FailedChecks = append(row.FailedChecks, result.ID)
			}
		}
		if inFull {
			row.Checks = summary.Checks
		}
	}
	return row
}

// standingRun puts a package's latest run in place of the one that was not needed, so that what FAILED then still does.
func standingRun(visit *record.Run) *record.Run {
	rec, state := *visit, visit.State
	rec.Run.RunHead = store.RunHead{ID: state.RunID, ObservedAt: state.ObservedAt, Outcome: state.Outcome, Availability: state.Availability}
	rec.Summary = new(store.Summary)
	_ = state.Summary(rec.Summary) // a state that cannot be read gets a new run
	return &rec
}

func (row runRow) printInFull(p *term.Printer, views *report.Views) {
	p.Named(row.Ref, row.EndpointURL)
	run := row.RunID
	switch {
	case row.Signed:
		run += ", signed"
	case row.UnsignedReason != "":
		run += ", unsigned and so without checks: " + row.UnsignedReason
	}
	p.Fields(term.Field{Label: "seen", Value: row.Seen}, term.Field{Label: "run", Value: run})
	if row.stderr != "" {
		p.Heading("The end of its standard error")
		for line := range strings.SplitSeq(row.stderr, "\n") {
			p.Line(2, term.Faint.Of(line))
		}
	}
	if len(row.Checks) > 0 {
		p.Gap()
		p.Checks(row.Checks)
	}
	row.printEvents(p, views)
	if slices.Contains(row.FailedChecks, check.SurfaceUnchanged) || slices.Contains(row.FailedChecks, check.PromptsUnchanged) {
		p.Gap()
		p.Line(0, term.Plain.Of("'lookout approve "+text.ShellWord(row.Ref)+" --dry-run' shows every change since the baseline, and how to approve them."))
	}
}

func (row runRow) printEvents(p *term.Printer, views *report.Views) {
	if len(row.events) == 0 {
		return
	}
	p.Heading("Since the run before")
	if len(row.events) > report.SmallChange {
		store.SortByWeight(row.events)
		p.Line(2, term.Plain.Of(text.Count(len(row.events), "change")+", the weightiest first."))
	}
	events := make([]report.Event, len(row.events))
	for i, stored := range row.events {
		events[i] = views.Event(stored)
	}
	p.Events(2, events)
}

func printRunTable(p *term.Printer, rows []runRow) {
	if len(rows) == 0 {
		p.Line(0, term.Plain.Of("Nothing is watched yet. Add an endpoint with 'lookout track URL'."))
		return
	}
	var table [][]term.Span
	for _, row := range rows {
		seen := term.Plain.Of(row.Seen)
		if row.UnsignedReason != "" {
			seen.Text += "; unsigned"
		}
		if row.EventCount > 0 {
			seen.Text += fmt.Sprintf("; %d new in history", row.EventCount)
		}
		if len(row.FailedChecks) > 0 {
			seen = term.Bad.Of(seen.Text + "; FAILED " + strings.Trim(fmt.Sprint(row.FailedChecks), "[]"))
		}
		table = append(table, []term.Span{term.Strong.Of(row.Ref), seen})
	}
	p.Table(table...)
}
