package term

import (
	"fmt"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/backtest"
)

// Backtest prints how each grade fared: over all listings, and by kind if there are both.
func (p *Printer) Backtest(r backtest.Result) {
	p.Heading("Backtest of "+r.Model, Faint.Of(fmt.Sprintf("  failure within %d days", r.Horizon)))
	if r.N > 0 {
		p.Line(2, Plain.Of("Grades from "+r.FirstDay+" to "+r.LastDay+"."))
		p.figures(r.Figures)
	}
	if len(r.Kinds) > 1 {
		for _, kind := range r.Kinds {
			p.Heading(score.Plural(kind.Kind))
			p.figures(kind.Figures)
		}
	}
	if left := r.LeftOut.String(); left != "" {
		p.Gap()
		p.Line(0, Plain.Of("Left out: "+left+"."))
	}
	if note := r.Missing + r.Caution; note != "" {
		p.Gap()
		p.Line(0, Warning.Of(note))
	}
}

func (p *Printer) figures(f backtest.Figures) {
	fields := []Field{{"Failed", text.Number(f.Failed) + " of " + text.Number(f.N)}}
	for _, measure := range f.Measures() {
		fields = append(fields, Field{measure.Name, fmt.Sprintf("%.3f  %s", measure.AUC, measure.Meaning)})
	}
	p.Fields(fields...)
	rows := [][]Span{{Faint.Of("Grade"), Faint.Of("Listings"), Faint.Of("Failed"), Faint.Of("Rate (95% interval)")}}
	for _, band := range f.Bands {
		rows = append(rows, []Span{Strong.Of(band.Grade), Plain.Of(text.Number(band.N)), Plain.Of(text.Number(band.Failed)), Plain.Of(band.Rates())})
	}
	p.Gap()
	p.Table(rows...)
}
