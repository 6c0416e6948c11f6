package score

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/model"
)

func (s *Service) trust(ctx context.Context, sub *subject) (trust *Trust, err error) {
	trust = &Trust{}
	t := &sub.tally
	evidence := model.TrustEvidence{ToolLists: t.ToolLists}
	facts := enrich.Facts{Scores: s.store.Scores, Now: sub.now, Past: s.past != nil, Provenance: &trust.Provenance}
	if trust.Resolution, err = facts.Listing(ctx, sub.listing, &evidence); err != nil {
		return nil, err
	}

	switch {
	case sub.endpoint == nil && len(sub.listing.Details.Packages) > 0:
		trust.Lack("the listing has no endpoint to probe", "--packages", model.DimensionMaintenance, model.DimensionCurrency)
	case sub.endpoint == nil:
		trust.Lack("the listing has no endpoint to probe", "", model.DimensionMaintenance, model.DimensionCurrency)
	case t.ToolLists < 2 && sub.endpoint.IsPackage():
		trust.Lack("fewer than two of its releases have been listed", "", model.DimensionMaintenance)
	case t.ToolLists < 2:
		trust.Lack("its tool list has not been read in full twice", "", model.DimensionMaintenance)
	default:
		trust.Cite(enrich.Record{Source: sourceArchive, At: t.LastList.At, RunID: t.LastList.RunID,
			Says: fmt.Sprintf("the latest of %d tool lists", t.ToolLists)})
	}
	if !t.Drifted.At.IsZero() {
		evidence.DaysSinceDrift = new(enrich.WholeDays(t.Drifted.At, sub.now))
		trust.Cite(enrich.Record{Source: sourceArchive, At: t.Drifted.At, RunID: t.Drifted.RunID, Says: "the schemas drifted"})
	}
	if sub.endpoint != nil {
		if err := s.measureCurrency(ctx, sub, &evidence, &trust.Provenance); err != nil {
			return nil, err
		}
	}
	if t.ToolLists >= 2 || evidence.RevisionsBehindMedian != nil {
		trust.Stale, err = s.probesOverdue(ctx, sub)
	}
	trust.Stale = trust.Stale || slices.ContainsFunc(trust.Records, func(r enrich.Record) bool { return r.Overdue(sub.now) })
	trust.TrustResult = model.Trust(evidence)
	s.screenRecords(trust.Records)
	if r := trust.Resolution; r != nil {
		s.screenNames(&r.Repository, &r.Subfolder, &r.CreditedTo)
	}
	return trust, err
}

func (s *Service) measureCurrency(ctx context.Context, sub *subject, e *model.TrustEvidence, sources *enrich.Provenance) error {
	revision := sub.tally.Revision
	if !isRevision(revision) {
		sources.Lack("no handshake has shown its protocol revision", "", model.DimensionCurrency)
		return nil
	}
	p, err := s.currentPopulation(ctx, sub.now)
	if err != nil {
		return err
	}
	if p.today.Endpoints == 0 {
		sources.Lack("no server is answering to compare it with", "", model.DimensionCurrency)
		return nil
	}
	e.RevisionsBehindMedian, e.RevisionDeclining = new(p.behind(revision)), p.declining(revision)
	sources.Cite(enrich.Record{Source: "revision population", At: p.read,
		Says: fmt.Sprintf("it speaks %s; on %s the median of %s was %s", revision, p.today.Day, text.Count(p.today.Endpoints, "endpoint"), p.today.Median)})
	return nil
}
