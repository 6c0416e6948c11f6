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
	dutyRetry   = 5 * time.Minute
	dutyTimeout = 12 * time.Hour
)

// Duty is periodic work, such as a catalogue's sync, that one process does at a time. Its due time
// is kept in the archive, so a restart neither repeats nor skips it. A command that does the same
// work by hand calls store.DoDuty with the same name.
type Duty struct {
	// Name has lower-case letters, digits and hyphens.
	Name  string
	Every time.Duration
	Work  func(ctx context.Context) error
}

// queue is the duty's own, so that only a process that has the duty takes its jobs.
func (d Duty) queue() string { return "duty-" + d.Name }

// contained makes a panic a failed attempt, which waits like any other.
func (d Duty) contained(ctx context.Context) (err error) {
	defer contain.Panic(&err)
	return d.Work(ctx)
}

func (d Duty) due(records []store.Duty, now time.Time) bool {
	i := slices.IndexFunc(records, func(r store.Duty) bool { return r.Name == d.Name })
	if i < 0 {
		return true
	}
	last, wait := records[i], d.Every
	if last.TriedAt.After(last.DoneAt) {
		wait = min(wait, dutyRetry)
	}
	// Abs, because a time far ahead was recorded before the clock was set back.
	return !last.Held() && now.Sub(last.TriedAt).Abs() >= wait
}

// doDuty is a job.
type doDuty struct {
	Name string `json:"name"`
}

func (doDuty) Kind() string { return "duty" }

// dutyFeeder hands River a job for each duty that is due, and works those jobs.
type dutyFeeder struct {
	river.WorkerDefaults[doDuty]
	*Options
	// serving ends duties as soon as a shutdown begins: they resume where they were.
	serving context.Context
	fedAt   map[string]time.Time
}

func newDutyFeeder(serving context.Context, options *Options) *dutyFeeder {
	return &dutyFeeder{Options: options, serving: serving, fedAt: map[string]time.Time{}}
}

func (f *dutyFeeder) feed(ctx context.Context, queue *store.Queue) error {
	records, err := f.Store.Duties(ctx)
	if err != nil {
		return err
	}
	for _, duty := range f.Duties {
		if !duty.due(records, f.Now()) || time.Since(f.fedAt[duty.Name]) < min(duty.Every, otherProcessesPoll) {
			continue
		}
		f.fedAt[duty.Name] = time.Now()
		if _, err := queue.Insert(ctx, doDuty{Name: duty.Name}, &river.InsertOpts{Queue: duty.queue()}); err != nil {
			return err
		}
	}
	return nil
}

func (*dutyFeeder) Timeout(*river.Job[doDuty]) time.Duration { return dutyTimeout }

func (f *dutyFeeder) Work(ctx context.Context, job *river.Job[doDuty]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.serving, cancel)()

	records, err := f.Store.Duties(ctx)
	if err != nil {
		return err
	}
	for _, duty := range f.Duties {
		// Another process may have done it since the job was made.
		if duty.Name != job.Args.Name || !duty.due(records, f.Now()) {
			continue
		}
		err := f.Store.DoDuty(ctx, duty.Name, f.Now(), duty.contained)
		if err != nil && !errors.Is(err, store.ErrDutyHeld) && f.serving.Err() == nil {
			f.Log.Error().Err(err).Str("duty", duty.Name).Msg("a duty failed and will be tried again")
		}
	}
	return nil
}
