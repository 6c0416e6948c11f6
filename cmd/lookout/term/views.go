package term

import (
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

// History prints events under the window in which they happened, newest first.
func (p *Printer) History(h *report.History) {
	p.subject(h.Subject)
	for rest := h.Events; len(rest) > 0; {
		head, n := rest[0], 1
		for n < len(rest) && rest[n].Window() == head.Window() && rest[n].EndpointURL == head.EndpointURL {
			n++
		}
		p.Heading(head.Window(), pad(2), Faint.Of(head.EndpointURL))
		p.events(rest[:n])
		rest = rest[n:]
	}
	if h.NextCursor != nil {
		p.Gap()
		p.Line(0, Faint.Of("There are older events: add --cursor "+*h.NextCursor))
	}
}

func (p *Printer) events(events []report.Event) {
	var changes []toolset.Change
	var findings []report.Finding
	for i := range events {
		// Within one run, the order of the diff reads better than its reverse.
		e := events[len(events)-1-i]
		if e.AffectsModel == nil || e.BreaksCallers == nil {
			p.event(e)
			continue
		}
		changes = append(changes, toolset.Change{Kind: toolset.ChangeKind(e.Kind), Tool: e.Tool, Path: e.Path, Before: e.Before, After: e.After,
			Summary: e.Summary, BreaksCallers: *e.BreaksCallers, AffectsModel: *e.AffectsModel})
		for _, f := range e.Findings {
			f.Path = strings.TrimSpace(e.Tool + " (" + f.Path + ")")
			findings = append(findings, f)
		}
	}
	p.Changes(2, changes)
	p.flagged(2, findings)
}

// event prints one that is no change of the tool list.
func (p *Printer) event(e report.Event) {
	p.Line(2, Strong.Of(e.Kind), pad(2), Plain.Of(AtResource(e.Path)+e.Summary))
	if side, _ := canon.Parse(e.After); side.Kind() != canon.Bool {
		if detail := p.detailOf(toolset.Change{Path: e.Path, Before: e.Before, After: e.After}); len(detail) > 0 {
			p.Line(6, detail...)
		}
	}
	p.flagged(6, e.Findings)
}

// Search prints the results of a search.
func (p *Printer) Search(s *report.Search, now time.Time) {
	if s.Message != "" {
		p.Line(0, Plain.Of(s.Message))
	}
	for _, e := range s.Results {
		p.Heading(e.Ref, pad(2), Faint.Of(e.EndpointURL))
		p.Line(2, Plain.Of(e.Summary))
		if remarks := e.Remarks(now); remarks != "" {
			p.Line(2, Faint.Of(remarks))
		}
	}
}

// Attestation prints what a signed run is, and how to verify it.
func (p *Printer) Attestation(a *report.Attestation, now time.Time) {
	p.subject(a.Subject)
	if a.Envelope == nil {
		p.Line(2, Plain.Of("There is no envelope ("+string(a.Reason)+")."))
		return
	}
	fields := []Field{{"Run", a.RunID}, {"Observed", text.Dated(*a.ObservedAt, now)}, {"Payload", a.Envelope.PayloadType}, {"Signed by", "key " + a.Envelope.Signatures[0].KeyID}}
	if a.Proof != nil {
		fields = append(fields, Field{"Log", "leaf " + text.Number(int(a.Proof.Index)) + " in a tree of " + text.Number(int(a.Proof.TreeSize))})
	}
	p.Fields(fields...)
	p.Gap()
	p.Line(0, Faint.Of("Add --json for the envelope and the proof, which 'lookout verify --envelope' checks offline."))
}
