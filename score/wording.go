package score

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// Wording is one model's result in words. The terminal, get_score and the scorecard only lay it out.
type Wording struct {
	// Name is "Grade" or "Trust", and Label the score as it may be shown.
	Name, Label, Model string
	// Tags qualify the label wherever it stands.
	Tags    []string
	Working []Row
	// Caps and Notes are sentences. Untrusted text in them is quoted.
	Caps, Notes []string
	// Sources are the records that were used, and Unknown the inputs that were not to be had.
	Sources, Unknown []Row
}

// Row is a named line of a result's working or evidence. Only the working has a Value.
type Row struct{ Name, Value, Basis string }

// About gives the model and the tags.
func (w Wording) About() string { return strings.Join(append([]string{w.Model}, w.Tags...), ", ") }

// Wording puts the grade in words.
func (g Grade) Wording(now time.Time) Wording {
	w := Wording{Name: "Grade", Label: g.Label(), Model: g.Model}
	if g.Score != nil {
		w.Tags = []string{g.Confidence + " confidence"}
	}
	w.finish(g.Missing, g.Stale, g.Provenance)
	for _, c := range g.Components {
		w.Working = append(w.Working, Row{c.Name, fmt.Sprintf("%s × 10 = %5.1f", weighted(c.Value, c.Weight), c.Points), c.Basis})
	}
	for _, limit := range g.Caps {
		sentence := fmt.Sprintf("Cap %d: %s", limit.Limit, limit.Text)
		if p := g.PayeeCap; p != nil && limit.ID == model.PayeeCap {
			sentence += " That was seen on " + text.Moment(p.From) + ", so the cap lifts on " + text.Moment(p.Until) + "."
		}
		w.Caps = append(w.Caps, sentence)
	}
	if g.Score != nil && *g.Uncapped != *g.Score {
		w.Notes = append(w.Notes, fmt.Sprintf("Before caps the score is %d.", *g.Uncapped))
	}
	if g.Replayed != nil {
		w.Notes, now = append(w.Notes, g.Replayed.note(g.Score)), g.Replayed.At
	}
	if g.ObservedAt != nil {
		w.Notes = append(w.Notes, "Last probed "+text.Dated(*g.ObservedAt, now)+", at "+text.Quote(g.Endpoint, 400)+".")
	}
	w.Notes = append(w.Notes, g.Notes...)
	if g.Backtest != nil {
		w.Notes = append(w.Notes, g.Backtest.note(store.Kind(g.Kind)))
	}
	if g.Cohort != nil {
		w.Notes = append(w.Notes, g.Cohort.note(store.Kind(g.Kind)))
	}
	return w
}

// Wording puts the trust score in words.
func (t Trust) Wording() Wording {
	w := Wording{Name: "Trust", Label: t.Label, Model: t.Model}
	if t.Score != nil && t.Provisional {
		w.Tags = []string{"provisional"}
	}
	w.finish(t.Missing, t.Stale, t.Provenance)
	for _, d := range t.Dimensions {
		value := "unknown"
		if d.Value != nil {
			value = weighted(*d.Value, *d.EffectiveWeight)
		} else if d.Known {
			value = "known"
		}
		w.Working = append(w.Working, Row{d.Name, value, d.Basis})
	}
	if t.Replayed != nil {
		w.Notes = append(w.Notes, t.Replayed.note(t.Score))
	}
	if r := t.Resolution; r != nil {
		note := fmt.Sprintf("Joined to the repository %s by the %s method, with %s confidence; ownership: %s.",
			text.Quote(strings.TrimSuffix(r.Repository+"/"+r.Subfolder, "/"), 400), r.Method, r.Confidence, r.Ownership)
		if !r.Credited {
			note += " It does not count: " + strings.TrimSuffix(r.Reason, ".") + "."
		}
		if r.CreditedTo != "" {
			note += " It counts for " + text.Quote(r.CreditedTo, 400) + "."
		}
		w.Notes = append(w.Notes, note)
	}
	return w
}

func weighted(value, weight float64) string {
	return fmt.Sprintf("%5.1f × %2.0f%%", value, 100*weight)
}

// finish adds what both models have.
func (w *Wording) finish(missing []string, stale bool, from enrich.Provenance) {
	if len(missing) > 0 {
		w.Notes = append(w.Notes, "Not rated. It needs "+strings.Join(missing, " and ")+".")
	}
	if stale {
		w.Tags = append(w.Tags, "stale")
	}
	for _, r := range from.Records {
		says := r.At.UTC().Format(time.DateOnly) + " " + strings.TrimPrefix(r.Subject+": "+r.Says, ": ")
		if r.RunID != "" {
			says += " (run " + r.RunID + ")"
		}
		w.Sources = append(w.Sources, Row{Name: "From " + r.Source, Basis: says})
	}
	for _, u := range from.Unknown {
		w.Unknown = append(w.Unknown, Row{Name: "Unknown " + u.Input, Basis: u.String()})
	}
}

// Wordings are those of the models that apply.
func (c Card) Wordings(now time.Time) (results []Wording) {
	if c.Grade != nil {
		results = append(results, c.Grade.Wording(now))
	}
	if c.Trust != nil {
		results = append(results, c.Trust.Wording())
	}
	return results
}
