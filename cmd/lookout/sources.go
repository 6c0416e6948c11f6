package main

import (
	"context"
	"errors"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
)

// sourceFlags switch on the outside sources, for sync and serve alike.
type sourceFlags struct {
	registry, bazaar, baseRPC string
	enrich                    enrichFlags
	packages                  bool
}

// source is a source that is switched on.
type source struct {
	// name is its key in sync's JSON, and the name of its periodic job.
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
	flags := cmd.Flags()
	flags.StringVar(&f.registry, "registry", "", "list the servers of an MCP registry: official, or its `URL`")
	flags.BoolVar(&f.packages, "packages", false, "watch the registry's package-only listings too: each release is started in a sandbox")
	flags.StringVar(&f.bazaar, "bazaar", "", "list the hosts of an x402 catalogue: coinbase, or its `URL`")
	flags.StringVar(&f.baseRPC, "base-rpc", "", "count the USDC that reaches x402 payees, through the Base JSON-RPC provider at this `URL`; never logged or stored")
	f.enrich.register(cmd)
}

// sources returns those that are switched on, in the order in which sync reads them: catalogues first.
func (f *sourceFlags) sources() (on []*source, err error) {
	add := func(s *source, unusable error) { on, err = append(on, s), errors.Join(err, unusable) }
	if f.registry != "" {
		add(registrySource(f.registry, f.packages))
	} else if f.packages {
		err = errors.New("--packages needs --registry; to watch one package, use 'lookout track npm:NAME'")
	}
	if f.bazaar != "" {
		add(bazaarSource(f.bazaar))
	}
	if f.baseRPC != "" {
		add(baseSource(f.baseRPC))
	}
	if f.enrich.on {
		add(f.enrich.source())
	}
	return on, err
}

// sourceJobs makes the sources, and the scoring that they feed, periodic work for serve.
func sourceJobs(sources []*source, archive *archive, log zerolog.Logger) []watch.PeriodicJob {
	var jobs []watch.PeriodicJob
	for _, s := range append(slices.Clip(sources), scoresPass(), backtestPublisher()) {
		with := syncing{archive: archive, log: log.With().Str("source", s.name).Logger(), progress: func(int, int) {}}
		jobs = append(jobs, watch.PeriodicJob{Name: s.name, Every: s.every, Work: func(ctx context.Context) error {
			for _, earlier := range sources {
				if slices.Contains(s.follows, earlier.name) {
					awaitFirstReading(ctx, archive.Jobs, earlier.name)
				}
			}
			result, err := s.sync(ctx, with)
			if err == nil && result != nil {
				with.log.Info().Interface("result", result).Msg("synced")
			}
			return err
		}})
	}
	return jobs
}

// awaitFirstReading keeps a new observatory from finding nothing to do, and then waiting for hours.
func awaitFirstReading(ctx context.Context, archive store.Jobs, name string) {
	for {
		jobs, err := archive.Periodic(ctx)
		tried := slices.ContainsFunc(jobs, func(job store.PeriodicJob) bool { return job.Name == name && !job.TriedAt.IsZero() })
		if err != nil || tried || !sleep(ctx, time.Second) {
			return
		}
	}
}

// sourceClient is for a source whose address the operator typed, and which may therefore be private.
func sourceClient(address *url.URL) fetch.Client {
	return fetch.ServiceClient(netguard.Policy{}.Trusting(address))
}
