package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

type pruned struct {
	Before time.Time `json:"before"`
	store.PrunePreview
	removalResult
}

func newPruneCommand(a *app) *cobra.Command {
	var flags removalFlags
	var date string
	cmd := &cobra.Command{
		Use:   "prune --before DATE",
		Short: "Drop old runs' observations and bodies, and give the space back",
		Long: `A pruned run keeps its signed envelope and its place in the log, but has no bundle any more.
Events, baselines, the runs that events cite and each endpoint's latest run stay whole, and no
score moves. It shows what it would drop, and asks first. 'lookout serve --keep' does it unasked.

It can run beside 'lookout serve', which waits while the database is rewritten. That takes room
for a copy of it.`,
		Example: "  lookout prune --before 2026-01-01",
		Args:    takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		before, err := parseCutoff(date, time.Now())
		if err != nil {
			return err
		}
		return flags.with(cmd.Context(), func(archive *archive) error { return prune(cmd.Context(), a, &flags, archive, before) })
	}
	cmd.Flags().StringVar(&date, "before", "", "prune the runs from before this `DATE` in UTC, such as 2026-01-01, or time, such as 2026-01-01T12:00:00Z")
	flags.register(a, cmd)
	return cmd
}

func parseCutoff(date string, now time.Time) (time.Time, error) {
	if date == "" {
		return time.Time{}, errors.New("say which runs to prune with --before DATE, such as --before " + now.UTC().AddDate(-1, 0, 0).Format(time.DateOnly))
	}
	before, err := time.Parse(time.DateOnly, date)
	if err != nil {
		before, err = time.Parse(time.RFC3339, date)
	}
	switch {
	case err != nil:
		return before, fmt.Errorf("--before %+.40q is neither a date such as 2026-01-31 nor a time such as 2026-01-31T12:00:00Z", date)
	case before.After(now):
		return before, fmt.Errorf("--before %s has not come yet; it is %s", date, now.UTC().Format(time.RFC3339))
	}
	return before.UTC(), nil
}

func prune(ctx context.Context, a *app, flags *removalFlags, archive *archive, before time.Time) (err error) {
	result := pruned{Before: before}
	if result.BytesBefore, err = archive.Retention.Size(ctx); err != nil {
		return err
	}
	if result.PrunePreview, err = archive.Retention.PreviewPrune(ctx, before); err != nil {
		return err
	}
	if result.BytesAfter = result.BytesBefore; result.Runs+result.Bodies > 0 {
		if err := flags.confirm(ctx, a, result, result.preview, "Prune them?"); err != nil {
			return err
		}
		if result.Amount, result.Record, err = archive.ledger.Prune(ctx, before); err != nil {
			return fmt.Errorf("%w; the archive is sound, and the same command goes on from there", err)
		}
		result.Removed = result.Record != nil
	}
	// Also with nothing to drop, since an earlier prune may have been cut short here.
	if err := result.compact(ctx, archive); err != nil {
		return fmt.Errorf("the runs are pruned and new ones will use their space, but it was not given back: %w; the same command tries again", err)
	}
	return a.print(result, func(w io.Writer) {
		p := term.New(w)
		if result.Removed {
			p.Line(0, term.Good.Of("Pruned "+text.Count(result.Runs, "run")+", and dropped "+bodiesOf(result.Amount)+"."))
		} else {
			p.Line(0, term.Plain.Of("There is nothing to prune from before "+text.Moment(before)+"."))
			result.printKept(p)
		}
		if result.Removed || result.BytesAfter < result.BytesBefore {
			result.print(p)
		}
	})
}

func (r pruned) preview(p *term.Printer) {
	p.Heading("From before " + text.Moment(r.Before))
	p.Line(2, term.Strong.Of(text.Count(r.Runs, "run")), term.Plain.Of(" would lose their observations, and "), term.Strong.Of(bodiesOf(r.Amount)), term.Plain.Of(" would go."))
	r.printKept(p)
	p.Line(2, term.Plain.Of("Every run keeps its envelope. The log, events, baselines and scores do not change."))
	p.Gap()
}

func (r pruned) printKept(p *term.Printer) {
	if r.Cited > 0 {
		p.Line(2, term.Plain.Of("Kept whole, as an event or a correction cites it: "+text.Count(r.Cited, "run")+"."))
	}
	if r.Needed > 0 {
		p.Line(2, term.Plain.Of("Kept whole, as a report still rests on it: "+text.Count(r.Needed, "run")+"."))
	}
}
