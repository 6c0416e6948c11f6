package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/store"
)

func newCorrectCommand(a *app) *cobra.Command {
	var appeal score.Appeal
	cmd := &cobra.Command{
		Use:   "correct TARGET --statement TEXT --evidence TEXT",
		Short: "Record an accepted correction, for good",
		Long: `Signs a dated correction and appends it to the log. It shows beside the listing's scores from
then on, and can never be edited or removed.

A run named by --exclude-run stays in the archive and counts in no score. It still counts toward
the runs that a listing needs for a grade.`,
		Example: `  lookout correct io.github.acme/tides --exclude-run RUN_ID \
    --statement "This run hit our own proxy's block page." --evidence https://status.example.org/41`,
		Args: takes(1, 1),
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if appeal.Statement == "" || appeal.Evidence == "" {
			return fmt.Errorf("a correction needs both --statement and --evidence; usage: %s", cmd.UseLine())
		}
		if cmd.Flags().Changed("exclude-run") && strings.TrimSpace(appeal.ExcludeRun) == "" {
			return errors.New("--exclude-run is empty, and a correction cannot be taken back; give a run's id, or leave the flag out")
		}
		return nil
	}
	cmd.Flags().StringVar(&appeal.Statement, "statement", "", "what was wrong, as `TEXT` of up to 1,000 characters")
	cmd.Flags().StringVar(&appeal.Evidence, "evidence", "", "what shows it, as `TEXT` or a link")
	cmd.Flags().StringVar(&appeal.ExcludeRun, "exclude-run", "", "leave the run with this `ID` out of scores")
	cmd.Flags().StringVar(&appeal.By, "by", "operator", "the `NAME` of who accepted it")
	return a.onArchive(cmd, store.Write, func(ctx context.Context, archive *archive, args []string) error {
		target, err := archive.resolve(ctx, args[0])
		if err != nil {
			return err
		}
		correction, err := score.New(archive.Store, time.Now).Correct(ctx, archive.ledger, target.Listing, appeal)
		if err != nil {
			return err
		}
		return a.print(correction, func(w io.Writer) { term.New(w).Correction(correction.Correction) })
	})
}
