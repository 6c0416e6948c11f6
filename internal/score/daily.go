package score

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/internal/score/model"
	"github.com/mcplookout/lookout/store"
)

const (
	// RefreshEvery is the time between passes. The first of a day that gives a listing a score sets
	// that day's for good; later ones only bring the ranked lists up to date.
	RefreshEvery = 6 * time.Hour

	// refreshPage keeps each write short, so that probes are not held up.
	refreshPage = 200
)

// Pass is the coverage that a pass found.
type Pass struct {
	Grade CoveragePoint `json:"grade"`
	Trust CoveragePoint `json:"trust"`
	// Failed counts the listings whose records could not be read, and FirstFailure says why.
	Failed       int    `json:"failed,omitempty"`
	FirstFailure string `json:"first_failure,omitempty"`
}

// Refresh makes one pass over all listings: it records the revision population, each listing's
// score for the day and the coverage, and renews the ranked lists. A listing that cannot be scored
// leaves the lists, and does not stop the others.
func (s *Service) Refresh(ctx context.Context) (Pass, error) {
	if err := s.takeCensus(ctx); err != nil {
		return Pass{}, fmt.Errorf("counting protocol revisions: %w", err)
	}
	today := store.DayOf(s.now())
	graded, trusted := store.Coverage{Model: model.GradeVersion, Day: today}, store.Coverage{Model: model.TrustVersion, Day: today}
	var pass Pass
	for page := (store.ListingPage{Limit: refreshPage}); ; {
		listings, err := s.store.Listings(ctx, page)
		if err != nil {
			return Pass{}, err
		}
		if len(listings) == 0 {
			break
		}
		page.After = listings[len(listings)-1].Ref
		var batch store.ScoreBatch
		for _, listing := range listings {
			card, err := s.addToBatch(ctx, &batch, listing)
			if err != nil {
				pass.FirstFailure, pass.Failed = cmp.Or(pass.FirstFailure, err.Error()), pass.Failed+1
				batch.Ranked = append(batch.Ranked, listing.ID)
			} else if listing.Status.Listed() && listing.Source != store.SourceSelf {
				tallyCoverage(&graded, card.Grade != nil, card.gradeScored())
				tallyCoverage(&trusted, card.Trust != nil, card.trustScored())
			}
		}
		if err := s.store.PutScores(ctx, batch); err != nil {
			return Pass{}, fmt.Errorf("storing scores: %w", err)
		}
	}
	for _, coverage := range []store.Coverage{graded, trusted} {
		if err := s.store.PutCoverage(ctx, coverage); err != nil {
			return Pass{}, fmt.Errorf("storing the coverage: %w", err)
		}
	}
	pass.Grade, pass.Trust = coveragePoint(graded), coveragePoint(trusted)
	return pass, nil
}

func tallyCoverage(c *store.Coverage, applies, scored bool) {
	if applies {
		c.Listings++
	}
	if scored {
		c.Scored++
	}
}

func (c Card) gradeScored() bool { return c.Grade != nil && c.Grade.Score != nil }
func (c Card) trustScored() bool { return c.Trust != nil && c.Trust.Score != nil }

func (s *Service) addToBatch(ctx context.Context, batch *store.ScoreBatch, listing store.Listing) (Card, error) {
	endpoints, err := s.endpointsOf(ctx, listing)
	if err != nil {
		return Card{}, err
	}
	sub, card, err := s.compute(ctx, listing, endpoints, BothModels)
	if err != nil {
		return card, err
	}
	batch.Tallies = append(batch.Tallies, sub.encodedTally()...)
	batch.Ranked = append(batch.Ranked, listing.ID)
	if listing.Status == store.Untracked {
		return card, nil
	}
	// The observatory does not rank itself.
	ranked := listing.Source != store.SourceSelf
	day := store.DayOf(sub.now)
	if card.gradeScored() {
		score := store.DayScore{ListingID: listing.ID, Day: day, Score: *card.Grade.Score, Grade: card.Grade.Grade}
		batch.Daily = append(batch.Daily, store.ModelScore{DayScore: score, Model: model.GradeVersion})
		if ranked {
			batch.Placings = append(batch.Placings, store.Placing{DayScore: score, List: List(listing.Kind).key(), Merit: score.Score})
		}
	}
	// A grade shows a delisting by its cap. Trust has none, so a delisted entry leaves that list.
	if card.trustScored() && listing.Status.Listed() {
		score := store.DayScore{ListingID: listing.ID, Day: day, Score: *card.Trust.Score, Depth: card.Trust.Depth}
		batch.Daily = append(batch.Daily, store.ModelScore{DayScore: score, Model: model.TrustVersion})
		batch.Placings = append(batch.Placings, store.Placing{DayScore: score, List: ListTrust.key(), Merit: trustMerit(score)})
	}
	return card, nil
}

// trustMerit orders by score and then depth, with every provisional score after the settled ones.
func trustMerit(score store.DayScore) int {
	merit := 10*score.Score + score.Depth
	if !model.Provisional(score.Depth) {
		merit += 10_000
	}
	return merit
}
