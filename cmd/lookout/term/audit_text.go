package term

import (
	"io"
	"slices"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/toolset"
)

const (
	maxServerName = 80
	maxText       = 600
)

// Audit writes an audit for a terminal.
func Audit(w io.Writer, r *lock.Report) {
	p := New(w)
	body(p, r)
	for _, exception := range r.UnusedExceptions {
		p.Gap()
		p.Line(0, Faint.Of(unused(exception)))
	}
	p.Gap()
	for _, advice := range nextSteps(r) {
		p.Line(0, Plain.Of(advice))
	}
	p.Line(0, [...]Style{Good, Bad, Warning}[r.ExitStatus].Of(r.Outcome()))
}

// Lock writes what was locked for a terminal.
func Lock(w io.Writer, r *lock.Report) {
	p := New(w)
	body(p, r)
	p.Gap()
	for _, advice := range unknownAdvice(r) {
		p.Line(0, Warning.Of(advice))
	}
	for _, note := range r.Notes {
		p.Line(0, Warning.Of(note))
	}
	if r.ExitStatus != 0 {
		p.Line(0, Warning.Of("Not everything was read."))
	}
	if anyFinding(r, isFailedCheck) {
		p.Line(0, Warning.Of(failedCheckAdvice))
	}
	tally := ": " + r.Tally() + ". Tools were read for " + r.Coverage() + "."
	if len(r.Servers)+len(r.Problems) == 0 {
		tally = "."
	}
	switch {
	case r.Written:
		p.Line(0, Strong.Of("Wrote "+r.Lock), Plain.Of(tally+" Review it and commit it."))
	case r.WouldWrite:
		p.Line(0, Strong.Of("Would write "+r.Lock), Plain.Of(tally+" Nothing was written."))
	case r.LockMissing:
		p.Line(0, Strong.Of(r.Lock+" was not written"), Plain.Of(tally))
	default:
		p.Line(0, Strong.Of(r.Lock+" is as it was"), Plain.Of(tally))
	}
}

func body(p *Printer, r *lock.Report) {
	namesakes := map[string]int{}
	for _, server := range r.Servers {
		namesakes[server.Name]++
	}
	var rows [][]Span
	for _, server := range r.Servers {
		name := text.Line(server.Name, maxServerName)
		if namesakes[server.Name] > 1 && len(server.Sources) > 0 {
			name += " (" + text.Line(server.Sources[0].File, maxServerName) + ")"
		}
		rows = append(rows, []Span{
			statusStyle(server).Of(server.Status.Words()), Strong.Of(name), Plain.Of(text.Line(server.Message, maxText)),
		})
	}
	p.Table(rows...)
	for _, server := range r.Servers {
		if len(details(server)) > 0 || server.Observatory != nil {
			p.Heading(text.Line(server.Name, maxServerName), Faint.Of("  "+text.Line(server.Where(), maxText)))
			findings(p, server)
		}
	}
	if len(r.Problems) > 0 {
		p.Heading("Configs that could not be read")
	}
	for _, problem := range r.Problems {
		p.Line(2, Bad.Of(problem.Error()))
	}
	if len(r.Ignored) > 0 {
		p.Gap()
	}
	for _, ignored := range r.Ignored {
		p.Line(0, Faint.Of(ignoredFiles(ignored)))
	}
}

func statusStyle(server lock.Server) Style {
	switch {
	case server.Has(lock.Fails):
		return Bad
	case server.Status == lock.Unchanged, server.Status == lock.Added, server.Status == lock.Allowed:
		return Good
	case server.Status == lock.Skipped:
		return Faint
	}
	return Warning
}

// details leaves out a finding that only repeats the server's own line.
func details(server lock.Server) []lock.Finding {
	return slices.DeleteFunc(slices.Clone(server.Findings), func(f lock.Finding) bool {
		return f.Check == nil && f.Message == server.Message && f.Effect != lock.Excepted && f.ExcuseWith == ""
	})
}

func findings(p *Printer, server lock.Server) {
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
			p.Line(2, State(f.Check.State), Plain.Of(" "+f.Rule+": "+f.Message))
		case f.ExcuseWith != "" && f.Message == server.Message:
			p.Line(2, Plain.Of("its tools were not compared"), Faint.Of("  ("+f.Rule+")"))
		default:
			told = told || f.Message == server.Observatory.Message
			p.Line(2, Plain.Of(text.Line(f.Message, maxText)), Faint.Of("  ("+f.Rule+")"))
			if f.Before != "" {
				p.Line(4, Bad.Of("- "+text.Line(f.Before, 4*maxText)))
			}
			if f.After != "" {
				p.Line(4, Good.Of("+ "+text.Line(f.After, 4*maxText)))
			}
		}
		if note := aside(f); note != "" {
			p.Line(4, Faint.Of(note))
		}
		if f.Effect == lock.Incomplete {
			for _, remedy := range [][2]string{{"To read it:   ", f.ReadWith}, {"To excuse it: ", f.ExcuseWith}} {
				if remedy[1] != "" {
					p.Hanging([]Span{pad(4), Faint.Of(remedy[0]), Plain.Of(text.Line(remedy[1], maxText))}, Span{})
				}
			}
		}
		all = all[count:]
	}
	if server.Stderr != "" {
		p.Line(2, Plain.Of("the end of its standard error:"))
		p.stderr(4, server.Stderr)
	}
	if !told {
		p.Line(2, Plain.Of(server.Observatory.Message))
	}
}

// aside says why a finding does not fail the audit.
func aside(f lock.Finding) string {
	switch {
	case f.Effect == lock.Excepted:
		return "Excepted: " + text.Line(f.Exception, maxText)
	case f.Effect == lock.Noted && f.Rule == string(toolset.WhitespaceChanged):
		return "The words are the same, so this fails only with --fail-on whitespace."
	case f.Effect == lock.Noted && f.Check == nil && f.Rule != "version_not_pinned":
		return "Not chosen by --fail-on."
	}
	return ""
}
