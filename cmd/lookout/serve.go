package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/tools"
	"github.com/mcplookout/lookout/watch"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/source/catalogue"
)

// The roles that a process can have.
const (
	roleAll    = "all"
	roleAPI    = "api"
	roleWorker = "worker"
)

type serveCommand struct {
	*app
	where    archiveFlags
	probing  probingFlags
	logging  logFlags
	from     sourceFlags
	web      webFlags
	alerts   alertFlags
	role     string
	interval time.Duration
	keep     keepFlag
	stdio    bool
	// configured is nil without --config.
	configured *configured
}

// observatory is what a serving process runs on.
type observatory struct {
	*archive
	log     zerolog.Logger
	metrics *server.Metrics
	demand  *watch.Demand
}

func (o *observatory) noteRequest(route string, status int, took time.Duration) {
	o.metrics.Request(route, status, took)
	o.demand.Answered(status)
}

func newServeCommand(a *app) *cobra.Command {
	_, cmd := newServe(a)
	return cmd
}

func newServe(a *app) (*serveCommand, *cobra.Command) {
	c := &serveCommand{app: a}
	var config string
	var printSchema bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Probe on a schedule, sign each run, and answer over MCP",
		Long: `Runs the observatory: it probes what is tracked or listed, signs and stores each run, and
answers at /mcp. It needs no set-up, tracks itself as lookout/self, and contacts no other host
until you track one or switch a source on.`,
		Example: `  lookout serve
  lookout serve --registry official --listen :8377 --public-url https://lookout.example.com
  lookout serve --db postgres://lookout@db.internal/lookout --role worker`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case printSchema:
				_, err := a.stdout.Write(configSchema(cmd.Flags()))
				return err
			case config != "":
				return serveConfigured(a, cmd, config)
			}
			return c.run(cmd)
		},
	}
	cmd.Flags().StringVar(&c.role, "role", roleAll, "what this process does: `all|api|worker`; api only answers, and worker only probes")
	cmd.Flags().DurationVar(&c.interval, "interval", 0, "the `DURATION` between two runs of an endpoint, such as 30m; the archive keeps it (default: as last given, at first 12h)")
	cmd.Flags().Var(&c.keep, "keep", "prune runs once they are older than this `DURATION`, such as 90d (default: keep everything)")
	cmd.Flags().BoolVar(&c.stdio, "stdio", false, "serve the tools to the client that launched this process, and listen nowhere")
	cmd.Flags().StringVar(&config, "config", "", "track the servers, and take the flags, that this YAML `FILE` declares, and follow its changes")
	cmd.Flags().BoolVar(&printSchema, "config-schema", false, "print that file's JSON Schema, and do not serve")
	c.web.register(cmd)
	c.alerts.register(cmd)
	c.probing.register(cmd)
	c.from.register(cmd)
	c.logging.register(cmd, zerolog.InfoLevel)
	c.where.register(cmd)
	return c, cmd
}

func (c *serveCommand) validate(cmd *cobra.Command) error {
	switch {
	case c.role != roleAll && c.role != roleAPI && c.role != roleWorker:
		return fmt.Errorf("there is no role %q; use all, api or worker", c.role)
	case cmd.Flags().Changed("interval") && c.interval < time.Second:
		return errors.New("--interval must be at least 1s")
	case c.stdio && c.role == roleWorker:
		return errors.New("a worker serves no tools, so --stdio cannot go with --role worker")
	}
	return nil
}

// parse checks the flags, before anything is opened.
func (c *serveCommand) parse(cmd *cobra.Command) (record.Options, []*source, zerolog.Logger, error) {
	recording, recordingErr := c.probing.recorderOptions()
	sources, sourcesErr := c.from.sources()
	log, logErr := c.logging.logger(c.stderr)
	return recording, sources, log, errors.Join(c.validate(cmd), recordingErr, sourcesErr, logErr, c.web.parse(cmd), c.alerts.parse())
}

func (c *serveCommand) run(cmd *cobra.Command) error {
	recording, sources, log, err := c.parse(cmd)
	if err != nil {
		return err
	}
	// Several workers can share a machine, so one listens only where it is told to.
	var listener *net.TCPListener
	if !c.stdio && (c.role != roleWorker || cmd.Flags().Changed("listen")) {
		bound, err := c.web.listen()
		if err != nil {
			return err
		}
		defer bound.Close()
		listener = bound.(*net.TCPListener)
	}
	dir, err := c.where.dataDir()
	if err != nil {
		return err
	}
	tradeMemoryForSpeed()

	ctx := cmd.Context()
	openAndServe := func() error {
		return c.where.create(ctx, func(archive *archive) error {
			o := &observatory{archive: archive, log: log, metrics: server.NewMetrics(archive.Store), demand: watch.NewDemand()}
			log.Info().Str("version", suite.BuildVersion()).Str("role", c.role).Str("data", dir).Msg("starting")
			return c.serve(ctx, o, listener, func(ctx context.Context) error { return c.work(ctx, o, recording, sources) })
		})
	}
	err = promptly(ctx, func() error {
		if c.stdio {
			return openAndServe() // a client's session cannot be taken up again
		}
		return throughOutages(ctx, log, dir, listener, openAndServe)
	})
	if ctx.Err() != nil && (err == nil || errors.Is(err, context.Canceled)) {
		log.Info().Msg("stopped")
		return nil
	}
	return err
}

