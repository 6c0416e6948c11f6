package main

import (
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/report"
	"github.com/mcplookout/lookout/internal/terminal"
)

func newAttestationCommand(a *app) *cobra.Command {
	var flags askFlags
	var query report.AttestationQuery
	cmd := &cobra.Command{
		Use:   "attestation TARGET",
		Short: "Get a signed run with its log proof",
		Long: `Gives one run's DSSE envelope and its proof of inclusion in the log; --json prints both.
Exit status: 2 if there is no envelope, with the reason.`,
		Example: `  lookout attestation acme/tides --json > run.json
  lookout keys > keys.json
  lookout verify --keys keys.json --envelope run.json`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Target = args[0]
			return flags.ask(a, cmd, func(_ *archive, views *report.Views) error {
				view, err := views.Attestation(cmd.Context(), query)
				if err != nil {
					return err
				}
				err = a.printView(view, view.Subject, func(p *terminal.Printer) { p.Attestation(view, views.Now()) })
				if err == nil && view.Envelope == nil {
					return exitStatus(exitTrouble)
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&query.RunID, "run-id", "", "the run's `id`, from a report or a history (default: the latest)")
	flags.register(a, cmd)
	return cmd
}
