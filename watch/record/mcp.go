package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

func (r *Recorder) runMCP(ctx context.Context, e store.Endpoint) (*Run, error) {
	avoid, err := r.optedOut(ctx, e)
	if err != nil {
		return nil, err
	}
	options := r.options.Probe
	options.URL, options.Trusted, options.Profile, options.Avoid = e.URL, e.Trusted, observation.Profile(e.Profile), avoid
	if e.Credentials != nil {
		return r.runWithCredentials(ctx, e, options)
	}
	seen, err := probe.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	return r.judge(ctx, e, seen)
}

// judge makes the signed run of an observation.
func (r *Recorder) judge(ctx context.Context, e store.Endpoint, seen *observation.Observation) (*Run, error) {
	judged, err := limit.Judge(ctx)
	if err != nil {
		return nil, err
	}
	defer judged()
	baseline, baselineDigest, err := r.baseline(ctx, e)
	if err != nil {
		return nil, err
	}
	encoded, err := seen.Encode()
	if err != nil {
		return nil, err
	}
	inputs := inputsOf(seen, e.BaselineID, baseline != nil)
	memory, remembered := memoryOf(e.State)
	report, judgement, repeated := repeat(e.State, inputs, seen)
	if repeated = repeated && remembered; !repeated {
		report = check.Run(seen, baseline)
		judgement = judgementOf(report)
	}

	rec := begin(e, seen.ObservedAt, report.Facts.Outcome, report.Facts.Availability, encoded)
	rec.RetryAfter, rec.Throttled = seen.Backoff()
	rec.Certificate = seen.TLS
	rec.Bodies = map[string][]byte{}
	maps.Copy(rec.Bodies, seen.Bodies)
	if latency := report.Facts.Latency; latency != nil {
		rec.Run.LatencyMS = new(int64(latency.P50Millis))
	}

	payload := replay.Payload(seen, report)
	if replay.Observes(seen.Target, e.URL) {
		payload.EndpointURL = e.URL // or a run of ?tenant=a could be passed off as one of ?tenant=b
	}
	payload.RunID, payload.Vantage, payload.ObservationDigest, payload.BaselineDigest = rec.Run.ID, r.options.Vantage, canon.Digest(encoded), baselineDigest
	if err := r.sign(ctx, rec, payload); err != nil {
		return nil, err
	}
	// The operator must hear of an address that our own rules have come to refuse.
	if seen.LocalFault() || e.Trusted && !e.IsPackage() && rec.Run.Outcome == store.Uncounted {
		if seen.ProxyFault != "" {
			r.options.Log.Warn().Int64("endpoint", e.ID).Msg(seen.ProxyFault)
		}
		rec.Disown(e.State)
		return rec, nil
	}

	summary := &store.Summary{Judgement: judgement, Facts: report.Facts, Inputs: inputs, BaselineID: e.BaselineID, Memory: memory}
	if !rec.Run.Signed() {
		summary.Checks, summary.Inputs, summary.UnsignedReason = nil, "", rec.Run.UnsignedReason
	}
	rec.Summary = summary
	noteFacts(rec, &summary.Memory, report.Facts, fellBack(seen, report.Facts))
	noteAvailability(rec, e.State, &summary.Memory, report.Result(check.ToolsList).Reason)
	if repeated {
		if tools := &rec.State.Tools; tools.RunID == e.State.RunID {
			tools.RunID, tools.SeenAt = rec.Run.ID, rec.Run.ObservedAt
		}
		return rec, nil
	}
	// The list before a change is often the baseline, and a second copy of a large one takes much memory.
	earlier := func(ctx context.Context, digest string) (*toolset.List, error) {
		if baseline != nil && digest == *baselineDigest {
			return baseline, nil
		}
		return r.savedList(ctx, digest)
	}
	if err := r.noteTools(ctx, rec, &summary.Memory, report, earlier); err != nil {
		return nil, err
	}
	noteBaseline(rec, summary, report, baseline)
	return rec, nil
}

