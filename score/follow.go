package score

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/score/backtest"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// Follow takes every listing's recorded grades, and finds what happened within so many days of them.
func (s *Service) Follow(ctx context.Context, horizon int) (backtest.Sample, error) {
	follower := backtest.NewFollower(horizon, store.DayOf(s.now()))
	for listing, err := range s.store.Listings.Each(ctx, "") {
		if err != nil {
			return backtest.Sample{}, err
		}
		if err := s.follow(ctx, follower, listing); err != nil {
			return backtest.Sample{}, fmt.Errorf("following %s: %w", listing.Ref, err)
		}
	}
	return follower.Sample(), nil
}

func (s *Service) follow(ctx context.Context, follower *backtest.Follower, listing store.Listing) error {
	grades, err := s.store.Scores.Days(ctx, listing.ID, model.GradeVersion, 0, store.DayOf(s.now()))
	if err != nil {
		return err
	}
	endpoints, err := s.everyEndpointOf(ctx, listing)
	if err != nil || len(endpoints) == 0 {
		return err
	}
	if stands, err := s.hasOutcomes(ctx, listing, endpoints[0].ID); err != nil || !stands {
		return err
	}
	if len(grades) == 0 {
		if endpoints[0].Watched {
			follower.Await(store.DayOf(listing.FirstSeenAt))
		}
		return nil
	}
	delistings, err := s.delistingsOf(ctx, listing)
	if err != nil {
		return err
	}
	excluded := map[string]bool{}
	for _, e := range endpoints {
		corrections, err := s.store.Corrections.Of(ctx, listing.ID, e.ID)
		if err != nil {
			return err
		}
		for _, c := range corrections {
			excluded[c.RunID] = true
		}
	}
	return follower.Follow(backtest.History{
		Ref: listing.Ref, Kind: listing.Kind, Grades: grades, Gone: delistings.covers, StoppedAt: stoppedAt(listing, endpoints),
		Probes: func(from, to time.Time) ([][]backtest.Probe, error) {
			scored, err := s.scoredBetween(ctx, listing, endpoints, from, to)
			if err != nil {
				return nil, err
			}
			probes := make([][]backtest.Probe, len(scored))
			for i, e := range scored {
				runs, err := s.store.Runs.HeadsBetween(ctx, e.ID, from, to)
				if err != nil {
					return nil, err
				}
				for _, run := range runs {
					probes[i] = append(probes[i], backtest.Probe{Counts: counts(e.Kind, run) && !excluded[run.ID], Qualified: run.Outcome == store.Qualified})
				}
			}
			return probes, nil
		},
	})
}

// hasOutcomes is belongsOnLists for the backtest and the cohorts. The catalogue's listing stands for an
// x402 host even once it is gone, or its failure would be lost.
func (s *Service) hasOutcomes(ctx context.Context, listing store.Listing, endpointID int64) (bool, error) {
	if listing.Kind != store.X402 {
		return listing.Source != store.SourceSelf, nil
	}
	names, err := s.store.Listings.OfEndpoint(ctx, endpointID, mostNames)
	stands := slices.IndexFunc(names, func(l store.Listing) bool { return l.Source == store.SourceBazaar })
	if stands < 0 {
		stands = max(0, slices.IndexFunc(names, func(l store.Listing) bool { return l.Status.Listed() }))
	}
	return len(names) == 0 || names[stands].ID == listing.ID, err
}

// scoredBetween keeps the endpoints that the listing was scored by from one time to another: one that it
// had left, or did not name yet, may have been answering for another listing. Version 0.1.0 kept no record, so there all count.
func (s *Service) scoredBetween(ctx context.Context, listing store.Listing, endpoints []store.Endpoint, from, to time.Time) ([]store.Endpoint, error) {
	scored := map[int64]bool{}
	for at := to; !at.Before(from); {
		kept, err := keptListing.At(ctx, s.store.Scores, listing.Ref, at)
		if err != nil {
			return nil, err
		}
		if !kept.Found {
			break
		}
		scored[kept.Value.EndpointID], at = true, kept.At.Add(-time.Millisecond)
	}
	if len(scored) == 0 {
		return endpoints, nil
	}
	// A pass notes one endpoint, and a spare that is named beside it may have answered between passes.
	named, err := s.store.Endpoints.OfListing(ctx, listing.ID)
	if slices.ContainsFunc(named, func(e store.Endpoint) bool { return scored[e.ID] }) {
		for _, e := range named {
			scored[e.ID] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(endpoints), func(e store.Endpoint) bool { return !scored[e.ID] }), err
}

// everyEndpointOf returns the endpoints that a listing names and then those that it named: to move is not to fail.
func (s *Service) everyEndpointOf(ctx context.Context, listing store.Listing) ([]store.Endpoint, error) {
	endpoints, err := s.store.Endpoints.OfListing(ctx, listing.ID)
	if err != nil {
		return nil, err
	}
	former, err := s.store.Endpoints.FormerOf(ctx, listing.ID, formerEndpointsSearched)
	for _, id := range former {
		endpoint, err := s.store.Endpoints.ByID(ctx, id)
		if err != nil {
			return nil, err
		}
		endpoints = append(endpoints, endpoint)
	}
	return endpoints, err
}

// stoppedAt is the time of the last run of a listing that was untracked or has opted out, and otherwise zero.
func stoppedAt(listing store.Listing, endpoints []store.Endpoint) (last time.Time) {
	ended := listing.Status == store.Untracked || slices.ContainsFunc(endpoints, store.Endpoint.LeftAlone)
	if !ended || slices.ContainsFunc(endpoints, func(e store.Endpoint) bool { return e.Watched }) {
		return last
	}
	return slices.MaxFunc(endpoints, func(a, b store.Endpoint) int { return a.State.ObservedAt.Compare(b.State.ObservedAt) }).State.ObservedAt
}

// delistings are the spans in which a listing was missing from its catalogue, oldest first.
type delistings []struct{ from, to time.Time }

func (d delistings) covers(at time.Time) bool {
	for _, span := range d {
		if !at.Before(span.from) && at.Before(span.to) {
			return true
		}
	}
	return false
}

func delisted(status store.Status) bool { return status == store.Deleted || status == store.Gone }

func (s *Service) delistingsOf(ctx context.Context, listing store.Listing) (spans delistings, err error) {
	events, err := s.store.Events.ListingChanges(ctx, listing.ID, time.Time{}, endOfTime())
	gone := false
	for _, event := range events {
		var status store.Status
		if event.Detail.Path != "status" || json.Unmarshal(event.Detail.After, &status) != nil || delisted(status) == gone {
			continue
		}
		if gone = !gone; gone {
			spans = append(spans, delistings{{event.At, endOfTime()}}...)
		} else {
			spans[len(spans)-1].to = event.At
		}
	}
	return spans, err
}
