package claim

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
)

const (
	day = 24 * time.Hour
	// recheckRound is how often claims whose day is up are looked for.
	recheckRound = time.Hour
	// A claim lapses once its token was not there on two rechecks, or its place unreadable on seven.
	lapseMissing, lapseUnread = 2, 7
	mostRechecking            = 4
)

// PeriodicJob rechecks each active claim's proof once a day.
func (s *Service) PeriodicJob() watch.PeriodicJob {
	return watch.PeriodicJob{Name: "claims", Every: recheckRound, Work: s.recheckDue}
}

func (s *Service) recheckDue(ctx context.Context) error {
	now := s.now()
	// Half a round of slack keeps a claim's hour from drifting. A time far ahead is from a clock that was put back.
	claims, err := s.store.Claims.ToRecheck(ctx, now.Add(-day+recheckRound/2), now.Add(day))
	if err != nil {
		return err
	}
	var rechecks errgroup.Group
	rechecks.SetLimit(mostRechecking)
	for _, c := range claims {
		rechecks.Go(contain.Func(func() error {
			if err := s.recheck(ctx, c); !errors.Is(err, store.ErrClaimChanged) {
				return err
			}
			return nil
		}))
	}
	return errors.Join(rechecks.Wait(), s.store.Claims.Forget(ctx, now.Add(-keptFor)))
}

func (s *Service) recheck(ctx context.Context, c store.Claim) error {
	e, err := s.store.Endpoints.ByID(ctx, c.EndpointID)
	if err != nil {
		return err
	}
	u, err := netguard.ParseURL(e.URL)
	if err != nil {
		return err
	}
	successors, err := s.successors(ctx, held{c, e})
	if err != nil {
		return err
	}
	// DNS comes first, so that a claim proven there costs the server no request unless another waits on the file.
	record := s.readRecord(ctx, u)
	var file reading
	if !record.holds(c.Token) || len(successors) > 0 {
		file = s.readFile(ctx, u)
	}
	if i := slices.IndexFunc(successors, func(next store.Claim) bool { return file.holds(next.Token) }); i >= 0 {
		return s.store.Claims.Prove(ctx, successors[i], inFile, s.now())
	}
	if record.holds(c.Token) {
		return s.store.Claims.Prove(ctx, c, inDNS, s.now())
	}
	if file.holds(c.Token) {
		return s.store.Claims.Prove(ctx, c, inFile, s.now())
	}
	return s.miss(ctx, held{c, e}, lastPlace(c.Proof, record, file))
}

// lastPlace picks the reading of the place where the token was last found.
func lastPlace(proof string, record, file reading) reading {
	if proof == inFile {
		return file
	}
	if record.outcome == read && file.noSuchHost {
		record.outcome = silent // a resolver that knows no name at all may be ours gone wrong
	}
	return record
}

// successors are the claims that the recheck proves in place of Verify, which does not fetch the file
// of an endpoint that has opted out. A token from before the active claim is a leftover, and not one of them.
func (s *Service) successors(ctx context.Context, h held) ([]store.Claim, error) {
	if !h.endpoint.OptedOut {
		return nil, nil
	}
	claims, err := s.store.Claims.Successors(ctx, h.Claim)
	return slices.DeleteFunc(claims, s.expired), err
}

// miss counts a failed recheck unless the fault may be ours.
func (s *Service) miss(ctx context.Context, h held, place reading) error {
	now := s.now()
	switch place.outcome {
	case read:
		h.DaysMissing++
	case unclear:
		h.DaysUnread++
	case silent:
		online, err := s.store.Claims.CatalogueAnswered(ctx, h.endpoint.HostID, now.Add(-recheckRound))
		if err != nil {
			return err
		}
		if online {
			h.DaysUnread++
		}
	case notTried:
	}
	log := s.options.Log.With().Str("endpoint", s.views.ShowURL(h.endpoint.URL)).Str("proof", h.Proof).Str("cause", place.whyNot()).Logger()
	if h.DaysMissing >= lapseMissing || h.DaysUnread >= lapseUnread {
		log.Info().Msg("a claim lapses")
		return s.store.Claims.End(ctx, h.Claim, store.ClaimLapsed, now)
	}
	log.Info().Msg("a claim's token was not found on its recheck")
	h.CheckedAt = now
	return s.store.Claims.NoteMiss(ctx, h.Claim)
}
