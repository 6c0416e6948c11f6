package watch

import (
	"context"
	"errors"
	"slices"
	"time"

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

// periodicJob ends as soon as serving does, with no grace: it resumes where it was.
func (o *Options) periodicJob(serving context.Context, periodic PeriodicJob) *job {
	j := &job{name: periodic.Name, retry: min(periodic.Every, otherProcessesPoll), timeout: jobTimeout, failure: "a periodic job failed and will be tried again"}
	j.due = func(ctx context.Context) (bool, error) {
		records, err := o.Store.Jobs.Periodic(ctx)
		return err == nil && periodic.due(records, o.Now()), err
	}
	j.work = func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(serving, cancel)()
		// Another process may have done it since the job was queued.
		due, err := j.due(ctx)
		if due {
			err = o.Store.Jobs.RunPeriodic(ctx, j.name, o.Now(), periodic.contained)
		}
		if errors.Is(err, store.ErrJobHeld) || serving.Err() != nil {
			return nil
		}
		return err
	}
	return j
}
