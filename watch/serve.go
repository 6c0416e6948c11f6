package watch

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"
)

const (
	// shutdownGrace is how long runs under way may go on after a shutdown begins. Those that are
	// then cut off are not stored, and stay due.
	shutdownGrace = 2 * time.Second
	// serveHold is how long a finished run is kept for an archive that is away, before it is made again.
	serveHold = 5 * time.Minute
	// keepJobs is short: a finished job says nothing that the archive does not.
	keepJobs = 5 * time.Minute
	// otherProcessesPoll is how often a queue is searched for jobs that another process left.
	otherProcessesPoll = 10 * time.Second
)

// Serve works through the schedule, the log's queue, the alerts and the periodic jobs until the context
// ends. Any number of processes can serve one archive.
func Serve(ctx context.Context, options Options) error {
	r, stopRunner := startRunner(ctx, options, serveHold)
	defer stopRunner()
	if err := r.reschedule(ctx, r.Interval); err != nil {
		return err
	}

	jobs := []*job{r.logJob()}
	if r.Alerts != nil {
		jobs = append(jobs, alertJob(r.Alerts))
	}
	for _, periodic := range r.PeriodicJobs {
		jobs = append(jobs, r.periodicJob(ctx, periodic))
	}
	probes, worker := newProbeProducer(r), &jobWorker{Options: &r.Options, byName: map[string]*job{}}
	queues := map[string]river.QueueConfig{probeQueue: {MaxWorkers: maxBatches}}
	for _, j := range jobs {
		worker.byName[j.name], queues[j.queue()] = j, river.QueueConfig{MaxWorkers: 1}
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(probes.work))
	river.AddWorker(workers, worker)
	queue, err := r.Store.Jobs.NewQueue(&river.Config{
		Queues: queues, Workers: workers, Logger: slog.New(queueLog{zerolog.NewSlogHandler(r.Log.With().Str("from", "job queue").Logger())}),
		// The producers make a job again for whatever is still due, so none is retried.
		MaxAttempts: 1, JobTimeout: 10 * time.Minute, RescueStuckJobsAfter: 15 * time.Minute,
		FetchCooldown: river.FetchCooldownMin, FetchPollInterval: otherProcessesPoll, SoftStopTimeout: shutdownGrace,
		CompletedJobRetentionPeriod: keepJobs, DiscardedJobRetentionPeriod: keepJobs, CancelledJobRetentionPeriod: keepJobs,
	})
	if err == nil {
		err = queue.Start(ctx)
	}
	if err != nil {
		return fmt.Errorf("starting the job queue: %w", err)
	}

	var producers sync.WaitGroup
	producers.Go(func() { probes.feed(ctx, queue) })
	producers.Go(func() { r.repeat(ctx, "follow the clock", r.clockWatch(ctx)) })
	for _, j := range jobs {
		producers.Go(func() {
			r.repeat(ctx, "queue the job "+j.name, func(ctx context.Context) error { return j.feed(ctx, queue) })
		})
	}
	producers.Wait()
	<-queue.Stopped()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	r.advanceLog(last)
	return nil
}

// repeat takes a step every second until the context ends, and more slowly while it fails.
func (r *runner) repeat(ctx context.Context, what string, step func(context.Context) error) {
	for wait := time.Duration(0); pause(ctx, wait); {
		wait = time.Second
		if err := briefly(ctx, step); err != nil && ctx.Err() == nil {
			r.Log.Warn().Err(err).Msg("could not " + what)
			wait = 5 * time.Second
		}
	}
}
