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
	statement := RunStatement(kind, run)
	bundle := &replay.Bundle{Format: replay.BundleFormat, Envelope: sign.Envelope(statement), Observation: run.Observation, Bodies: map[string]replay.Body{}}
	digests, err := replay.BodyDigests(statement.Type, run.Observation)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", err, store.ErrDamaged)
	}
	for _, digest := range digests {
		if bundle.Bodies[digest], err = l.blob(ctx, "a body", digest); err != nil {
			return nil, err
		}
	}
	// An unsigned run has no payload, and so names no baseline.
	payload, _ := canon.Parse(run.Payload)
	if digest := payload.Get("baseline_digest").Text(); digest != "" {
		bundle.Baseline, err = l.blob(ctx, "the baseline", digest)
	}
	return bundle, err
}

// blob calls a missing blob damage, so that it is not mistaken for an unknown run.
func (l Log) blob(ctx context.Context, what, digest string) (replay.Body, error) {
	content, err := l.Archive.Blobs.Get(ctx, digest)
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
