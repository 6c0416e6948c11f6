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
	if stands, err := s.belongsOnLists(ctx, &subject{listing: listing, endpoint: &endpoints[0]}); err != nil || !stands {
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
			probes := make([][]backtest.Probe, len(endpoints))
			for i, e := range endpoints {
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
