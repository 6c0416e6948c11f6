package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
)

type runCommand struct {
	*app
	where   archiveFlags
	probing probingFlags
	logging logFlags
	all     bool
}

func newRunCommand(a *app) *cobra.Command {
	c := &runCommand{app: a}
	cmd := &cobra.Command{
		Use:   "run TARGET... | --all",
		Short: "Probe now, sign and store the run, and wait for it",
		Long: `Probes watched endpoints now, as the schedule would, with or without a server running.

Exit status: 1 if a check FAILED; else 0 if every server showed its list or an auth challenge
(serving, needs_login); else 2, as when a run could not be made or stored.`,
		Example: "  lookout run acme/tides\n  lookout run --all",
		RunE: func(cmd *cobra.Command, targets []string) error {
			if c.all == (len(targets) > 0) {
				return errors.New("give either targets or --all")
			}
			return promptly(cmd.Context(), func() error { return c.run(cmd.Context(), targets) })
		},
	}
	cmd.Flags().BoolVar(&c.all, "all", false, "probe every watched endpoint, and print one line for each")
	c.probing.register(cmd)
	c.logging.register(cmd, zerolog.WarnLevel)
	c.where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (c *runCommand) run(ctx context.Context, targets []string) error {
	recording, err := c.probing.recorderOptions()
	if err != nil {
		return err
	}
	log, err := c.logging.logger(c.stderr)
	if err != nil {
		return err
	}
	tradeMemoryForSpeed()
	return c.where.with(ctx, func(archive *archive) error {
		if err := followLogins(ctx, archive, log); err != nil {
			return err
		}
		slots, refs, err := c.choose(ctx, archive, targets)
		if err != nil {
			return err
		}
		var mu sync.Mutex
		rows := []runRow{}
		bar := c.progress("probing", int64(max(1, len(slots))))
		recording.Unscheduled = true
		options := c.probing.scheduleOptions(recording, archive, log)
		options.Report = func(result watch.Result) {
			mu.Lock()
			defer mu.Unlock()
			rows = append(rows, newRunRow(result, !c.all))
			_ = bar.Add(1)
		}
		err = watch.RunNow(ctx, options, slots)
		if _ = bar.Finish(); err != nil {
			return err
		}
		if err := nameRows(ctx, archive, rows, refs); err != nil {
			return err
		}
		return c.report(rows, report.New(archive.ledger, report.People))
	})
}

// choose returns the endpoints to probe, and the ref by which each was asked for.
func (c *runCommand) choose(ctx context.Context, archive *archive, targets []string) ([]store.Slot, map[int64]string, error) {
	refs := map[int64]string{}
	if c.all {
		slots, err := archive.Schedule.Watched(ctx)
		return slots, refs, err
	}
	var slots []store.Slot
	for _, target := range targets {
		resolution, err := archive.resolve(ctx, target)
		if err != nil {
			return nil, nil, err
		}
		ref := text.Line(resolution.Listing.Ref, 200)
		if len(resolution.Endpoints) == 0 {
			return nil, nil, fmt.Errorf("%s has no endpoint that can be probed", ref)
		}
		for _, e := range resolution.Endpoints {
			if refs[e.ID] == "" {
				refs[e.ID] = ref
				slots = append(slots, store.Slot{EndpointID: e.ID, HostID: e.HostID})
			}
		}
	}
	return slots, refs, nil
}

func nameRows(ctx context.Context, archive *archive, rows []runRow, refs map[int64]string) error {
	for i := range rows {
		if rows[i].Ref = refs[rows[i].endpointID]; rows[i].Ref != "" {
			continue
		}
		listings, err := archive.Listings.OfEndpoint(ctx, rows[i].endpointID, 1)
		if err != nil {
			return err
		}
		if len(listings) > 0 {
			rows[i].Ref = listings[0].Ref
		}
	}
	slices.SortStableFunc(rows, func(a, b runRow) int {
		return cmp.Or(cmp.Compare(a.Ref, b.Ref), cmp.Compare(a.EndpointURL, b.EndpointURL))
	})
	return nil
}

func (c *runCommand) report(rows []runRow, views *report.Views) error {
	err := c.print(ran{rows}, func(w io.Writer) {
		p := term.New(w)
		if c.all {
			printRunTable(p, rows)
			return
		}
		for _, row := range rows {
			row.printInFull(p, views)
		}
	})
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(rows, func(row runRow) bool { return len(row.FailedChecks) > 0 }):
		return exitStatus(exitFinding)
	case slices.ContainsFunc(rows, func(row runRow) bool { return !row.complete }):
		return exitStatus(exitTrouble)
	}
	return nil
}
