package main

import (
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
)

func newReportCommand(a *app) *cobra.Command {
	var flags askFlags
	var query report.ReportQuery
	cmd := &cobra.Command{
		Use:   "report TARGET",
		Short: "Show what was last seen of a server",
		Long: `Shows the latest run of a tracked server: every check, its fingerprints, its tools, its listing
and its baseline. It reads the archive and contacts nobody.
A target is a ref, an endpoint URL, a domain or a bare name.`,
		Example: `  lookout report acme/tides
  lookout report tides.example.com --tool get_tide`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Target = args[0]
			return flags.ask(a, cmd, func(_ *archive, views *report.Views) error {
				view, err := views.Report(cmd.Context(), query)
				if err != nil {
					return err
				}
				return a.printView(view, view.Subject, func(p *term.Printer) {
					if query.Tool != "" {
						p.OneTool(view)
					} else {
						p.Report(view, views.Now())
					}
				})
			})
		},
	}
	cmd.Flags().StringVar(&query.Tool, "tool", "", "show one tool in full, by its `NAME` or by its position as in '#3'")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "continue from this `CURSOR`, the next_cursor of the JSON page before")
	flags.register(a, cmd)
	flags.registerUnabridged(cmd)
	return cmd
}
