package term

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/model"
)

// Scorecard prints both models' results with their working and sources, and the corrections.
func (p *Printer) Scorecard(card *score.Answer) {
	p.subject(card.Subject)
	if grade := card.Grade; grade != nil {
		p.Grade(grade.GradeResult)
		probed := "not yet"
		if grade.ObservedAt != nil {
			probed = grade.ObservedAt.Format(time.RFC3339)
		}
		if grade.Stale {
			probed += " (stale)"
		}
		p.Gap()
		p.Fields(Field{"Endpoint", grade.Endpoint}, Field{"Last probed", probed}, Field{"Note", strings.Join(grade.Notes, " ")})
		p.provenance(grade.Provenance)
	}
	if trust := card.Trust; trust != nil {
		p.Trust(trust.TrustResult)
		if r := trust.Resolution; r != nil {
			p.Gap()
			p.Fields(Field{"Repository", fmt.Sprintf("%s (%s, ownership %s, %s confidence)",
				strings.TrimSuffix(r.Repository+"/"+r.Subfolder, "/"), r.Method, r.Ownership, r.Confidence)},
				Field{"Credited to", r.CreditedTo})
		}
		p.provenance(trust.Provenance)
	}
	if why := card.WhyNoModel(); why != "" {
		p.Line(2, Plain.Of(why))
	}
	for _, correction := range card.Corrections {
		p.Correction(correction)
	}
	p.Gap()
	p.Line(0, Faint.Of(card.Notice))
}

// Grade prints a result of the grade model.
func (p *Printer) Grade(r model.GradeResult) {
	p.Heading("Grade "+r.Label(), Faint.Of(fmt.Sprintf("  %s, %s confidence", r.Model, r.Confidence)))
	if r.Score == nil {
		p.Line(2, Plain.Of("Not rated. It needs "+strings.Join(r.Missing, " and ")+"."))
		return
	}
	var rows [][]Span
	for _, c := range r.Components {
		rows = append(rows, []Span{Plain.Of(c.Name), Plain.Of(fmt.Sprintf("%5.1f × %2.0f%%", c.Value, 100*c.Weight)), Faint.Of(c.Basis)})
	}
	p.Table(rows...)
	for _, limit := range r.Caps {
		p.Line(2, Warning.Of(fmt.Sprintf("Cap %d: ", limit.Limit)), Plain.Of(limit.Text))
	}
	if *r.Uncapped != *r.Score {
		p.Line(2, Faint.Of(fmt.Sprintf("Before caps the score is %d.", *r.Uncapped)))
	}
}

// Trust prints a result of the trust model.
func (p *Printer) Trust(r model.TrustResult) {
	about := "  " + r.Model
	if r.Provisional {
		about += ", provisional"
	}
	if r.Score == nil {
		p.Heading("Trust: "+r.Label, Faint.Of(about))
		p.Line(2, Plain.Of("It needs "+strings.Join(r.Missing, " and ")+"."))
	} else {
		p.Heading("Trust "+r.Label, Faint.Of(about))
	}
	var rows [][]Span
	for _, d := range r.Dimensions {
		value := Faint.Of("unknown")
		if d.Value != nil {
			value = Plain.Of(fmt.Sprintf("%5.1f × %2.0f%%", *d.Value, 100**d.EffectiveWeight))
		} else if d.Known {
			value = Plain.Of("known")
		}
		rows = append(rows, []Span{Plain.Of(d.Name), value, Faint.Of(d.Basis)})
	}
	p.Table(rows...)
}

func (p *Printer) provenance(sources enrich.Provenance) {
	var rows [][]Span
	for _, r := range sources.Records {
		says := strings.TrimPrefix(r.Subject+": "+r.Says, ": ")
		if r.RunID != "" {
			says += " (run " + r.RunID + ")"
		}
		rows = append(rows, []Span{Faint.Of("From " + r.Source), Plain.Of(r.At.Format(time.DateOnly) + " " + says)})
	}
	for _, u := range sources.Unknown {
		rows = append(rows, []Span{Faint.Of("Unknown " + u.Input), Plain.Of(u.String())})
	}
	if rows != nil {
		p.Gap()
		p.Table(rows...)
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
		rows = append(rows, []Span{Faint.Of(text.Number(e.Rank)), Plain.Of(label), Faint.Of(e.Day), Plain.Of(e.Ref)})
	}
	p.Table(rows...)
	p.Gap()
	p.Line(0, Faint.Of(r.Notice))
}
