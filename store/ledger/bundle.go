package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/store"
)

// ErrUnsigned is returned for the bundle of a run that has no envelope.
var ErrUnsigned = errors.New("the run is unsigned")

// ErrDropped is returned for the evidence of a run that was pruned, or was over its endpoint's budget.
var ErrDropped = errors.New("its observation and bodies are not kept")

// Bundle returns a signed run of an endpoint of that kind, with its evidence and its proof.
func (l Log) Bundle(ctx context.Context, kind store.Kind, run store.Run) (*replay.Bundle, error) {
	if !run.Signed() {
		return nil, fmt.Errorf("%w, so it has no bundle: %s", ErrUnsigned, run.UnsignedReason)
	}
	bundle, err := l.Evidence(ctx, kind, run)
	if err == nil {
		bundle.Proof, err = l.Proof(ctx, store.Entry{Kind: store.RunEntry, ID: run.Seq})
	}
	if err != nil {
		return nil, fmt.Errorf("bundling run %s: %w", run.ID, err)
	}
	return bundle, nil
}

// Evidence returns a run's bundle without the proof. It only reads.
func (l Log) Evidence(ctx context.Context, kind store.Kind, run store.Run) (*replay.Bundle, error) {
	if run.Dropped != "" {
		return nil, ErrDropped
	}
	bundle, err := l.evidence(ctx, kind, run)
	if errors.Is(err, store.ErrDamaged) {
		// It may have been removed since it was read.
		if now, again := l.Archive.Runs.ByID(ctx, run.EndpointID, run.ID); now.Dropped != "" || errors.Is(again, store.ErrNotFound) && l.isForgotten(ctx, run) {
			return nil, ErrDropped
		}
	}
	return bundle, err
}

func (l Log) isForgotten(ctx context.Context, run store.Run) bool {
	_, err := l.Archive.Endpoints.ByID(ctx, run.EndpointID)
	return errors.Is(err, store.ErrNotFound)
}

func (l Log) evidence(ctx context.Context, kind store.Kind, run store.Run) (*replay.Bundle, error) {
	blob := bodyReader(l.Archive.Blobs.Getter()).read
	statement := RunStatement(kind, run)
	bundle := &replay.Bundle{Format: replay.BundleFormat, Envelope: sign.Envelope(statement), Observation: run.Observation, Bodies: map[string]replay.Body{}}
	digests, err := replay.BodyDigests(statement.Type, run.Observation)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", err, store.ErrDamaged)
	}
	for _, digest := range digests {
		if bundle.Bodies[digest], err = blob(ctx, "a body", digest); err != nil {
			return nil, err
		}
	}
	// An unsigned run has no payload, and so names no baseline.
	payload, _ := canon.Parse(run.Payload)
	if digest := payload.Get("baseline_digest").Text(); digest != "" {
		bundle.Baseline, err = blob(ctx, "the baseline", digest)
	}
	return bundle, err
}

type bodyReader func(ctx context.Context, digest string) ([]byte, error)

// read calls a missing blob damage, so that it is not mistaken for an unknown run.
func (get bodyReader) read(ctx context.Context, what, digest string) (replay.Body, error) {
	content, err := get(ctx, digest)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, fmt.Errorf("%s is missing, %s: %w", what, digest, store.ErrDamaged)
	case errors.Is(err, store.ErrDamaged):
		return nil, fmt.Errorf("%s was changed, %s: %w", what, digest, store.ErrDamaged)
	case content == nil:
		return replay.Body{}, err
	}
	return content, err
}
