// Package score is the second layer: it gathers evidence from the archive, applies the models,
// and gives the views that show a score. It writes only its own tables, and corrections.
package score

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

const notice = "A score is derived from the evidence shown. It is not a probability, an audit, an endorsement or advice, and having no score does not mean unsafe."

// Service scores the listings of one archive. It is safe for concurrent use.
type Service struct {
	store *store.Store
	now   func() time.Time
	// screen makes untrusted names and addresses fit for agents, and so for anyone.
	screen *report.Views
	// past is set only while an earlier day's score is computed again.
	past *past

	mu         sync.Mutex
	population population
}

// New returns a service on an archive.
func New(archive *store.Store, now func() time.Time) *Service {
	return &Service{store: archive, now: now, screen: report.New(ledger.Log{Archive: archive, Now: now}, report.Agents)}
}

// Models selects which models to apply.
type Models struct{ Grade, Trust bool }

// BothModels applies whichever models fit the listing.
var BothModels = Models{Grade: true, Trust: true}

// ParseModels reads a model's name, with or without its version. An empty name means both.
func ParseModels(name string) (Models, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "", "all", "both":
		return BothModels, nil
	case "grade", model.GradeVersion:
		return Models{Grade: true}, nil
	case "trust", model.TrustVersion:
		return Models{Trust: true}, nil
	}
	return Models{}, report.ArgumentError("model must be " + model.GradeVersion + " or " + model.TrustVersion + "; leave it out for both")
}

// Card is a listing's scorecard. A model that does not apply, or was not asked for, is nil.
type Card struct {
	Grade       *Grade       `json:"grade"`
	Trust       *Trust       `json:"trust"`
	Corrections []Correction `json:"corrections_applied"`
	ComputedAt  time.Time    `json:"computed_at,omitzero"`
	Notice      string       `json:"notice"`
}

// WhyNoModel explains a card that has neither result, and is empty for any other.
func (c Card) WhyNoModel() string {
	if c.Grade != nil || c.Trust != nil {
		return ""
	}
	return "The model does not apply: a grade takes a remote endpoint to probe, and a trust score an entry in a registry."
}

// Grade is grade-1.0's result, with where its evidence came from. Below the floor it has no Provenance.
type Grade struct {
	model.GradeResult
	// Endpoint is the address whose probes were counted.
	Endpoint string `json:"endpoint_url"`
	// PayeeCap dates the cap for a changed payee, while that applies.
	PayeeCap *Period `json:"payee_cap,omitempty"`
	// ObservedAt is the time of the latest probe. Stale says that a newer one is overdue.
	ObservedAt *time.Time `json:"observed_at"`
	Stale      bool       `json:"stale"`
	Notes      []string   `json:"notes,omitempty"`
	// Backtest and Cohort say what happened to listings like this one, where enough is known.
	Backtest *Calibration `json:"backtest,omitempty"`
	Cohort   *Place       `json:"cohort,omitempty"`
	Replayed *Replayed    `json:"replayed,omitempty"`
	enrich.Provenance
}

// Period is a stretch of time.
type Period struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// Trust is trust-m1's result, with where its evidence came from.
type Trust struct {
	model.TrustResult
	// Resolution is nil for a listing that names no repository on GitHub.
	Resolution *entity.Resolution `json:"resolution"`
	// Stale says that a newer probe is overdue, or the renewal of a lookup that it cites.
	Stale    bool      `json:"stale"`
	Replayed *Replayed `json:"replayed,omitempty"`
	enrich.Provenance
}

func (s *Service) compute(ctx context.Context, listing store.Listing, endpoints []store.Endpoint, models Models) (subject *subject, card Card, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("scoring %s: %w", listing.Ref, err)
		}
	}()
	if subject, err = s.gather(ctx, listing, endpoints); err != nil {
		return nil, card, err
	}
	card = Card{Corrections: []Correction{}, ComputedAt: subject.now.UTC().Truncate(time.Second), Notice: notice}
	for _, stored := range subject.corrections {
		correction, err := showCorrection(stored)
		if err != nil {
			return nil, card, err
		}
		s.screenNames(&correction.Ref)
		card.Corrections = append(card.Corrections, correction)
	}
	if models.Grade && subject.endpoint != nil && !subject.endpoint.IsPackage() { // a package has no uptime
		if card.Grade, err = s.grade(ctx, subject); err != nil {
			return nil, card, err
		}
	}
	if models.Trust && listing.Source == store.SourceRegistry {
		card.Trust, err = s.trust(ctx, subject)
	}
	return subject, card, err
}

func (s *Service) screenRecords(records []enrich.Record) {
	for i := range records {
		s.screenNames(&records[i].Subject)
	}
}

func (s *Service) screenNames(names ...*string) {
	for _, name := range names {
		if *name != "" {
			*name = s.screen.ShowName(*name)
		}
	}
}
