package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/probe/x402/unpaid"
	"github.com/mcplookout/lookout/store"
)

// maxManifestResources is how many resources a manifest can add to its host's rotation.
const maxManifestResources = 500

func (r *Recorder) runX402(ctx context.Context, e store.Endpoint) (*Run, error) {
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
	judged, err := limit.Judge(ctx)
	if err != nil {
		return nil, err
	}
	defer judged()
	encoded, err := seen.Encode()
	if err != nil {
		return nil, err
	}
	report := x402.Judge(seen)

	rec := begin(e, seen.ObservedAt, report.Outcome, x402.AvailabilityOf(report.Outcome, report.Results), encoded)
	rec.RetryAfter, rec.Throttled = seen.Backoff()
	rec.Certificate = seen.TLS
	rec.Bodies, rec.Run.LatencyMS = seen.Bodies, report.LatencyMillis
	payload := replay.X402Payload(seen, report)
	payload.RunID, payload.Vantage, payload.ObservationDigest = rec.Run.ID, r.options.Vantage, canon.Digest(encoded)
	if err := r.sign(ctx, rec, payload); err != nil {
		return nil, err
	}
	if seen.LocalFault() {
		rec.Disown(e.State)
		return rec, nil
	}

	planned := slices.Concat(options.Resources, options.Listed)
	summary, believed := summariseHost(e.State, seen, report, len(planned))
	summary.UnsignedReason = rec.Run.UnsignedReason
	rec.HostSummary, rec.Cycle = summary, &store.Cycle{}
	noteAvailability(rec, e.State, &summary.Memory, "")
	if wholeHost && believed {
		named := unpaid.FromManifest(report.Manifest)
		rec.Cycle.Manifest = append([]x402.Resource{}, named[:min(len(named), maxManifestResources)]...)
	}
	if err := r.noteResources(ctx, rec, e, planned, report.Results); err != nil {
		return nil, fmt.Errorf("reading a resource's earlier terms: %w", err)
	}
	return rec, nil
}

// planCycle takes the resources that are due. A host that is tracked as a whole follows its manifest.
func (r *Recorder) planCycle(ctx context.Context, e store.Endpoint) (options unpaid.Options, wholeHost bool, err error) {
	archive, shared := r.options.Ledger.Archive, r.options.Probe
	options = unpaid.Options{
		Origin: e.URL, Trusted: e.Trusted, Allow: shared.Allow, Roots: shared.Roots,
		UserAgent: shared.UserAgent, Timeout: shared.Budget.Run, Now: r.options.Now,
	}
	root, err := archive.Resources.ByRequest(ctx, e.ID, unpaid.WholeHost(e.URL))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return options, false, err
	}
	due, err := archive.Resources.Due(ctx, e.ID, suite.Defined().X402Budget.Resources)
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

// summariseHost also reports whether what the run found of the manifest replaces what was known.
func summariseHost(before store.State, seen *x402.Observation, report x402.Report, planned int) (summary *store.HostSummary, believed bool) {
	summary = &store.HostSummary{}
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
	manifest := report.Manifest
	if manifest.State != x402.ManifestUnseen {
		// A gateway's passing 404 or 403 must not take away a host's resources, so that takes two runs.
		lost := summary.Manifest == x402.ManifestWellFormed && manifest.State != x402.ManifestWellFormed
		summary.ManifestMissed = lost && !summary.ManifestMissed
		believed = !summary.ManifestMissed
	}
	if believed {
		// The resources that the manifest names need not be among those that our budget reached.
		partial := len(report.Results) == suite.Defined().X402Budget.Resources || len(report.Results) < planned
		stillListed := summary.ManifestListsResource && len(manifest.Resources) > 0 && partial
		summary.Manifest, summary.Website = manifest.State, manifest.Website
		summary.ManifestListsResource = stillListed || namesAny(manifest, report.Results)
	}
	return summary, believed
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
