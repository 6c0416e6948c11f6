package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/store"
)

// job is recurring work other than probing. River is handed it only when it is due, so that an idle
// archive writes nothing.
type job struct {
	name string
	due  func(context.Context) (bool, error)
	work func(context.Context) error
	// failure is logged with work's error.
	failure string
	// retry is the wait after a failure, and for a job that another process may have taken.
	retry, timeout time.Duration

	queuedAt atomic.Pointer[time.Time] // nil once the work has succeeded
	working  atomic.Bool
}

// jobArgs names a job to River.
type jobArgs struct {
	Name string `json:"name"`
}

func (jobArgs) Kind() string { return "duty" }

// queue is the job's own, so that only a process that has the job takes it.
func (j *job) queue() string { return "duty-" + j.name }

func (j *job) feed(ctx context.Context, queue *store.Queue) error {
	if at := j.queuedAt.Load(); j.working.Load() || at != nil && time.Since(*at) < j.retry {
		return nil
	}
	if due, err := j.due(ctx); !due {
		return err
	}
	j.queuedAt.Store(new(time.Now()))
	_, err := queue.Insert(ctx, jobArgs{j.name}, &river.InsertOpts{Queue: j.queue()})
	return err
}

// jobWorker works this process's jobs.
type jobWorker struct {
	river.WorkerDefaults[jobArgs]
	*Options
	byName map[string]*job
}

func (w *jobWorker) Timeout(queued *river.Job[jobArgs]) time.Duration {
	return w.byName[queued.Args.Name].timeout
}

func (w *jobWorker) Work(ctx context.Context, queued *river.Job[jobArgs]) error {
	j := w.byName[queued.Args.Name]
	j.working.Store(true)
	defer j.working.Store(false)
	if err := contain.Func(func() error { return j.work(ctx) })(); err == nil {
		j.queuedAt.Store(nil)
	} else if ctx.Err() == nil {
		w.Log.Error().Err(err).Str("job", j.name).Msg(j.failure)
	}
	return nil
}

// alertJob leaves each alert's back-off to the sender, because River takes a quarter of an hour to
// rescue the job of a killed process, and would retry an endpoint's alerts out of order.
func alertJob(alerts Sender) *job {
	return &job{name: "alerts", due: alerts.Due, work: alerts.Send, retry: otherProcessesPoll, failure: "could not send alerts; they stay queued"}
}

const logBehind = "the log is behind; its entries stay queued"

func (o *Options) logJob() *job {
	return &job{name: "log", work: o.Ledger.Advance, retry: 5 * time.Second, failure: logBehind, due: func(ctx context.Context) (bool, error) {
		queued, err := o.Store.Log.Queued(ctx)
		if err == nil && queued == 0 {
			o.advanceLog(ctx) // only reads, unless the checkpoint needs a new key's signature
		}
		return queued > 0, err
	}}
}

func (o *Options) advanceLog(ctx context.Context) {
	if err := o.Ledger.Advance(ctx); err != nil && ctx.Err() == nil {
		o.Log.Error().Err(err).Msg(logBehind)
	}
}
