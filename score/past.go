package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// errNotKept is for a day whose inputs were overwritten before any pass kept them.
var errNotKept = errors.New("its evidence of that day was not kept, and has changed since")

// past marks a service whose clock stands at an earlier moment, and which reads nothing later.
type past struct {
	// recorded says that a pass scored the listing at that very moment, and so kept its inputs.
	recorded bool
}

// Replayed says which day a result was computed again for.
type Replayed struct {
	Day string    `json:"day"`
	At  time.Time `json:"at" jsonschema:"When the day's score was recorded, or else the day's end."`
	// Recorded is nil if the day has no score of this model.
	Recorded *Point `json:"recorded"`
}

// LookupAt is Lookup for a day that has come. It computes each model's score of that day again, from
// what was known when it was recorded, or at the day's end if none was. It reads all runs up to then.
func (s *Service) LookupAt(ctx context.Context, views *report.Views, q Query, day store.Day) (*Answer, error) {
	if today := store.DayOf(s.now()); day > today {
		return nil, report.ArgumentError(fmt.Sprintf("%s has not come yet; today is %s in UTC", day, today))
	}
	return answerWith(ctx, views, q, func(r report.Resolution, models Models) (card Card, err error) {
		if first := store.DayOf(r.Listing.FirstSeenAt); day < first {
			return card, report.ArgumentError(fmt.Sprintf("nothing was known of %s on %s; it was first seen on %s", *r.Subject.Ref, day, first))
		}
		if models.Trust {
			card, err = s.replay(ctx, r, day, model.TrustVersion)
		}
		if trust := card.Trust; err == nil && models.Grade {
			card, err = s.replay(ctx, r, day, model.GradeVersion)
			card.Trust = trust
		}
		return card, err
	})
}

// replay computes one model's result of a day.
func (s *Service) replay(ctx context.Context, r report.Resolution, day store.Day, version string) (Card, error) {
	scores, err := s.store.Scores.Days(ctx, r.Listing.ID, version, day, day)
	if err != nil {
		return Card{}, err
	}
	replayed, mode := &Replayed{Day: day.String(), At: slices.MinFunc([]time.Time{day.End(), s.now().UTC()}, time.Time.Compare)}, &past{}
	for _, score := range scores {
		replayed.Recorded, replayed.At, mode.recorded = new(pointOf(score)), cmp.Or(score.At, replayed.At), !score.At.IsZero()
	}
	then := &Service{store: s.store, screen: s.screen, now: func() time.Time { return replayed.At }, past: mode}
	card, err := then.pastCard(ctx, r, Models{Grade: version == model.GradeVersion, Trust: version == model.TrustVersion})
	if errors.Is(err, errNotKept) && replayed.Recorded != nil {
		err = fmt.Errorf("%w; the score recorded then was %s", err, replayed.Recorded.Label)
	}
	if card.Grade != nil {
		card.Grade.Replayed = replayed
	}
	if card.Trust != nil {
		card.Trust.Replayed = replayed
	}
	return card, err
}

func (s *Service) pastCard(ctx context.Context, r report.Resolution, models Models) (Card, error) {
	listing := r.Listing
	kept, err := keptListing.At(ctx, s.store.Scores, listing.Ref, s.now())
	if err != nil {
		return Card{}, err
	}
	var endpoints []store.Endpoint
	if then := kept.Value; kept.Found {
		listing.Source, listing.Status, listing.Details = then.Source, then.Status, then.Details
		endpoints, err = s.keptEndpoint(ctx, r, then)
	} else {
		endpoints, err = s.unchangedEndpoints(ctx, r)
	}
	if err == nil && models.Trust {
		err = s.recallPopulation(ctx)
	}
	if err != nil {
		return Card{}, err
	}
	_, card, err := s.compute(ctx, listing, endpoints, models)
	return card, err
}

// keptEndpoint returns the endpoint that counted then, unless the target is the address of another.
func (s *Service) keptEndpoint(ctx context.Context, r report.Resolution, kept listingRecord) ([]store.Endpoint, error) {
	if way := *r.Subject.Resolution; (way == report.ByURL || way == report.ByFormerURL) && r.Endpoints[0].ID != kept.EndpointID {
		return r.Endpoints, nil
	}
	if kept.EndpointID == 0 {
		return nil, nil
	}
	endpoint, err := s.store.Endpoints.ByID(ctx, kept.EndpointID)
	endpoint.Watched, endpoint.OptedOut = kept.Watched, kept.OptedOut
	return []store.Endpoint{endpoint}, err
}

// unchangedEndpoints stands in for a record that no pass kept: a listing that has not changed since is as it was.
func (s *Service) unchangedEndpoints(ctx context.Context, r report.Resolution) ([]store.Endpoint, error) {
	later, err := s.store.Events.ListingChanges(ctx, r.Listing.ID, s.now().Add(time.Millisecond), endOfTime())
	if err != nil {
		return nil, err
	}
	if len(later) > 0 {
		return nil, fmt.Errorf("scoring %s: %w", r.Listing.Ref, errNotKept)
	}
	endpoints := slices.Clone(r.Endpoints)
	for i, e := range endpoints {
		runs, err := s.store.Runs.HeadsBetween(ctx, e.ID, time.Time{}, s.now())
		if err != nil {
			return nil, err
		}
		endpoints[i].State.Outcome = ""
		for _, run := range runs {
			if !run.VantageFault {
				endpoints[i].State.Outcome = run.Outcome
			}
		}
	}
	return endpoints, nil
}

func endOfTime() time.Time { return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC) }

// host returns an x402 host as it was known at the service's time.
func (s *Service) host(ctx context.Context, sub *subject) (*hostRecord, error) {
	present, err := s.presentHost(ctx, sub.endpoint)
	if s.past == nil || err != nil {
		return present, err
	}
	unchanged := !sub.endpoint.State.ObservedAt.After(sub.now) && (present.Scanned == nil || !present.Scanned.To.Time.After(sub.now))
	if unchanged && !s.past.recorded {
		return present, nil
	}
	kept, err := keptHost.At(ctx, s.store.Scores, sub.listing.Ref, s.now())
	if !kept.Found {
		return nil, cmp.Or(err, errNotKept)
	}
	return &kept.Value, err
}

// recallPopulation sets the population of the service's time. The series holds only each day's last census.
func (s *Service) recallPopulation(ctx context.Context) error {
	today := store.DayOf(s.now())
	kept, err := keptPopulation.At(ctx, s.store.Scores, "", s.now())
	if err == nil && !kept.Found {
		kept.Value, err = s.store.Scores.RevisionsBetween(ctx, today-1, today)
	}
	if err != nil {
		return err
	}
	return s.setPopulation(ctx, s.now(), kept.Value)
}

// note says in a sentence what was computed again, and whether it is what was recorded.
func (r Replayed) note(score *int) string {
	note := fmt.Sprintf("This is the score of %s, from what was known at %s UTC.", r.Day, r.At.Format(time.TimeOnly))
	switch {
	case r.Recorded == nil:
		return note + " None was recorded that day."
	case score != nil && *score == r.Recorded.Score:
		return note + " It is the one that was recorded."
	}
	return note + " The one recorded then, by another version or from evidence that was not kept, was " + r.Recorded.Label + "."
}
