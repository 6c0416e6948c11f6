package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

func newHistoryCommand(a *app) *cobra.Command {
	var query report.HistoryQuery
	var runs bool
	cmd := &cobra.Command{
		Use:   "history TARGET",
		Short: "Show what has changed at a server",
		Long: `Lists a server's changes, newest first: its tools, protocol revision and auth, whether it answers,
and its listing. Each change is dated as the window between two runs.`,
		Example: "  lookout history acme/tides --limit 50",
		Args:    takes(1, 1),
	}
	cmd.Flags().IntVar(&query.Limit, "limit", report.DefaultEvents, "show `N` events, at most 50, or runs, at most 90")
	cmd.Flags().BoolVar(&runs, "runs", false, "list every run with its id, in place of the changes")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "continue from this `CURSOR`, which the page before gave")
	a.unabridgedFlag(cmd)
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, args []string) error {
		query.Target = args[0]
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
