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
	// endpoint is the one whose probes count, of so many endpoints; nil for a package-only listing.
	endpoint    *store.Endpoint
	endpoints   int
	corrections []store.Correction
	tally       tally
	// folded counts the runs and events that the saved tally lacked.
	folded int
}

func (s *Service) gather(ctx context.Context, listing store.Listing) (*subject, error) {
	sub := &subject{listing: listing, now: s.now()}
	if err := s.chooseEndpoint(ctx, sub); err != nil {
		return nil, err
	}
	var endpointID int64
	if sub.endpoint != nil {
		endpointID = sub.endpoint.ID
	}
	var err error
	if sub.corrections, err = s.store.CorrectionsOf(ctx, listing.ID, endpointID); err != nil || sub.endpoint == nil {
		return sub, err
	}
	return sub, s.fold(ctx, sub)
}

// chooseEndpoint takes the listing's first endpoint that is answering, or else its first: a retired
// spare address must not cap a server that works. A delisted one keeps the address that it had.
func (s *Service) chooseEndpoint(ctx context.Context, sub *subject) error {
	endpoints, err := s.store.EndpointsOf(ctx, sub.listing.ID)
	if err != nil {
		return err
	}
	if sub.endpoints = len(endpoints); sub.endpoints > 0 {
		answering := slices.IndexFunc(endpoints, func(e store.Endpoint) bool { return e.State.Outcome == store.Qualified })
		sub.endpoint = &endpoints[max(answering, 0)]
		return nil
	}
	if sub.listing.Status.Listed() {
		return nil
	}
	former, err := s.store.FormerEndpointsOf(ctx, sub.listing.ID, 1)
	if err != nil || len(former) == 0 {
		return err
	}
	endpoint, err := s.store.Endpoint(ctx, former[0])
	sub.endpoint = &endpoint
	return err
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
	saved, err := s.store.Tally(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if json.Unmarshal(saved, t) != nil || t.Format != tallyFormat || t.Exclusions != len(excluded) || t.Through.ObservedAt.After(sub.now) {
		*t = tally{Format: tallyFormat, Exclusions: len(excluded)}
	}

	for more := true; more; {
		runs, err := s.store.RunsAfter(ctx, id, t.Through, sub.now, foldPage)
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
		events, err := s.store.EventsAfter(ctx, id, t.ThroughEvent, foldPage)
		if err != nil {
			return err
		}
		for _, event := range events {
			t.addEvent(event, excluded[event.RunID])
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
