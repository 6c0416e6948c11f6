package main

import (
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
)

func newHistoryCommand(a *app) *cobra.Command {
	var flags askFlags
	var query report.HistoryQuery
	var runs bool
	cmd := &cobra.Command{
		Use:   "history TARGET",
		Short: "Show what has changed at a server",
		Long: `Lists a server's changes, newest first: its tools, protocol revision and auth, whether it answers,
and its listing. Each change is dated as the window between two runs.`,
		Example: "  lookout history acme/tides --limit 50",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Target = args[0]
			return flags.ask(a, cmd, func(_ *archive, views *report.Views) error {
				if runs {
					list, err := views.Runs(cmd.Context(), query)
					if err != nil {
						return err
					}
					return a.printView(list, list.Subject, func(p *term.Printer) { p.Runs(list) })
				}
				view, err := views.History(cmd.Context(), query)
				if err != nil {
					return err
				}
				return a.printView(view, view.Subject, func(p *term.Printer) { p.History(view) })
			})
		},
	}
	cmd.Flags().IntVar(&query.Limit, "limit", report.DefaultEvents, "show `N` events, at most 50, or runs, at most 90")
	cmd.Flags().BoolVar(&runs, "runs", false, "list every run with its id, in place of the changes")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "continue from this `CURSOR`, which the page before gave")
	flags.register(a, cmd)
	flags.registerUnabridged(cmd)
	return cmd
}
