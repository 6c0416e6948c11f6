package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

func newReportCommand(a *app) *cobra.Command {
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
	}
	cmd.Flags().StringVar(&query.Tool, "tool", "", "show one tool in full, by its `NAME` or by its position as in '#3'")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "continue from this `CURSOR`, the next_cursor of the JSON page before")
	a.unabridgedFlag(cmd)
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, args []string) error {
		query.Target = args[0]
		view, err := a.views(archive).Report(ctx, query)
		if err != nil {
			return err
		}
		return a.printView(view, view.Subject, func(p *term.Printer) {
			if query.Tool != "" {
				p.OneTool(view)
			} else {
				p.Report(view, time.Now())
			}
		})
	})
}
