package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/backtest"
)

func newBacktestCommand(a *app) *cobra.Command {
	var (
		where                 archiveFlags
		horizon, from, export string
	)
	cmd := &cobra.Command{
		Use:   "backtest",
		Short: "Hold past grades to what happened next",
		Long: `Takes the grades of past days, and says how many listings of each grade had failed by the horizon:
gone from their catalogue, or with no working answer in its last seven days.

The AUC is the chance that a survivor outscored a failure: 0.5 is chance, and 1 is perfect.
With too little history there is no figure, and the answer says when there can be one.`,
		Example: `  lookout backtest --horizon 30d
  lookout backtest --export rows.csv
  lookout backtest --from rows.csv --json`,
		Args: takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		days := 0
		if cmd.Flags().Changed("horizon") {
			if days, err = backtest.ParseHorizon(horizon); err != nil {
				return fmt.Errorf("--horizon: %w", err)
			}
		}
		var sample backtest.Sample
		if cmd.Flags().Changed("from") {
			sample, err = file.Parse(from, backtest.MaxFile, func(text []byte) (backtest.Sample, error) { return backtest.ParseCSV(text, days) })
		} else {
			err = where.with(cmd.Context(), func(archive *archive) (err error) {
				sample, err = score.New(archive.Store, time.Now).Follow(cmd.Context(), cmp.Or(days, backtest.DefaultHorizon))
				return err
			})
		}
		switch {
		case err != nil:
			return err
		case export == "-":
			return sample.WriteCSV(a.stdout)
		case export != "":
			if err := file.Stream(export, 0o644, sample.WriteCSV); err != nil {
				return err
			}
		}
		result := sample.Result()
		return a.print(result, func(w io.Writer) { term.New(w).Backtest(result) })
	}
	cmd.Flags().StringVar(&horizon, "horizon", fmt.Sprint(backtest.DefaultHorizon, "d"), "how many `DAYS` to follow a listing after its grade")
	cmd.Flags().StringVar(&export, "export", "", "write the rows as CSV to this `FILE`, or with - print only them")
	cmd.Flags().StringVar(&from, "from", "", "compute from the rows in this CSV `FILE`, or - for standard input, with no archive")
	where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}

// backtestPublisher signs each quarter's backtest, for serve. It contacts nobody, so it is always on.
func backtestPublisher() *source {
	return &source{name: "backtest", every: score.PublishEvery, sync: func(ctx context.Context, with syncing) (syncResult, error) {
		return nil, score.New(with.archive.Store, time.Now).PublishBacktest(ctx, with.archive.ledger)
	}}
}
