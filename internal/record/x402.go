package record

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/memory"
	"github.com/mcplookout/lookout/internal/replay"
	"github.com/mcplookout/lookout/internal/store"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/unpaid"
	"github.com/mcplookout/lookout/internal/x402"
)

const (
	// maxManifestResources is how many resources a manifest can add to its host's rotation.
	maxManifestResources = 500
	// maxWithdrawn bounds what a host that keeps changing networks makes us remember of one resource.
	maxWithdrawn = 64
)

func (r *Recorder) lookAtX402(ctx context.Context, e store.Endpoint) (*Look, error) {
	options, wholeHost, err := r.planCycle(ctx, e)
	if err != nil {
		return nil, fmt.Errorf("choosing the host's resources: %w", err)
	}
	if options.Avoid, err = r.optedOut(ctx, e); err != nil {
		return nil, err
	}
	seen, err := unpaid.Probe(ctx, options)
	if err != nil {
		return nil, err
	}
	judged, err := memory.Judge(ctx)
	if err != nil {
		return nil, err
	}
	defer judged()
	encoded, err := seen.Encode()
	if err != nil {
		return nil, err
	}
	report := x402.Judge(seen)

	look := begin(e, seen.ObservedAt, report.Letter, encoded)
	look.RetryAfter, look.Throttled = seen.Backoff()
	look.Certificate = seen.TLS
	look.Bodies, look.Run.LatencyMS = seen.Bodies, report.LatencyMillis
	payload := replay.X402Payload(seen, report)
	payload.RunID, payload.Vantage, payload.ObservationDigest = look.Run.ID, r.options.Vantage, canon.Digest(encoded)
	if err := r.sign(ctx, look, payload); err != nil {
		return nil, err
	}
	if seen.LocalFault() {
		look.Disown(e.State)
		return look, nil
	}

	planned := slices.Concat(options.Resources, options.Listed)
	summary := summariseHost(e.State, seen, report, len(planned))
	summary.UnsignedReason = look.Run.UnsignedReason
	look.HostSummary, look.Cycle = summary, &store.Cycle{}
	noteAnswering(look, &summary.Memory.Answering)
	if wholeHost && report.Manifest.State != x402.ManifestUnseen {
		named := unpaid.FromManifest(report.Manifest)
		look.Cycle.Manifest = append([]x402.Resource{}, named[:min(len(named), maxManifestResources)]...)
	}
	for _, result := range report.Results {
		before, err := r.options.Ledger.Archive.Resource(ctx, e.ID, x402.Resource{URL: result.URL, Method: result.Method})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("reading a resource's earlier terms: %w", err)
		}
		earlier := *cmp.Or(before.Seen, &store.Sighting{})
		if sent := examplesSent(planned, result); result.Valid() && !sameExamples(sent, earlier.Examples) {
			earlier = store.Sighting{Examples: sent} // the answer to another request is a first sighting
		}
		look.Cycle.Sightings = append(look.Cycle.Sightings, noteTerms(look, e.URL, summary, earlier, result))
	}
	return look, nil
}

// planCycle takes the resources whose turn it is. A host that is tracked as a whole follows its manifest.
func (r *Recorder) planCycle(ctx context.Context, e store.Endpoint) (options unpaid.Options, wholeHost bool, err error) {
	archive, shared := r.options.Ledger.Archive, r.options.Probe
	options = unpaid.Options{
		Origin: e.URL, Trusted: e.Trusted, Allow: shared.Allow, Roots: shared.Roots,
		UserAgent: shared.UserAgent, Timeout: shared.Budget.Run, Now: r.options.Now,
	}
	root, err := archive.Resource(ctx, e.ID, unpaid.WholeHost(e.URL))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return options, false, err
	}
	due, err := archive.DueResources(ctx, e.ID, suite.Defined().X402Budget.Resources)
	for _, resource := range due {
		if resource.Tracked || resource.InManifest {
			options.Resources = append(options.Resources, requestFor(resource))
		} else {
			options.Listed = append(options.Listed, requestFor(resource))
		}
	}
	options.Discover = root.WholeHost && options.Resources == nil
	return options, root.WholeHost, err
}

