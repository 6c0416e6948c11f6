// Package watch decides when each endpoint is probed, keeps the probing polite across processes,
// and commits what the runs saw.
package watch

import (
	"cmp"
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/record"
)

// The defaults of the commands' flags.
const (
	DefaultWorkers = 256
	DefaultHostGap = time.Second
)

// Prober makes runs. *record.Recorder is the real one.
type Prober interface {
	Run(ctx context.Context, e store.Endpoint) (*record.Run, error)
	Ping(ctx context.Context, e store.Endpoint) (date time.Time, answered bool)
}

// Sender delivers the archive's queued alerts. *alert.Webhook is the real one.
type Sender interface {
	Due(ctx context.Context) (bool, error)
	// Send makes an attempt at those that are due. A receiver's failure is no error.
	Send(ctx context.Context) error
}

// Options configures Serve and RunNow. Store, Ledger and Prober are required.
type Options struct {
	Store  *store.Store
	Ledger ledger.Log
	Prober Prober
	// Interval, unless zero, is stored by Serve as the archive's time between an endpoint's runs.
	Interval time.Duration
	// Workers is how many runs go on at once, not counting those that wait on a silent host.
	Workers int
	// HostGap is the pause between two runs on one host.
	HostGap time.Duration
	// PeriodicJobs are done, and Alerts if set are sent, by Serve alone.
	PeriodicJobs []PeriodicJob
	Alerts       Sender
	// Busy, if set, reports that this process has many callers to answer. Serve then starts runs on a
	// quarter of its workers, so that a backlog, which can wait, does not take the CPU from them.
	Busy func() bool
	// Paused is told by Serve, again and again, whether trouble with the archive keeps it from probing.
	Paused func(bool)
	// Report is told of every lease that ends, from many goroutines.
	Report func(Result)
	Now    func() time.Time
	Log    zerolog.Logger
}

func (o *Options) complete() {
	o.Workers = cmp.Or(o.Workers, DefaultWorkers)
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Report == nil {
		o.Report = func(Result) {}
	}
	if o.Paused == nil {
		o.Paused = func(bool) {}
	}
}
