package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
	"github.com/mcplookout/lookout/watch/record"
)

type approval struct {
	Ref                string              `json:"ref"`
	EndpointURL        string              `json:"endpoint_url"`
	RunID              string              `json:"run_id"`
	ObservedAt         time.Time           `json:"observed_at"`
	ToolCount          int                 `json:"tool_count"`
	SurfaceFingerprint string              `json:"surface_fingerprint"`
	PromptsFingerprint string              `json:"prompts_fingerprint,omitempty"`
	Handshakes         []toolset.Handshake `json:"handshakes,omitempty"`
	// NotPinned is what the run could not read.
	NotPinned      []toolset.Gap `json:"not_pinned,omitempty"`
	BaselineDigest string        `json:"baseline_digest"`
	ApprovedBy     string        `json:"approved_by"`
	ApprovedAt     time.Time     `json:"approved_at"`
}

func newApproveCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve TARGET",
		Short: "Make the latest complete tool list the baseline",
		Long: `Makes the latest complete tool list of an endpoint that you track its baseline. From then on a
run whose list differs fails the matching *_unchanged_vs_approved checks. Read the list first,
with 'lookout report'. The approval is signed and goes into the log.`,
		Args: takes(1, 1),
	}
	return a.onArchive(cmd, store.Write, a.approve)
}

func (a *app) approve(ctx context.Context, archive *archive, args []string) error {
	resolution, err := archive.resolve(ctx, args[0])
	if err != nil {
		return err
	}
	ref := text.Line(resolution.Listing.Ref, 200)
	if len(resolution.Endpoints) == 0 {
		return fmt.Errorf("%s has no endpoint, so there is no tool list to approve", ref)
	}
	e := resolution.Endpoints[0]
	baseline, list, err := record.Approve(ctx, archive.ledger, e, record.Operator, time.Now())
	switch {
	case errors.Is(err, record.ErrNoToolList):
		return fmt.Errorf("cannot approve %s: %w; 'lookout run %[1]s' probes it now", ref, err)
	case errors.Is(err, record.ErrNotOperators):
		return fmt.Errorf("cannot approve %s: %w; 'lookout track' its URL first", ref, err)
	case err != nil:
		return err
	}
	// The approval stands even if this fails: it stays queued for the next sequencer.
	if err := archive.ledger.Advance(ctx); err != nil {
		fmt.Fprintln(a.stderr, "lookout: the approval is not in the log yet:", err)
	}
	result := approval{PromptsFingerprint: list.Fingerprints().Prompts.Digest, Handshakes: list.Handshakes(), NotPinned: list.Unread(),
		Ref: ref, EndpointURL: e.URL, RunID: baseline.RunID, ObservedAt: e.State.Tools.SeenAt, ToolCount: list.Len(),
		SurfaceFingerprint: list.Fingerprints().Surface.Digest, BaselineDigest: baseline.Digest, ApprovedBy: baseline.ApprovedBy, ApprovedAt: baseline.ApprovedAt}
	return a.print(result, result.writeText)
}

func (a approval) writeText(w io.Writer) {
	p := term.New(w)
	p.Line(0, term.Plain.Of("Approved the baseline of "), term.Strong.Of(a.Ref))
	p.Fields(
		term.Field{Label: "tools", Value: text.Number(a.ToolCount)},
		term.Field{Label: "as seen", Value: a.ObservedAt.Format(time.RFC3339) + ", in run " + a.RunID},
		term.Field{Label: "surface", Value: a.SurfaceFingerprint},
		term.Field{Label: "prompts", Value: a.PromptsFingerprint},
	)
	for _, gap := range a.NotPinned {
		p.Line(0, term.Warning.Of("note: "), term.Plain.Of("in that run "+gap.String()+"; approve again after a run that reads them"))
	}
	if a.PromptsFingerprint == "" && len(a.NotPinned) == 0 {
		p.Line(0, term.Warning.Of("note: "), term.Plain.Of("that run did not ask for prompts; approve again after the next one to pin them"))
	}
}
