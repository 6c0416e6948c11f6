package score

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// Query is what get_score is asked. Model is empty for both.
type Query struct {
	Target string `json:"target"`
	Model  string `json:"model"`
}

// Answer is the scorecard of whatever a target means. Both models are nil unless it is tracked.
type Answer struct {
	report.Subject
	Card
	// CorrectionsOmitted counts older corrections that apply too, and were left out for size.
	CorrectionsOmitted int `json:"corrections_omitted,omitempty"`
}

// Lookup resolves a target as the fact tools do. A URL is graded by that very endpoint's probes.
func (s *Service) Lookup(ctx context.Context, views *report.Views, q Query) (*Answer, error) {
	return answerWith(ctx, views, q, func(r report.Resolution, models Models) (Card, error) {
		sub, card, err := s.compute(ctx, r.Listing, r.Endpoints, models)
		if err == nil && sub.folded >= worthSaving {
			// The daily job is behind or never runs. A failure to save only costs the next reader time.
			_ = s.store.Scores.Put(ctx, store.ScoreBatch{Tallies: sub.encodedTally()})
		}
		if err == nil && card.Grade != nil {
			// What happened to listings like this one changes no score.
			err = errors.Join(s.calibrate(ctx, card.Grade), s.place(ctx, r.Listing, card.Grade))
		}
		return card, err
	})
}

// answerWith resolves the query, and asks for a card if its target is tracked.
func answerWith(ctx context.Context, views *report.Views, q Query, cardOf func(report.Resolution, Models) (Card, error)) (*Answer, error) {
	models, err := ParseModels(q.Model)
	if err != nil {
		return nil, err
	}
	r, err := views.ResolveRequired(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	answer := &Answer{Subject: r.Subject, Card: Card{Corrections: []Correction{}, Notice: notice}}
	if r.Subject.Status == report.Tracked {
		answer.Card, err = cardOf(r, models)
	}
	if views.Abridges() {
		answer.fit()
	}
	return answer, err
}

// fit leaves out the oldest corrections until the answer is small enough for an agent.
func (a *Answer) fit() {
	size := func(value any) int {
		text, _ := json.Marshal(value) // no view can fail
		return len(text)
	}
	for excess := size(a) - report.MaxJSON; excess > 0 && len(a.Corrections) > 1; a.CorrectionsOmitted++ {
		last := len(a.Corrections) - 1
		excess -= size(a.Corrections[last])
		a.Corrections = a.Corrections[:last]
	}
}
