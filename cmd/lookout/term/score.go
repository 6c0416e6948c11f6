package term

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
)

// Scorecard prints both models' results with their working and sources, and the corrections.
func (p *Printer) Scorecard(card *score.Answer, now time.Time) {
	p.subject(card.Subject)
	p.Scores(card.Card, now)
	if why := card.WhyNoModel(); why != "" {
		p.Line(2, Plain.Of(why))
	}
	for _, correction := range card.Corrections {
		p.Correction(correction)
	}
	p.Gap()
	p.Line(0, Faint.Of(card.Notice))
}

// Scores prints each model's result with its working and sources.
func (p *Printer) Scores(card score.Card, now time.Time) {
	for _, w := range card.Wordings(now) {
		p.Heading(w.Name+" "+w.Label, Faint.Of("  "+w.About()))
		var working [][]Span
		for _, row := range w.Working {
			working = append(working, []Span{Plain.Of(row.Name), Plain.Of(row.Value), Faint.Of(row.Basis)})
		}
		p.Table(working...)
		for _, limit := range w.Caps {
			p.Line(2, Warning.Of(limit))
		}
		for _, note := range w.Notes {
			p.Line(2, Plain.Of(note))
		}
		var sources []Field
		for _, row := range slices.Concat(w.Sources, w.Unknown) {
			sources = append(sources, Field{row.Name, row.Basis})
		}
		if sources != nil {
			p.Gap()
			p.Fields(sources...)
		}
	}
}

// Correction prints an entry of the correction log.
func (p *Printer) Correction(c score.Correction) {
	p.Heading("Correction of "+c.Ref, Faint.Of(fmt.Sprintf("  %s, recorded by %s", c.RecordedAt.Format(time.RFC3339), c.RecordedBy)))
	fields := []Field{{"Statement", c.Statement}, {"Evidence", c.Evidence}}
	if c.ExcludedRunID != nil {
		fields = append(fields, Field{"Excluded run", *c.ExcludedRunID})
	}
	p.Fields(fields...)
}

// Ranking prints a stretch of a ranked list.
func (p *Printer) Ranking(r score.Ranking) {
	p.Heading("Ranked list "+string(r.List), Faint.Of(fmt.Sprintf("  %s, %d of %s", r.Model, len(r.Entries), text.Number(r.Total))))
	if r.Empty != "" {
		p.Line(2, Plain.Of(r.Empty))
		return
	}
	var rows [][]Span
	for _, e := range r.Entries {
		label := e.Label
		if e.Provisional {
			label += ", provisional"
		}
		if e.Stale {
			label += ", stale"
		}
		rows = append(rows, []Span{Faint.Of(text.Number(e.Rank)), Plain.Of(label), Plain.Of(e.Ref)})
	}
	p.Table(rows...)
	p.Gap()
	p.Line(0, Faint.Of(r.Notice))
}
