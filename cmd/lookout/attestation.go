package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

func newAttestationCommand(a *app) *cobra.Command {
	var query report.AttestationQuery
	var bundleFile string
	cmd := &cobra.Command{
		Use:   "attestation TARGET",
		Short: "Get a signed run with its log proof",
		Long: `Gives one run's DSSE envelope and its proof of inclusion in the log; --json prints both.
With --bundle it adds all that the run saw, so that anyone can judge the run again offline.
Exit status: 2 if there is no envelope, with the reason.`,
		Example: `  lookout attestation acme/tides --bundle run.json
  lookout keys > keys.json
  lookout verify --keys keys.json --bundle run.json`,
		Args: takes(1, 1),
	}
	cmd.Flags().StringVar(&query.RunID, "run-id", "", "the run's `ID`, from a report or a history (default: the latest)")
	cmd.Flags().StringVar(&bundleFile, "bundle", "", "write the run's bundle to this `FILE`, or with - to standard output")
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, args []string) error {
		query.Target = args[0]
		view, err := a.views(archive).Attestation(ctx, query)
		if err != nil {
			return err
		}
		if bundleFile != "" && view.Envelope != nil {
			if err := a.writeBundle(ctx, archive, view, bundleFile); err != nil || bundleFile == "-" || !a.json {
				return err
			}
		}
		err = a.printView(view, view.Subject, func(p *term.Printer) { p.Attestation(view, time.Now()) })
		if err == nil && view.Envelope == nil {
			return exitStatus(exitTrouble)
		}
		return err
	})
}

func (a *app) writeBundle(ctx context.Context, opened *archive, view *report.Attestation, path string) error {
	if view.Dropped != "" {
		return fmt.Errorf("there is no bundle. %s Without --bundle you get its envelope and log proof", view.Message)
	}
	limitMemory()
	bundle, err := opened.ledger.Bundle(ctx, view.Endpoint.Kind, view.Run)
	if err != nil {
		return err
	}
	if path == "-" {
		return a.printJSON(bundle)
	}
	if err := file.WriteJSON(path, bundle, 0o644); err != nil || a.json {
		return err
	}
	fmt.Fprintf(a.stdout, "Wrote the bundle of run %s to %s. To verify it:\n", view.RunID, path)
	fmt.Fprintf(a.stdout, "  lookout keys > keys.json\n  lookout verify --keys keys.json --bundle %s\n", path)
	return nil
}
