package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcplookout/lookout/store"
)

const (
	logQueue = "log"
	// logRetry is the wait after a failure, and for a job that another process may have taken.
	logRetry = 5 * time.Second
)

// sequenceLog is a job: append what is queued to the log.
type sequenceLog struct{}

func (sequenceLog) Kind() string                 { return "sequence_log" }
func (sequenceLog) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: logQueue} }

// logProducer hands River a job whenever entries are queued, so that an idle archive writes nothing.
type logProducer struct {
	*Options
	fedAt atomic.Pointer[time.Time] // nil once that job has succeeded
}

func (f *logProducer) feed(ctx context.Context, queue *store.Queue) error {
	if fed := f.fedAt.Load(); fed != nil && time.Since(*fed) < logRetry {
		return nil
	}
	queued, err := f.Store.Log.Queued(ctx)
	if err != nil {
		return err
	}
	if queued == 0 {
		f.flush(ctx) // only reads, unless the checkpoint needs a new key's signature
		return nil
	}
	f.fedAt.Store(new(time.Now()))
	_, err = queue.Insert(ctx, sequenceLog{}, nil)
	return err
}

func (f *logProducer) work(ctx context.Context, _ *river.Job[sequenceLog]) error {
	f.flush(ctx)
	return nil
}

func (f *logProducer) flush(ctx context.Context) {
	if f.advanceLog(ctx) {
		f.fedAt.Store(nil)
	}
}

// advanceLog reports whether the log has caught up.
func (o *Options) advanceLog(ctx context.Context) bool {
	err := o.Ledger.Advance(ctx)
	if err != nil && ctx.Err() == nil {
		o.Log.Error().Err(err).Msg("the log is behind; its entries stay queued")
	}
	return err == nil
}
