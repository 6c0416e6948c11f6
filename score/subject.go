package score

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcplookout/lookout/store"
)

const (
	foldPage = 500
	// worthSaving is how many runs a reader folds before it saves the tally for the next.
	worthSaving = 200
)

// subject is a listing with all that its endpoint's history adds up to.
type subject struct {
	listing store.Listing
	now     time.Time
	// endpoint is the one whose probes count, and nil for a package-only listing. A spare is not its first.
	endpoint    *store.Endpoint
	spare       bool
	corrections []store.Correction
	tally       tally
	// host is what the grade of an x402 host read, if it cleared the floor.
	host *hostRecord
	// folded counts the runs and events that the saved tally lacked.
	folded int
}

// gather takes the first of the endpoints that is answering, or else the first: a retired spare
// address must not cap a server that works.
func (s *Service) gather(ctx context.Context, listing store.Listing, endpoints []store.Endpoint) (sub *subject, err error) {
	sub = &subject{listing: listing, now: s.now()}
	if len(endpoints) == 0 {
		sub.corrections, err = s.correctionsOf(ctx, listing.ID, 0)
		return sub, err
	}
	answering := slices.IndexFunc(endpoints, func(e store.Endpoint) bool { return e.State.Outcome == store.Qualified })
	sub.endpoint, sub.spare = &endpoints[max(answering, 0)], answering > 0
	if sub.corrections, err = s.correctionsOf(ctx, listing.ID, sub.endpoint.ID); err != nil {
		return nil, err
	}
	return sub, s.fold(ctx, sub)
}

func (s *Service) correctionsOf(ctx context.Context, listingID, endpointID int64) ([]store.Correction, error) {
	corrections, err := s.store.Corrections.Of(ctx, listingID, endpointID)
	return slices.DeleteFunc(corrections, func(c store.Correction) bool { return s.later(c.Signed.At) }), err
}

// later reports what was not known yet, when an earlier day is computed again.
func (s *Service) later(at time.Time) bool { return s.past != nil && at.After(s.now()) }

// endpointsOf returns a listing's endpoints. A delisted one keeps the address that it had.
func (s *Service) endpointsOf(ctx context.Context, listing store.Listing) ([]store.Endpoint, error) {
	endpoints, err := s.store.Endpoints.OfListing(ctx, listing.ID)
	if err != nil || len(endpoints) > 0 || listing.Status.Listed() {
		return endpoints, err
	}
	former, err := s.store.Endpoints.FormerOf(ctx, listing.ID, 1)
	if err != nil || len(former) == 0 {
		return nil, err
	}
	endpoint, err := s.store.Endpoints.ByID(ctx, former[0])
	return []store.Endpoint{endpoint}, err
}

// fold brings the saved tally up to date, and so reads only what is newer than it.
func (s *Service) fold(ctx context.Context, sub *subject) error {
	id, t := sub.endpoint.ID, &sub.tally
	excluded := map[string]bool{}
	for _, c := range sub.corrections {
		if c.EndpointID == id {
			excluded[c.RunID] = true
		}
	}
	saved, err := s.store.Scores.Tally(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if s.past != nil || json.Unmarshal(saved, t) != nil || t.Format != tallyFormat || t.Exclusions != len(excluded) || t.Through.ObservedAt.After(sub.now) {
		*t = tally{Format: tallyFormat, Exclusions: len(excluded)}
	}

	for more := true; more; {
		runs, err := s.store.Runs.After(ctx, id, t.Through, sub.now, foldPage)
		if err != nil {
			return err
		}
		for _, run := range runs {
			if err := t.addRun(sub.endpoint.Kind, run, excluded[run.ID]); err != nil {
				return err
			}
		}
		sub.folded, more = sub.folded+len(runs), len(runs) == foldPage
	}
	for more := sub.endpoint.Kind == store.X402; more; {
		events, err := s.store.Events.After(ctx, id, t.ThroughEvent, foldPage)
		if err != nil {
			return err
		}
		for _, event := range events {
			t.addEvent(event, excluded[event.RunID] || s.later(event.At))
		}
		sub.folded, more = sub.folded+len(events), len(events) == foldPage
	}
	return nil
}

// encodedTally is the tally to save, if it has changed.
func (sub *subject) encodedTally() []store.EncodedTally {
	data, err := json.Marshal(sub.tally)
	if sub.folded == 0 || err != nil {
		return nil
	}
	return []store.EncodedTally{{EndpointID: sub.endpoint.ID, Data: data}}
}
