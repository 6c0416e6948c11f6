package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/store"
)

const (
	jobRetry   = 5 * time.Minute
	jobTimeout = 12 * time.Hour
)

// PeriodicJob is periodic work, such as a catalogue's sync, that one process does at a time. Its due time
// is kept in the archive, so a restart neither repeats nor skips it. A command that does the same
// work by hand calls Jobs.RunPeriodic with the same name.
type PeriodicJob struct {
	// Name has lower-case letters, digits and hyphens.
	Name  string
	Every time.Duration
	Work  func(ctx context.Context) error
}

// queue is the job's own, so that only a process that has this periodic job takes it.
func (d PeriodicJob) queue() string { return "duty-" + d.Name }

// contained makes a panic a failed attempt, which waits like any other.
func (d PeriodicJob) contained(ctx context.Context) (err error) {
	defer contain.Panic(&err)
	return d.Work(ctx)
}

func (d PeriodicJob) due(records []store.PeriodicJob, now time.Time) bool {
	i := slices.IndexFunc(records, func(r store.PeriodicJob) bool { return r.Name == d.Name })
	if i < 0 {
		return true
	}
	last, wait := records[i], d.Every
	if last.TriedAt.After(last.DoneAt) {
		wait = min(wait, jobRetry)
	}
	// Abs, because a time far ahead was recorded before the clock was set back.
	return !last.Held() && now.Sub(last.TriedAt).Abs() >= wait
}

// runPeriodicJob is a job.
type runPeriodicJob struct {
	Name string `json:"name"`
}

func (runPeriodicJob) Kind() string { return "duty" }

// periodicProducer hands River a job for each periodic job that is due, and works those jobs.
type periodicProducer struct {
	river.WorkerDefaults[runPeriodicJob]
	*Options
	// serving ends periodic jobs as soon as a shutdown begins: they resume where they were.
	serving context.Context
	fedAt   map[string]time.Time
}

func newPeriodicProducer(serving context.Context, options *Options) *periodicProducer {
	return &periodicProducer{Options: options, serving: serving, fedAt: map[string]time.Time{}}
}

func (f *periodicProducer) feed(ctx context.Context, queue *store.Queue) error {
	records, err := f.Store.Jobs.Periodic(ctx)
	if err != nil {
		return err
	}
	for _, job := range f.PeriodicJobs {
		if !job.due(records, f.Now()) || time.Since(f.fedAt[job.Name]) < min(job.Every, otherProcessesPoll) {
			continue
		}
		f.fedAt[job.Name] = time.Now()
		if _, err := queue.Insert(ctx, runPeriodicJob{Name: job.Name}, &river.InsertOpts{Queue: job.queue()}); err != nil {
			return err
		}
	}
	return nil
}

func (*periodicProducer) Timeout(*river.Job[runPeriodicJob]) time.Duration { return jobTimeout }

func (f *periodicProducer) Work(ctx context.Context, job *river.Job[runPeriodicJob]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.serving, cancel)()

	records, err := f.Store.Jobs.Periodic(ctx)
	if err != nil {
		return err
	}
	for _, periodic := range f.PeriodicJobs {
		// Another process may have done it since the job was made.
		if periodic.Name != job.Args.Name || !periodic.due(records, f.Now()) {
			continue
		}
		err := f.Store.Jobs.RunPeriodic(ctx, periodic.Name, f.Now(), periodic.contained)
		if err != nil && !errors.Is(err, store.ErrJobHeld) && f.serving.Err() == nil {
			f.Log.Error().Err(err).Str("duty", periodic.Name).Msg("a periodic job failed and will be tried again")
		}
	}
	return nil
}
