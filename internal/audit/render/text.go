// Package render writes the report of a lock or an audit for terminals, pull requests and code scanning.
package render

import (
	"io"
	"slices"

	"github.com/mcplookout/lookout/internal/audit"
	"github.com/mcplookout/lookout/internal/safetext"
	"github.com/mcplookout/lookout/internal/terminal"
	"github.com/mcplookout/lookout/toolset"
)

const (
	maxName = 80
	maxText = 600
)

// Audit writes an audit for a terminal.
func Audit(w io.Writer, r *audit.Report) {
	p := terminal.New(w)
	body(p, r)
	for _, exception := range r.UnusedExceptions {
		p.Gap()
		p.Line(0, terminal.Faint.Of(unused(exception)))
	}
	p.Gap()
	p.Line(0, [...]terminal.Style{terminal.Good, terminal.Bad, terminal.Warning}[r.ExitStatus].Of(r.Outcome()))
	for _, advice := range nextSteps(r) {
		p.Line(0, terminal.Plain.Of(advice))
	}
}

// Lock writes what was locked for a terminal.
func Lock(w io.Writer, r *audit.Report) {
	p := terminal.New(w)
	body(p, r)
	p.Gap()
	switch {
	case r.Written:
		p.Line(0, terminal.Strong.Of("Wrote "+r.Lock), terminal.Plain.Of(": "+r.Tally()+". Review it and commit it."))
	case r.ExitStatus != 0:
		p.Line(0, terminal.Strong.Of(r.Lock+" was not written"), terminal.Plain.Of(": "+r.Tally()+"."))
	default:
		p.Line(0, terminal.Strong.Of(r.Lock+" is as it was"), terminal.Plain.Of(": "+r.Tally()+"."))
	}
	if r.ExitStatus != 0 {
		p.Line(0, terminal.Warning.Of("Not everything could be read. What was locked before is kept."))
	}
	if anyFinding(r, isFailedCheck) {
		p.Line(0, terminal.Warning.Of(failedCheckAdvice))
	}
}

func body(p *terminal.Printer, r *audit.Report) {
	var rows [][]terminal.Span
	for _, server := range r.Servers {
		rows = append(rows, []terminal.Span{
			statusStyle(server).Of(server.Status.Words()), terminal.Strong.Of(safetext.Line(server.Name, maxName)), terminal.Plain.Of(safetext.Line(server.Message, maxText)),
		})
	}
	p.Table(rows...)
	for _, server := range r.Servers {
		if len(details(server)) > 0 || server.Observatory != nil {
			p.Heading(safetext.Line(server.Name, maxName), terminal.Faint.Of("  "+safetext.Line(server.Where(), maxText)))
			findings(p, server)
		}
	}
	if len(r.Problems) > 0 {
		p.Heading("Configs that could not be read")
	}
	for _, problem := range r.Problems {
		p.Line(2, terminal.Bad.Of(problem.Error()))
	}
}

func statusStyle(server audit.Server) terminal.Style {
	switch {
	case server.Has(audit.Fails):
		return terminal.Bad
	case server.Status == audit.Unchanged, server.Status == audit.Added:
		return terminal.Good
	case server.Status == audit.Skipped:
		return terminal.Faint
	}
	return terminal.Warning
}

// details leaves out a finding that only repeats the server's own line.
func details(server audit.Server) []audit.Finding {
	return slices.DeleteFunc(slices.Clone(server.Findings), func(f audit.Finding) bool {
		return f.Check == nil && f.Message == server.Message && f.Effect != audit.Excepted
	})
}

func findings(p *terminal.Printer, server audit.Server) {
	all := details(server)
	told := server.Observatory == nil
	for len(all) > 0 {
		f, count := all[0], 1
		switch {
		case f.Change != nil:
			changes := []toolset.Change{*f.Change}
			for ; count < len(all) && all[count].Change != nil && aside(all[count]) == aside(f); count++ {
				changes = append(changes, *all[count].Change)
			}
			p.Changes(2, changes)
		case f.Check != nil:
			p.Line(2, terminal.State(f.Check.State), terminal.Plain.Of(" "+f.Rule+": "+f.Message))
		default:
			told = told || f.Message == server.Observatory.Message
			p.Line(2, terminal.Plain.Of(safetext.Line(f.Message, maxText)), terminal.Faint.Of("  ("+f.Rule+")"))
			if f.Before != "" {
				p.Line(4, terminal.Bad.Of("- "+safetext.Line(f.Before, 4*maxText)))
			}
			if f.After != "" {
				p.Line(4, terminal.Good.Of("+ "+safetext.Line(f.After, 4*maxText)))
			}
		}
		if note := aside(f); note != "" {
			p.Line(4, terminal.Faint.Of(note))
		}
		all = all[count:]
	}
	if !told {
		p.Line(2, terminal.Plain.Of(server.Observatory.Message))
	}
}

// aside says why a finding does not fail the audit.
func aside(f audit.Finding) string {
	switch {
	case f.Effect == audit.Excepted:
		return "Excepted: " + safetext.Line(f.Exception, maxText)
	case f.Effect == audit.Noted && f.Check == nil:
		return "Not chosen by --fail-on."
	}
	return ""
}
