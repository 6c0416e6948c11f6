package score

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const (
	// RefreshEvery is the time between passes. The first of a day that gives a listing a score sets
	// that day's for good; later ones only bring the ranked lists up to date.
	RefreshEvery = 6 * time.Hour

	// refreshPage keeps each write short, so that probes are not held up.
	refreshPage = 200
	// mostNames bounds how many listings of one endpoint are read.
	mostNames = 20
)

// Pass says what went wrong in a pass that was finished.
type Pass struct {
	// Failed counts the listings whose records could not be read, and FirstFailure says why.
	Failed       int
	FirstFailure string
}

// Refresh makes one pass over all listings: it records the revision population, each listing's
// score for the day and the coverage, and renews the ranked lists and the cohorts. A listing that cannot be scored
// leaves the lists, and does not stop the others.
func (s *Service) Refresh(ctx context.Context) (Pass, error) {
	if err := s.takeCensus(ctx); err != nil {
		return Pass{}, fmt.Errorf("counting protocol revisions: %w", err)
	}
	today := store.DayOf(s.now())
	graded, trusted := store.Coverage{Model: model.GradeVersion, Day: today}, store.Coverage{Model: model.TrustVersion, Day: today}
	var pass Pass
	for page := (store.ListingPage{Limit: refreshPage}); ; {
		listings, err := s.store.Listings.Page(ctx, page)
		if err != nil {
			return Pass{}, err
		}
		if len(listings) == 0 {
			break
		}
		page.After = listings[len(listings)-1].Ref
		var batch store.ScoreBatch
		for _, listing := range listings {
			// What is kept with a public listing, or counted for all, must owe nothing to what is private.
			reading, err := s.store.Listings.Audience(ctx, listing)
			if err != nil {
				return Pass{}, err
			}
			ranked, err := s.addToBatch(reading, &batch, listing)
			if err != nil {
				pass.FirstFailure, pass.Failed = cmp.Or(pass.FirstFailure, err.Error()), pass.Failed+1
				batch.Ranked = append(batch.Ranked, listing.ID)
			} else if listing.Status.Listed() && store.IsPublic(reading) {
				tallyCoverage(&graded, ranked.Grade != nil, ranked.gradeScored())
				tallyCoverage(&trusted, ranked.Trust != nil, ranked.trustScored())
			}
		}
		if err := s.store.Scores.Put(ctx, batch); err != nil {
			return Pass{}, fmt.Errorf("storing scores: %w", err)
		}
	}
	for _, coverage := range []store.Coverage{graded, trusted} {
		if err := s.store.Scores.PutCoverage(ctx, coverage); err != nil {
			return Pass{}, fmt.Errorf("storing the coverage: %w", err)
		}
	}
	if err := s.refreshCohorts(store.AsPublic(ctx)); err != nil {
		return Pass{}, fmt.Errorf("estimating the cohorts' survival: %w", err)
	}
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

// addToBatch scores a listing. It returns its card, or an empty one if it belongs on no list.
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
	if err := s.keep(ctx, batch, sub); err != nil || listing.Status == store.Untracked {
		return Card{}, err
	}
	ranked, err := s.belongsOnLists(ctx, sub)
	if err != nil {
		return Card{}, err
	}
	day := store.DayOf(sub.now)
	if card.gradeScored() {
		score := store.DayScore{ListingID: listing.ID, Day: day, Score: *card.Grade.Score, Grade: card.Grade.Grade, At: sub.now}
		batch.Daily = append(batch.Daily, store.ModelScore{DayScore: score, Model: model.GradeVersion})
		if ranked {
			batch.Placings = append(batch.Placings, store.Placing{DayScore: score, List: List(listing.Kind).key(), Merit: score.Score})
		}
	}
	if !ranked {
		return Card{}, nil
	}
	// A grade shows a delisting by its cap. Trust has none, so a delisted entry leaves that list.
	if card.trustScored() && listing.Status.Listed() {
		score := store.DayScore{ListingID: listing.ID, Day: day, Score: *card.Trust.Score, Depth: card.Trust.Depth, At: sub.now}
		batch.Daily = append(batch.Daily, store.ModelScore{DayScore: score, Model: model.TrustVersion})
		batch.Placings = append(batch.Placings, store.Placing{DayScore: score, List: ListTrust.key(), Merit: trustMerit(score)})
	}
	return card, nil
}

// belongsOnLists leaves out the observatory itself, and the further names of an x402 host: its
// catalogue's listing stands for it, or else the oldest.
func (s *Service) belongsOnLists(ctx context.Context, sub *subject) (bool, error) {
	if sub.listing.Kind != store.X402 || sub.endpoint == nil {
		return sub.listing.Source != store.SourceSelf, nil
	}
	names, err := s.store.Listings.OfEndpoint(ctx, sub.endpoint.ID, mostNames)
	names = slices.DeleteFunc(names, func(l store.Listing) bool { return !l.Status.Listed() })
	catalogued := slices.IndexFunc(names, func(l store.Listing) bool { return l.Source == store.SourceBazaar })
	return len(names) == 0 || names[max(catalogued, 0)].ID == sub.listing.ID, err
}

// trustMerit orders by score and then depth, with every provisional score after the settled ones.
func trustMerit(score store.DayScore) int {
	merit := 10*score.Score + score.Depth
	if !model.Provisional(score.Depth) {
		merit += 10_000
	}
	return merit
}
