package term

import (
	"math"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

const (
	maxName = 128
	// maxProse is how much of one changed passage is shown, and context how much on each side of it.
	maxProse = 2000
	context  = 60
)

// Comparison is the result of `lookout diff`, and its JSON.
type Comparison struct {
	Changes []toolset.Change `json:"changes"`
	// NotCompared is what one of the lists lacks.
	NotCompared []toolset.Gap `json:"not_compared"`
	// InstructionsCompared is false when a file has no record of the server's instructions.
	InstructionsCompared bool `json:"instructions_compared"`
	// Before and After are null but for a side that is a package.
	Before *Package `json:"package_before"`
	After  *Package `json:"package_after"`
	// Sides names the two lists.
	Sides [2]string `json:"-"`
}

// Comparison prints the result of `lookout diff`.
func (p *Printer) Comparison(comparison Comparison) {
	p.releases(comparison.Before, comparison.After)
	switch {
	case len(comparison.Changes) > 0:
		p.Changes(0, comparison.Changes)
	case len(comparison.NotCompared) > 0:
		p.Line(0, Plain.Of("No changes in what was compared."))
	default:
		p.Line(0, Plain.Of("No changes."))
	}
	p.gaps(comparison.NotCompared)
	if !comparison.InstructionsCompared {
		p.Gap()
		p.Line(0, Faint.Of("Only tools were compared: a file has no record of the server's instructions."))
	}
}

func (p *Printer) gaps(gaps []toolset.Gap) {
	if len(gaps) > 0 {
		p.Heading("Not compared")
	}
	for _, gap := range gaps {
		p.Line(2, Plain.Of(gap.String()))
	}
}

// Changes prints the changes of a tool list as Events does.
func (p *Printer) Changes(indent int, changes []toolset.Change) {
	events := make([]report.Event, len(changes))
	for i, change := range changes {
		events[i] = report.EventOf(change)
	}
	p.Events(indent, events)
}

// ChangesInFull is Changes for an approval: it cuts no text, and shows every field of a new tool.
func (p *Printer) ChangesInFull(indent int, changes []toolset.Change) {
	p.inFull = true
	p.Changes(indent, changes)
	p.inFull = false
}

// Events prints each event's headline and its detail. Changes of a tool stand under its name, after +, - or ~.
func (p *Printer) Events(indent int, events []report.Event) {
	var under Span
	for _, e := range events {
		lead, subject := []Span{pad(indent), Strong.Of(e.Kind), pad(2)}, Span{}
		if e.OfTools() {
			lead, subject = []Span{pad(indent + 2), sign(e), pad(1)}, subjectOf(e)
			if subject != under {
				p.Line(indent, subject)
			}
		}
		under = subject
		headline := []Span{Plain.Of(e.Summary)}
		if at := e.Location(); at != "" {
			headline = append(headline, Faint.Of(" at "), Plain.Of(at))
		}
		for _, label := range e.Labels() {
			headline = append(headline, pad(2), labelStyles[label].Of("["+label+"]"))
		}
		p.Hanging(lead, headline...)
		if detail := p.spansOf(p.differ.Detail(e, context)); len(detail) > 0 {
			p.Line(indent+6, detail...)
		}
		if p.inFull && e.Kind == string(toolset.ToolAdded) {
			tool, _ := canon.Parse(e.After) // the diff wrote it
			for _, field := range tool.Fields() {
				if field.Key != "name" && field.Key != "description" {
					p.Line(indent+6, Faint.Of(field.Key+": "+string(field.Value.AppendCompact(nil))))
				}
			}
		}
		p.flagged(indent+6, e.Findings)
	}
}

var (
	labelStyles = map[string]Style{report.BreaksCallers: Bad, report.MayBreak: Bad, report.AffectsModel: Warning}
	pieceStyles = map[report.PieceKind]Style{report.Removed: Bad, report.OldValue: Bad, report.Added: Good, report.NewValue: Good, report.Note: Faint}
)

func (p *Printer) spansOf(pieces []report.Piece) (spans []Span) {
	most := maxProse
	if p.inFull {
		most = math.MaxInt32
	}
	for _, piece := range pieces {
		spans = append(spans, pieceStyles[piece.Kind].Of(piece.Line(most)))
	}
	return spans
}

func subjectOf(e report.Event) Span {
	switch {
	case e.Kind == string(toolset.HandshakeRemoved):
		return Plain.Of("The server")
	case e.Path == "instructions":
		return Plain.Of("The server's instructions")
	case strings.TrimSpace(e.Tool) == "":
		return Plain.Of("A " + e.Part.Noun() + " with no name")
	case e.Part != "":
		return Strong.Of(text.Line(e.Tool, maxName) + " (" + e.Part.Noun() + ")")
	}
	return Strong.Of(text.Line(e.Tool, maxName))
}

func sign(e report.Event) Span {
	switch toolset.ChangeKind(e.Kind) {
	case toolset.ToolAdded, toolset.ParameterAdded, toolset.PromptAdded, toolset.TemplateAdded:
		return Good.Of("+")
	case toolset.ToolRemoved, toolset.ParameterRemoved, toolset.PromptRemoved, toolset.TemplateRemoved, toolset.HandshakeRemoved:
		return Bad.Of("-")
	default:
		return Warning.Of("~")
	}
}
