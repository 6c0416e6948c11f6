package score

import (
	"context"
	"encoding/json"

	"github.com/mcplookout/lookout/report"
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
		answer.Card, err = s.cardAt(ctx, r.Listing, r.Endpoints, models)
	}
	if err == nil && answer.Grade != nil {
		err = s.addOutcomes(ctx, r.Listing, answer.Grade)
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
