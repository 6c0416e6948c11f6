package schedule

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcplookout/lookout/internal/store"
)

const (
	// shutdownGrace is how long runs under way may go on after a shutdown begins. Those that are
	// then cut off are not stored, and stay due.
	shutdownGrace = 2 * time.Second
	// keepJobs is short: a finished job says nothing that the archive does not.
	keepJobs = 5 * time.Minute
	// otherProcessesPoll is how often a queue is searched for jobs that another process left.
	otherProcessesPoll = 10 * time.Second
)

// Serve works through the schedule, the log's queue, the alerts and the duties until the context
// ends. Any number of processes can serve one archive.
func Serve(ctx context.Context, options Options) error {
	r, stopRunner, err := startRunner(ctx, options)
	if err != nil {
		return err
	}
	defer stopRunner()
	if err := r.reschedule(ctx); err != nil {
		return err
	}

	probes, log, duties := newProbeFeeder(r), &logFeeder{Options: &r.Options}, newDutyFeeder(ctx, &r.Options)
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(probes.work))
	river.AddWorker(workers, river.WorkFunc(log.work))
	river.AddWorker(workers, duties)
	queues := map[string]river.QueueConfig{probeQueue: {MaxWorkers: maxBatches}, logQueue: {MaxWorkers: 1}}
	for _, duty := range r.Duties {
		queues[duty.queue()] = river.QueueConfig{MaxWorkers: 1}
	}
	alerts := &alertFeeder{Options: &r.Options}
	river.AddWorker(workers, river.WorkFunc(alerts.work))
	if r.Alerts != nil {
		queues[alertQueue] = river.QueueConfig{MaxWorkers: 1}
	}
	queue, err := r.Store.NewQueue(&river.Config{
		Queues: queues, Workers: workers, Logger: slog.New(queueLog{r.Log}),
		// The feeders make a job again for whatever is still due, so none is retried.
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

	var feeders sync.WaitGroup
	feeders.Go(func() { probes.feed(ctx, queue) })
	feeders.Go(func() { r.repeat(ctx, "feed the log", func() error { return log.feed(ctx, queue) }) })
	feeders.Go(func() { r.repeat(ctx, "start the duties", func() error { return duties.feed(ctx, queue) }) })
	feeders.Go(func() { r.repeat(ctx, "follow the clock", r.clockWatch(ctx)) })
	if r.Alerts != nil {
		feeders.Go(func() { r.repeat(ctx, "feed the alerts", func() error { return alerts.feed(ctx, queue) }) })
	}
	feeders.Wait()
	<-queue.Stopped()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), handBackTimeout)
	defer cancel()
	log.flush(last)
	return nil
}

// repeat takes a step every second until the context ends, and more slowly while it fails.
func (r *runner) repeat(ctx context.Context, what string, step func() error) {
	for wait := time.Duration(0); pause(ctx, wait); {
		wait = time.Second
		if err := step(); err != nil && ctx.Err() == nil {
			r.Log.Warn().Err(err).Msg("could not " + what)
			wait = 5 * time.Second
		}
	}
}

func (r *runner) reschedule(ctx context.Context) error {
	now := r.Now()
	// The margin is for other machines, whose clocks may be a little ahead.
	latest := store.Rest{Until: now.Add(max(lease, r.HostGap) + time.Minute), Backoff: now.Add(maxBackoff + time.Minute)}
	if err := r.Store.Reschedule(ctx, now, r.Interval, latest); err != nil {
		return fmt.Errorf("setting the schedule: %w", err)
	}
	return nil
}

// clockWatch returns a step that mends the schedule when the clock has been set back.
func (r *runner) clockWatch(ctx context.Context) func() error {
	latest := r.Now().UnixMilli()
	return func() error {
		now := r.Now().UnixMilli()
		if now < latest-lease.Milliseconds() {
			r.Log.Warn().Msg("the clock was set back; bringing the schedule forward")
			if err := r.reschedule(ctx); err != nil {
				return err
			}
		}
		latest = now
		return nil
	}
}
