package record

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// maxRemembered bounds the withdrawn terms that a host which keeps changing them makes us keep of one resource.
const maxRemembered = 64

// noteResources adds each resource's observation to the run, with an event for each change of its terms.
// A first observation is no change.
func (r *Recorder) noteResources(ctx context.Context, rec *Run, e store.Endpoint, planned []x402.Resource, results []x402.Result) error {
	host := hostPayees{resources: r.options.Ledger.Archive.Resources, endpointID: e.ID}
	for _, result := range results {
		stored, err := host.resources.ByRequest(ctx, e.ID, x402.Resource{URL: result.URL, Method: result.Method})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		seen := *cmp.Or(stored.Seen, &store.ResourceObservation{})
		if result.Payable() {
			if sent := examplesSent(planned, result); !sameExamples(sent, seen.Examples) {
				seen = store.ResourceObservation{Examples: sent, Payees: payeesOf(seen)} // the answer to another request is a first observation
			}
			if seen, err = r.reread(ctx, e.ID, seen); err != nil {
				return err
			}
			own := payeesOf(seen)
			raiseChanges(rec, result.Method+" "+strings.TrimPrefix(result.URL, e.URL), seen, result.Accepts, func(t x402.Terms) bool {
				return slices.Contains(own, t.Payee()) || host.declared(ctx, t)
			})
			seen = remember(seen, result.Accepts, rec.Run.ObservedAt)
		}
		seen.RunID, seen.At, seen.Result = rec.Run.ID, rec.Run.ObservedAt, result
		rec.Cycle.Observations = append(rec.Cycle.Observations, seen)
	}
	return host.err
}

// raiseChanges compares offers with the latest terms, and payees and prices with the withdrawn ones too.
func raiseChanges(rec *Run, path string, before store.ResourceObservation, terms []x402.Terms, declared func(x402.Terms) bool) {
	if len(before.Terms) == 0 {
		return
	}
	isOffer := func(c x402.Change) bool { return c.Kind == x402.OfferAdded || c.Kind == x402.OfferRemoved }
	known := slices.Concat(before.Terms, before.Withdrawn)
	raise := func(change x402.Change, since time.Time) {
		rec.raise(string(change.Kind), since, store.EventDetail{Path: path, Before: side(change.Before), After: side(change.After), Summary: change.Summary()})
		if rec.State.ChangedAt = rec.Run.ObservedAt; change.Kind == x402.PayeeChanged {
			rec.HostSummary.PayeeChangedAt = rec.Run.ObservedAt
		}
	}
	latest := x402.Compare(before.Terms, terms)
	for _, kind := range []x402.ChangeKind{x402.OfferRemoved, x402.OfferAdded} {
		for _, change := range latest {
			if change.Kind == kind {
				raise(change, before.TermsAt)
			}
		}
	}
	for _, change := range slices.DeleteFunc(x402.Compare(known, terms), isOffer) {
		if offers(before.Terms, change.Currency) {
			raise(change, before.TermsAt)
		} else {
			raise(change, time.Time{}) // when the withdrawn terms last held is not kept
		}
	}
	for _, change := range x402.NewPayees(known, terms, declared) {
		raise(change, before.TermsAt)
	}
}

// side is one side of a stored event.
func side(values []string) json.RawMessage {
	if len(values) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(strings.Join(values, ", ")) // a string cannot fail
	return encoded
}

func remember(seen store.ResourceObservation, terms []x402.Terms, at time.Time) store.ResourceObservation {
	withdrawn := slices.DeleteFunc(slices.Concat(seen.Terms, seen.Withdrawn), func(t x402.Terms) bool { return offers(terms, t.Currency()) })
	seen.Payees = payeesOf(seen)
	seen.Terms, seen.TermsAt, seen.Suite, seen.Withdrawn = terms, at, suite.Digest(), withdrawn[:min(len(withdrawn), maxRemembered)]
	return seen
}

func offers(terms []x402.Terms, currency x402.Currency) bool {
	return slices.ContainsFunc(terms, func(t x402.Terms) bool { return t.Currency() == currency })
}

// reread judges the earlier challenge again if another suite read it, so that what an upgrade learns to read is no change.
// If its run is no longer whole, there is nothing to compare with.
func (r *Recorder) reread(ctx context.Context, endpointID int64, seen store.ResourceObservation) (store.ResourceObservation, error) {
	if len(seen.Terms) == 0 || seen.Suite == suite.Digest() {
		return seen, nil
	}
	seen.Payees = payeesOf(seen)
	var withdrawn []x402.Terms
	for _, t := range seen.Withdrawn {
		// Terms without a suite were read without XRPL's issuer and tag.
		if seen.Suite != "" || !x402.IsXRPL(t.Network) {
			withdrawn = append(withdrawn, t.Respelt())
		}
	}
	seen.Terms, seen.Withdrawn = nil, withdrawn

	const mostInASecond = 10
	runs, err := r.options.Ledger.Archive.Runs.After(ctx, endpointID, store.RunCursor{ObservedAt: seen.TermsAt}, seen.TermsAt, mostInASecond)
	for _, run := range runs {
		result, err := r.judgeAgain(ctx, run, seen.Result)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return seen, err
		}
		if result.Payable() {
			seen.Terms = result.Accepts
		}
	}
	return seen, err
}

// judgeAgain gives this suite's result for the request of a stored run that another result is of.
func (r *Recorder) judgeAgain(ctx context.Context, run store.Run, of x402.Result) (x402.Result, error) {
	seen, unreadable := x402.Decode(run.Observation, nil)
	if unreadable != nil {
		return x402.Result{}, store.ErrNotFound
	}
	i := slices.IndexFunc(seen.Attempts, func(a x402.Attempt) bool { return a.URL == of.URL && a.Method == of.Method })
	if i < 0 {
		return x402.Result{}, store.ErrNotFound
	}
	one := &x402.Observation{Attempts: seen.Attempts[i : i+1], Bodies: map[string][]byte{}}
	for _, digest := range one.BodyDigests() {
		var err error
		if one.Bodies[digest], err = r.options.Ledger.Archive.Blobs.Get(ctx, digest); err != nil {
			return x402.Result{}, err
		}
	}
	return x402.Judge(one).Results[0], nil
}
