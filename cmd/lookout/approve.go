package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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
	// Changes are those since the earlier baseline, or else the whole list as additions.
	Changes       []toolset.Change `json:"changes"`
	SinceBaseline bool             `json:"since_baseline"`
	// A dry run has neither of these.
	ApprovedBy string    `json:"approved_by,omitempty"`
	ApprovedAt time.Time `json:"approved_at,omitzero"`
}

type approveCommand struct {
	*app
	fingerprint string
	dryRun      bool
}

func newApproveCommand(a *app) *cobra.Command {
	c := &approveCommand{app: a}
	cmd := &cobra.Command{
		Use:   "approve TARGET",
		Short: "Make the tool list that you have read the baseline",
		Long: `Makes the latest complete tool list of an endpoint that you track its baseline. From then on a
run whose list differs fails the matching *_unchanged_vs_approved checks. The approval is signed
and goes into the log.

A server can change while you read. So begin with --dry-run or 'lookout report': both end with
the command that approves exactly the list that they showed. Without --fingerprint, whatever
list is the latest is approved, and what that accepted is printed.`,
		Example: `  lookout approve acme/tides --dry-run
  lookout approve acme/tides --fingerprint sha256:757f…`,
		Args: takes(1, 1),
	}
	cmd.Flags().StringVar(&c.fingerprint, "fingerprint", "", "approve only the list with this `DIGEST`, and exit 2 if the latest is another")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show what would be accepted, and approve nothing")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("fingerprint") && c.fingerprint == "" {
			return errors.New("--fingerprint is empty; 'lookout approve TARGET --dry-run' gives it")
		}
		return nil
	}
	return a.onArchive(cmd, store.Write, c.run)
}

func (c *approveCommand) run(ctx context.Context, archive *archive, args []string) error {
	resolution, err := archive.resolve(ctx, args[0])
	if err != nil {
		return err
	}
	ref := text.Line(resolution.Listing.Ref, 200)
	if len(resolution.Endpoints) == 0 {
		return fmt.Errorf("%s has no endpoint, so there is no tool list to approve", ref)
	}
	// All that follows is of this one reading of the endpoint, whatever runs meanwhile.
	e := resolution.Endpoints[0]
	list, err := record.Approvable(ctx, archive.Store, e, record.Operator)
	switch {
	case errors.Is(err, record.ErrNoToolList):
		return fmt.Errorf("cannot approve %s: %w; 'lookout run %[1]s' probes it now", ref, err)
	case errors.Is(err, record.ErrNotOperators):
		return fmt.Errorf("cannot approve %s: %w; 'lookout track' its URL first", ref, err)
	case err != nil:
		return err
	}
	seen := e.State.Tools
	if c.fingerprint != "" {
		if err := record.CheckReviewed(list, seen.Digest, c.fingerprint); err != nil {
			return fmt.Errorf("nothing was approved: %w; 'lookout approve %s --dry-run' shows the list and its fingerprint", err, text.ShellWord(ref))
		}
	}
	result := approval{Ref: ref, EndpointURL: e.URL, RunID: seen.RunID, ObservedAt: seen.SeenAt, ToolCount: list.Len(), BaselineDigest: seen.Digest,
		SurfaceFingerprint: list.Fingerprints().Surface.Digest, PromptsFingerprint: list.Fingerprints().Prompts.Digest, Handshakes: list.Handshakes(), NotPinned: list.Unread()}
	if result.Changes, result.SinceBaseline, err = c.accepted(ctx, archive, e, list); err != nil {
		return err
	}
	if !c.dryRun {
		baseline, err := record.Approve(ctx, archive.ledger, e, record.Operator, time.Now())
		if err != nil {
			return err
		}
		result.ApprovedBy, result.ApprovedAt = baseline.ApprovedBy, baseline.ApprovedAt
		// The approval stands even if this fails: it stays queued for the next sequencer.
		if err := archive.ledger.Advance(ctx); err != nil {
			fmt.Fprintln(c.stderr, "lookout: the approval is not in the log yet:", err)
		}
	}
	return c.print(result, result.writeText)
}

// accepted returns what the operator has not approved yet: the changes since their baseline, or the
// whole list if they have none that covers every part of it.
func (c *approveCommand) accepted(ctx context.Context, archive *archive, e store.Endpoint, list *toolset.List) (changes []toolset.Change, sinceBaseline bool, err error) {
	if e.BaselineID != 0 {
		baseline, err := archive.Baselines.ByID(ctx, e.BaselineID)
		if err != nil {
			return nil, false, err
		}
		before, err := c.views(archive).SavedList(ctx, baseline.Digest)
		if err != nil {
			return nil, false, err
		}
		comparison, err := toolset.Compare(before, list)
		unpinned := slices.ContainsFunc(comparison.Gaps, func(g toolset.Gap) bool { return g.Reason == toolset.NotPinned || g.Reason == toolset.NotRecorded })
		if err == nil && !unpinned && baseline.ApprovedBy == string(record.Operator) {
			return comparison.Changes, true, nil
		}
	}
	empty, err := toolset.Unmarshal(fmt.Appendf(nil, `{"handshake":%q,"other_handshake":"same","profile":%q,"instructions":null,"tools":[],"prompts":[],"resourceTemplates":[]}`,
		cmp.Or(list.Handshake(), toolset.Legacy), list.Profile()))
	if err != nil {
		return nil, false, err
	}
	comparison, err := toolset.Compare(empty, list)
	return slices.DeleteFunc(comparison.Changes, func(c toolset.Change) bool { return c.Kind == toolset.HandshakeRemoved }), false, err
}

func (a approval) writeText(w io.Writer) {
	p, dryRun := term.New(w), a.ApprovedBy == ""
	if dryRun {
		p.Line(0, term.Plain.Of("The latest tool list of "), term.Strong.Of(a.Ref))
	} else {
		p.Line(0, term.Plain.Of("Approved the baseline of "), term.Strong.Of(a.Ref))
	}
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
	if a.SinceBaseline {
		p.Heading("Changes since the earlier baseline")
	} else {
		p.Heading("All that it holds")
	}
	if p.ChangesInFull(2, a.Changes); len(a.Changes) == 0 {
		p.Line(2, term.Plain.Of("Nothing."))
	}
	if dryRun {
		p.ApproveCommand(a.Ref, a.BaselineDigest)
	}
}