// serve runs this process's parts until the context or one of them ends.
func (c *serveCommand) serve(ctx context.Context, o *observatory, listener *net.TCPListener, work func(context.Context) error) error {
	if c.configured != nil {
		if err := c.configured.apply(ctx, o); err != nil {
			return err
		}
	}
	var answers *tools.Server
	if cache := c.probing.packages.open(o.archive); c.role != roleWorker {
		options := c.web.toolOptions(o, c.probing.publicURL)
		if c.stdio || c.private(listener.Addr()) {
			options.Packages = cache
		}
		answers = tools.New(options)
	}
	if listener != nil && answers != nil {
		if err := c.announce(ctx, o, listener.Addr()); err != nil {
			return err
		}
	}

	// The listener outlasts the work, so that a last run of lookout/self does not find it gone.
	listening, stopListening := context.WithCancel(context.WithoutCancel(ctx))
	defer stopListening()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var parts errgroup.Group
	if c.configured != nil {
		parts.Go(func() error {
			defer stop()
			return c.configured.follow(ctx, c.app, o, c.stdio)
		})
	}
	if c.role != roleAPI {
		parts.Go(func() error { locateTracked(ctx, o); return nil })
		parts.Go(func() error { watchLogins(ctx, o); return nil })
		parts.Go(func() error { finishErasure(ctx, o); return nil })
	}
	parts.Go(func() error {
		defer stop()
		return untilGone(ctx, o.Store)
	})
	parts.Go(func() error {
		defer stopListening()
		if c.role == roleAPI {
			<-ctx.Done()
			return nil
		}
		return work(ctx)
	})
	parts.Go(func() error {
		defer stop()
		switch {
		case c.stdio:
			answers.Views.Project = projectServers
			return answers.ServeStdio(listening, c.stdin, c.stdout)
		case listener != nil:
			return c.web.serve(listening, o, lend(listener), answers, c.probing.publicURL)
		}
		<-listening.Done()
		return nil
	})
	return parts.Wait()
}

func (c *serveCommand) work(ctx context.Context, o *observatory, recording record.Options, sources []*source) (err error) {
	if c.from.registry != "" {
		if err := catalogue.WatchPackages(ctx, o.Store, c.from.packages, time.Now()); err != nil {
			return err
		}
	}
	if c.from.packages {
		if err := sandbox.Check(); err != nil {
			o.log.Warn().Err(err).Msg("no package can be listed")
		}
	}
	options := c.probing.scheduleOptions(recording, o.archive, o.log)
	options.Interval, options.Busy, options.Paused = c.interval, o.demand.Busy, o.metrics.Paused
	options.PeriodicJobs = append(sourceJobs(sources, o.archive, o.log), c.web.claimService(o, c.probing.publicURL).PeriodicJob())
	options.PeriodicJobs = append(options.PeriodicJobs, c.keep.pruneJobs(o)...)
	if options.Alerts, err = c.alerts.sender(ctx, o, c.probing.publicURL); err != nil {
		return err
	}
	options.Report = func(result watch.Result) {
		o.metrics.Run(result)
		logRun(o.log, result)
	}
	if err := watch.Serve(ctx, options); ctx.Err() == nil {
		return err
	}
	return nil
}

// logRun logs at info what the operator tracks and whatever changed. The rest of a sweep is for debug.
func logRun(log zerolog.Logger, result watch.Result) {
	level := zerolog.DebugLevel
	switch {
	case errors.Is(result.Err, context.Canceled):
	case result.Err != nil, result.Run.Unread != nil && result.Endpoint.Package.Problem != result.Run.Package.Problem:
		level = zerolog.WarnLevel
	case result.Endpoint.Trusted || len(result.Run.Events) > 0:
		level = zerolog.InfoLevel
	}
	event := log.WithLevel(level).Str("endpoint", result.Endpoint.URL).Str("outcome", result.Outcome()).Err(result.Err)
	if result.Run != nil {
		event.Str("run_id", result.Run.Run.ID).Int("events", len(result.Run.Events)).AnErr("cause", result.Run.Unread)
	}
	event.Msg("run")
}
