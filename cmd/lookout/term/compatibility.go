package term

import (
	"fmt"

	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/report"
)

// incompatible prints a section of what clients refuse, if there is any. Findings in a row that have
// the same consequence and fix say those once.
func (p *Printer) incompatible(findings []compat.Finding, total int) {
	if len(findings) == 0 {
		return
	}
	p.Heading("What clients refuse")
	alike := func(i, j int) bool {
		return j >= 0 && j < len(findings) && findings[i].Rule == findings[j].Rule && findings[i].Consequence() == findings[j].Consequence()
	}
	indent := []Span{pad(4)}
	for i, f := range findings {
		if !alike(i, i-1) {
			p.Hanging([]Span{pad(2)}, Warning.Of(f.Rule), Plain.Of(": "+f.Consequence()))
		}
		place := []Span{Faint.Of(f.Path), Plain.Of(" " + f.Problem)}
		if f.Tool != "" {
			place = append([]Span{Strong.Of(f.Tool), Plain.Of(": ")}, place...)
		}
		p.Hanging([]Span{Faint.Of("    - ")}, place...)
		if !alike(i, i+1) {
			p.Hanging(indent, Plain.Of("Fix: "+f.Fix))
		}
	}
	if total > len(findings) {
		p.Line(2, Faint.Of(fmt.Sprintf("And %d more.", total-len(findings))))
	}
}

func (p *Printer) incompatibleInReport(d *report.Details) {
	findings := make([]compat.Finding, len(d.Incompatible))
	for i, f := range d.Incompatible {
		findings[i] = compat.Finding(f)
	}
	p.incompatible(findings, d.IncompatibleCount)
}
