package main

import (
	"context"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/fetch"
	outside "github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
)

// sourceFlags switch on the outside sources, for sync and serve alike.
type sourceFlags struct {
	registry registryFlags
	bazaar   bazaarFlags
	base     baseFlags
	enrich   enrichFlags
}

// kinds lists the sources in the order in which sync reads them: catalogues first.
func (f *sourceFlags) kinds() []sourceKind {
	return []sourceKind{
		&f.registry,
		&f.bazaar,
		&f.base,
		&f.enrich,
	}
}

// sourceKind is the flags of one source.
type sourceKind interface {
	register(cmd *cobra.Command)
	// source checks the flags, and returns nil if they leave the source off.
	source() (*source, error)
}

// source is a source that is switched on.
type source struct {
	// name is its key in sync's JSON, and the name of its duty.
	name  string
	every time.Duration
	// follows names the sources that serve reads once before it first reads this one.
	follows []string
	sync    func(ctx context.Context, with syncing) (syncResult, error)
}

// syncing is what a source works with.
type syncing struct {
	archive *archive
	log     zerolog.Logger
	// full asks for all that the source has, even what was read lately.
	full bool
	// progress takes a total of 0 for an unknown one. It is never nil.
	progress func(done, total int)
}

// syncResult is what one reading did. It is also printed and logged as JSON.
type syncResult interface{ writeText(w io.Writer) }

func (f *sourceFlags) register(cmd *cobra.Command) {
	for _, kind := range f.kinds() {
		kind.register(cmd)
	}
}

// sources returns those that are switched on.
func (f *sourceFlags) sources() ([]*source, error) {
	var on []*source
	for _, kind := range f.kinds() {
		s, err := kind.source()
		if err != nil {
			return nil, err
		}
		if s != nil {
			on = append(on, s)
		}
	}
	return on, nil
}

// sourceJobs makes the sources, and the scoring that they feed, periodic work for serve.
func sourceJobs(sources []*source, archive *archive, log zerolog.Logger) []watch.PeriodicJob {
	var duties []watch.PeriodicJob
	for _, s := range append(slices.Clip(sources), scoresPass()) {
		with := syncing{archive: archive, log: log.With().Str("source", s.name).Logger(), progress: func(int, int) {}}
		duties = append(duties, watch.PeriodicJob{Name: s.name, Every: s.every, Work: func(ctx context.Context) error {
			for _, earlier := range sources {
				if slices.Contains(s.follows, earlier.name) {
					awaitFirstReading(ctx, archive, earlier.name)
				}
			}
			result, err := s.sync(ctx, with)
			if err == nil && result != nil {
				with.log.Info().Interface("result", result).Msg("synced")
			}
			return err
		}})
	}
	return duties
}

// awaitFirstReading keeps a new observatory from finding nothing to do, and then resting for hours.
func awaitFirstReading(ctx context.Context, archive *archive, name string) {
	for tick := time.Tick(time.Second); ; {
		duties, err := archive.Jobs.Periodic(ctx)
		if err != nil || slices.ContainsFunc(duties, func(d store.PeriodicJob) bool { return d.Name == name && !d.TriedAt.IsZero() }) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// sourceClient is for a source whose address the operator typed, and which may therefore be private.
func sourceClient(address *url.URL) fetch.Client {
	return outside.ServiceClient(netguard.Policy{}.Trusting(address))
}