func summariseHost(before store.State, seen *x402.Observation, report x402.Report, planned int) *store.HostSummary {
	summary := &store.HostSummary{}
	if before.Summary(summary) != nil {
		summary = &store.HostSummary{Manifest: x402.ManifestUnseen}
	}
	summary.TLS = cmp.Or(seen.TLS, summary.TLS)
	summary.Asked, summary.Valid = len(report.Results), 0
	for _, result := range report.Results {
		if result.Valid() {
			summary.Valid++
		}
	}
	if manifest := report.Manifest; manifest.State != x402.ManifestUnseen {
		// The resources that the manifest names need not be among those that our budget reached.
		partial := len(report.Results) == suite.Defined().X402Budget.Resources || len(report.Results) < planned
		stillListed := summary.ManifestListsResource && len(manifest.Resources) > 0 && partial
		summary.Manifest, summary.Website = manifest.State, manifest.Website
		summary.ManifestListsResource = stillListed || namesAny(manifest, report.Results)
	}
	return summary
}

func namesAny(manifest x402.Manifest, results []x402.Result) bool {
	path := func(address string) string {
		address, _, _ = strings.Cut(address, "?")
		return strings.TrimRight(address, "/")
	}
	return slices.ContainsFunc(unpaid.FromManifest(manifest), func(named x402.Resource) bool {
		return slices.ContainsFunc(results, func(result x402.Result) bool { return path(result.URL) == path(named.URL) })
	})
}

// noteTerms raises an event for a changed payee or price. Only a valid challenge is compared, and a first sighting is no change.
func noteTerms(look *Look, origin string, summary *store.HostSummary, before store.Sighting, result x402.Result) store.Sighting {
	after := before
	after.RunID, after.At, after.Result = look.Run.ID, look.Run.ObservedAt, result
	if !result.Valid() {
		return after
	}
	known := slices.Concat(before.Terms, before.Withdrawn)
	for _, change := range x402.Compare(known, result.Accepts) {
		if change.Kind != x402.PayeeChanged && change.Kind != x402.PriceChanged {
			continue
		}
		since := before.TermsAt
		if !offers(before.Terms, change.Network, change.Asset) {
			since = time.Time{} // when the withdrawn terms last held is not kept
		}
		was, _ := json.Marshal(change.Before) // strings cannot fail
		is, _ := json.Marshal(change.After)
		look.raise(string(change.Kind), since, store.EventDetail{Path: result.Method + " " + strings.TrimPrefix(result.URL, origin), Before: was, After: is, Summary: describeChange(change)})
		look.State.ChangedAt = after.At
		if change.Kind == x402.PayeeChanged {
			summary.PayeeChangedAt = after.At
		}
	}
	withdrawn := slices.DeleteFunc(known, func(t x402.Terms) bool { return offers(result.Accepts, t.Network, t.Asset) })
	after.Terms, after.TermsAt, after.Withdrawn = result.Accepts, after.At, withdrawn[:min(len(withdrawn), maxWithdrawn)]
	return after
}

func offers(terms []x402.Terms, network, asset string) bool {
	return slices.ContainsFunc(terms, func(t x402.Terms) bool { return t.Network == network && t.Asset == asset })
}

func describeChange(c x402.Change) string {
	if c.Kind == x402.PayeeChanged {
		return fmt.Sprintf("names another payee on %s for the asset %s", c.Network, c.Asset)
	}
	prices := func(amounts string) string {
		list := strings.Split(amounts, ", ")
		for i, amount := range list {
			list[i] = x402.Price(c.Network, c.Asset, amount)
		}
		return strings.Join(list, " or ")
	}
	return fmt.Sprintf("the %s price on %s went from %s to %s", c.Scheme, c.Network, prices(c.Before), prices(c.After))
}