func (r *Recorder) baseline(ctx context.Context, e store.Endpoint) (*toolset.List, *string, error) {
	if e.BaselineID == 0 {
		return nil, nil, nil
	}
	approved, err := r.options.Ledger.Archive.Baselines.ByID(ctx, e.BaselineID)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the baseline: %w", err)
	}
	list, err := r.savedList(ctx, approved.Digest)
	if list == nil {
		return nil, nil, err
	}
	return list, &approved.Digest, nil
}

type listReader func(ctx context.Context, digest string) (*toolset.List, error)

// savedList gives nil for a list that the archive has lost. The run then goes on without the
// comparison: damage on our side must not stop the watch, or read as the server's change.
func (r *Recorder) savedList(ctx context.Context, digest string) (*toolset.List, error) {
	saved, err := r.options.Ledger.Archive.Blobs.Within(ctx, digest, limit.LargeList)
	if errors.Is(err, store.ErrTooLarge) {
		if err = limit.Enlarge(ctx); err == nil {
			saved, err = r.options.Ledger.Archive.Blobs.Get(ctx, digest)
		}
	}
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
		r.options.Log.Error().Err(err).Msg("a saved tool list is lost; run lookout fsck")
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return toolset.Unmarshal(saved)
}

func judgementOf(report check.Report) store.Judgement {
	judgement := store.Judgement{Checks: report.Results, Notes: report.Notes, Findings: report.Findings}
	const mostKept = 20 // every lookup reads them
	judgement.Incompatible, judgement.IncompatibleCount = report.Incompatible[:min(len(report.Incompatible), mostKept)], report.IncompatibleCount
	if report.Facts.ToolCount != nil && report.List != nil {
		judgement.Cost = new(report.List.Cost())
	}
	return judgement
}

// memoryOf is empty before the first run, and if the state cannot be read: nothing is then compared.
func memoryOf(state store.State) (_ store.Memory, found bool) {
	var before struct {
		Memory store.Memory `json:"memory"`
	}
	if state.Brief(&before) != nil {
		return store.Memory{}, false
	}
	return before.Memory, true
}

// fellBack reports that the server may speak a newer revision than the run demonstrated: it says so,
// or discover drew a fault. A refusal that is not JSON-RPC may be a gateway's, unless it came twice.
func fellBack(seen *observation.Observation, facts check.Facts) bool {
	var earlier, last observation.Exchange
	for _, x := range seen.Exchanges {
		if x.Step == observation.Discover {
			earlier, last = last, x
		}
	}
	switch {
	case len(facts.AdvertisedRevisions) > 0 && facts.AdvertisedRevisions[0] > facts.ProtocolRevision:
		return true
	case last.Failure != "", last.Status >= 500, slices.Contains([]int{408, 421, 425, 429}, last.Status):
		return true
	}
	return last.Body == "" && last.Status != earlier.Status && !last.Challenged() && facts.Transport != observation.SSE
}

func noteFacts(rec *Run, memory *store.Memory, facts check.Facts, fellBack bool) {
	state := &rec.State
	state.Transport = cmp.Or(string(facts.Transport), state.Transport)
	state.ToolCount = cmp.Or(facts.ToolCount, state.ToolCount)
	if required := facts.AuthRequired; required != nil {
		state.AuthRequired = required
		summary := "no longer asks for credentials"
		if *required {
			summary = "now asks for credentials"
		}
		note(rec, &memory.AuthRequired, *required, store.EventAuthChanged, summary)
	}
	if revision := facts.ProtocolRevision; revision != "" && (!fellBack || revision >= memory.Revision.Value) {
		state.Revision = revision
		if memory.RevisionUnsure && revision > memory.Revision.Value && !fellBack {
			memory.Revision = store.Seen[string]{} // it may have spoken this one all along
		}
		memory.RevisionUnsure = fellBack && (memory.RevisionUnsure || memory.Revision.At.IsZero())
		note(rec, &memory.Revision, revision, store.EventRevisionChanged, "speaks another protocol revision")
	}
}
