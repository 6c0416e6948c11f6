package watch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/store"
)

// alertQueue is worked only by the processes that have a webhook.
const alertQueue = "alerts"

// Sender delivers the archive's queued alerts. *alert.Webhook is the real one.
type Sender interface {
	Due(ctx context.Context) (bool, error)
	// Send makes an attempt at those that are due. A receiver's failure is no error.
	Send(ctx context.Context) error
}

// sendAlerts is a job. Each alert's back-off is kept with the alert, because River takes a quarter
// of an hour to rescue the job of a killed process, and would retry an endpoint's alerts out of order.
type sendAlerts struct{}

func (sendAlerts) Kind() string                 { return "send_alerts" }
func (sendAlerts) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: alertQueue} }

// alertProducer hands River a job whenever a first attempt or a retry is due.
type alertProducer struct {
	*Options
	fedAt   atomic.Pointer[time.Time] // nil once that job has succeeded
	working atomic.Bool
}

func (f *alertProducer) feed(ctx context.Context, queue *store.Queue) error {
	if fed := f.fedAt.Load(); f.working.Load() || fed != nil && time.Since(*fed) < otherProcessesPoll {
		return nil
	}
	if due, err := f.Alerts.Due(ctx); !due {
		return err
	}
	f.fedAt.Store(new(time.Now()))
	_, err := queue.Insert(ctx, sendAlerts{}, nil)
	return err
}

func (f *alertProducer) work(ctx context.Context, _ *river.Job[sendAlerts]) error {
	f.working.Store(true)
	defer f.working.Store(false)
	if err := contain.Func(func() error { return f.Alerts.Send(ctx) })(); err == nil {
		f.fedAt.Store(nil)
	} else if ctx.Err() == nil {
		f.Log.Error().Err(err).Msg("could not send alerts; they stay queued")
	}
	return nil
}
