package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

func newHistoryCommand(a *app) *cobra.Command {
	var query report.HistoryQuery
	var runs bool
	var runID string
	cmd := &cobra.Command{
		Use:   "history TARGET",
		Short: "Show what has changed at a server",
		Long: `Lists a server's changes, newest first: its tools, protocol revision and auth, whether it answers,
and its listing. Each change is dated as the window between two runs.

Of a large change it has only excerpts. --run-id shows all of one, as 'lookout diff' would.`,
		Example: "  lookout history acme/tides --limit 50",
		Args:    takes(1, 1),
	}
	cmd.Flags().IntVar(&query.Limit, "limit", report.DefaultEvents, "show `N` events, at most 50, or runs, at most 90")
	cmd.Flags().BoolVar(&runs, "runs", false, "list every run with its id, in place of the changes")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "continue from this `CURSOR`, which the page before gave")
	cmd.Flags().StringVar(&runID, "run-id", "", "show the whole change of the tool list that the run with this `ID` saw")
	cmd.MarkFlagsMutuallyExclusive("run-id", "runs")
	cmd.MarkFlagsMutuallyExclusive("run-id", "cursor")
	a.unabridgedFlag(cmd)
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, args []string) error {
		query.Target = args[0]
		if runID != "" {
			return a.wholeChange(ctx, archive, report.AttestationQuery{Target: args[0], RunID: runID})
		}
		if runs {
			list, err := a.views(archive).Runs(ctx, query)
			if err != nil {
				return err
			}
			return a.printView(list, list.Subject, func(p *term.Printer) { p.Runs(list) })
		}
		view, err := a.views(archive).History(ctx, query)
		if err != nil {
			return err
		}
		return a.printView(view, view.Subject, func(p *term.Printer) { p.History(view) })
	})
}

func (a *app) wholeChange(ctx context.Context, archive *archive, query report.AttestationQuery) error {
	if a.json && !a.unabridged {
		return errors.New("a whole change has flagged text too, and can be large; add --unabridged")
	}
	found, err := a.views(archive).Attestation(ctx, query)
	if err != nil {
		return err
	}
	if found.RunID == "" {
		return errors.New(found.Message)
	}
	limitMemory()
	change, err := record.WholeChange(ctx, archive.ledger, found.Run)
	if err != nil {
		return err
	}
	comparison := term.Comparison{Changes: change.Changes, NotCompared: change.Gaps, InstructionsCompared: true}
	return a.print(comparison, func(w io.Writer) { term.New(w).Comparison(comparison) })
}
