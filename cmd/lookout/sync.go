package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/store"
)

func newSyncCommand(a *app) *cobra.Command {
	var (
		where archiveFlags
		from  sourceFlags
		logs  logFlags
		full  bool
	)
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Read the catalogues and other sources once",
		Long: `Reads each source that a flag switches on, and stores what it says. It probes nothing:
'lookout serve' and 'lookout run' do that.

A registry is read in full the first time and once a day, and otherwise only for what has changed.
A sync that was cut short goes on where it stopped.`,
		Example: "  lookout sync --registry official",
		Args:    takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		sources, err := from.sources()
		if err != nil {
			return err
		}
		if len(sources) == 0 {
			return errors.New("no source is switched on; try --registry official, or see 'lookout sync --help'")
		}
		log, err := logs.logger(a.stderr)
		if err != nil {
			return err
		}
		return where.create(cmd.Context(), func(archive *archive) error {
			return a.syncAll(cmd.Context(), append(sources, scoresPass()), syncing{archive: archive, log: log, full: full})
		})
	}
	from.register(cmd)
	cmd.Flags().BoolVar(&full, "full", false, "read everything, not only what has changed")
	where.register(cmd)
	logs.register(cmd, zerolog.WarnLevel)
	a.jsonFlag(cmd)
	return cmd
}

// syncAll goes on after a source that fails, and prints what the others did.
func (a *app) syncAll(ctx context.Context, sources []*source, with syncing) error {
	results := map[string]syncResult{}
	var failures error
	for _, s := range sources {
		result, err := a.syncOne(ctx, s, with)
		if err == nil && result != nil {
			results[s.name] = result
		}
		if failures = errors.Join(failures, err); err != nil && ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures, a.print(results, func(w io.Writer) {
		for _, s := range sources {
			if result, ok := results[s.name]; ok {
				result.writeText(w)
			}
		}
	}))
}

// syncOne waits while another process is reading the same source.
func (a *app) syncOne(ctx context.Context, s *source, with syncing) (result syncResult, err error) {
	for waited := false; ; waited = true {
		err = with.archive.Jobs.RunPeriodic(ctx, s.name, time.Now(), func(ctx context.Context) (err error) {
			advance, finish := a.counter(s.name)
			defer finish()
			with.progress = func(done, total int) {
				if total > 0 { // an estimate, which the bar must not reach before the end
					total = max(total, done+1)
				}
				advance(int64(done), int64(total))
			}
			result, err = s.sync(ctx, with)
			return err
		})
		if !errors.Is(err, store.ErrJobHeld) {
			return result, err
		}
		if !waited {
			fmt.Fprintf(a.stderr, "Another process is syncing %s; waiting for it.\n", s.name)
		}
		if !sleep(ctx, time.Second) {
			return nil, ctx.Err()
		}
	}
}
