package term

import (
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

// History prints events under the window in which they happened, newest first.
func (p *Printer) History(h *report.History) {
	p.subject(h.Subject)
	for _, group := range h.Groups() {
		p.Heading(group.Window(), pad(2), Faint.Of(group.Events[0].EndpointURL))
		if extent := group.Extent(); extent != "" {
			p.Line(2, Plain.Of(extent))
		}
		p.Events(2, group.Events)
		if i := slices.IndexFunc(group.Events, report.Event.IsAbridged); i >= 0 {
			p.Line(2, Faint.Of("Not all of this change is shown: add --run-id "+group.Events[i].RunID))
		}
	}
	if h.NextCursor != nil {
		p.Gap()
		p.Line(0, Faint.Of("There are more events: add --cursor "+*h.NextCursor))
	}
}

// Search prints the results of a search.
func (p *Printer) Search(s *report.Search, now time.Time) {
	if s.Message != "" {
		p.Line(0, Plain.Of(s.Message))
	}
	for _, e := range s.Results {
		p.Named(e.Ref, e.EndpointURL)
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
