package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcplookout/lookout/store"
)

const scrapeTimeout = 5 * time.Second

// archiveCollector reports the figures that all processes on an archive share.
type archiveCollector struct {
	archive *store.Store
	public  bool
	backlog *keptBacklog
}

// Describe names nothing, which lets the set of figures depend on what could be read.
func (archiveCollector) Describe(chan<- *prometheus.Desc) {}

func (c archiveCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	if c.public {
		ctx = store.AsPublic(ctx)
	}
	up := 1.0
	if c.collect(ctx, out) != nil {
		up = 0
	}
	out <- gauge("archive_up", "Whether the archive could be read for this scrape.", up, nil)
}

func (c archiveCollector) collect(ctx context.Context, out chan<- prometheus.Metric) error {
	now := time.Now()
	backlog, err := c.backlog.get(ctx, now, c.archive.Schedule.Backlog)
	if err != nil {
		return err
	}
	var lag time.Duration
	if !backlog.OldestDue.IsZero() {
		lag = backlog.at.Sub(backlog.OldestDue)
	}
	out <- gauge("endpoints_watched", "Endpoints on the schedule.", float64(backlog.Watched), nil)
	out <- gauge("queue_depth", "Endpoints that are due, or in a run.", float64(backlog.Due), nil)
	out <- gauge("schedule_lag_seconds", "How long the most overdue endpoint has been due.", lag.Seconds(), nil)

	head, err := c.archive.Log.Head(ctx)
	if err != nil {
		return err
	}
	var private store.LogHead
	if !c.public {
		if private, err = c.archive.Log.Private().Head(ctx); err != nil {
			return err
		}
	}
	queued, err := c.archive.Log.Queued(ctx)
	if err != nil {
		return err
	}
	out <- gauge("log_size", "Leaves in the transparency logs.", float64(head.Size+private.Size), nil)
	out <- gauge("log_queue_depth", "Signed statements that are not in the log yet.", float64(queued), nil)

	if err := c.collectTracked(ctx, out); err != nil {
		return err
	}
	jobs, err := c.archive.Jobs.Periodic(ctx)
	for _, job := range jobs {
		if !job.DoneAt.IsZero() {
			out <- gauge("sync_age_seconds", "Time since the last good run of a sync or other periodic job began.",
				now.Sub(job.DoneAt).Seconds(), prometheus.Labels{"source": job.Name})
		}
	}
	return err
}

// Counting the backlog reads every endpoint, so one of backlogKeptFrom serves the scrapes of the next backlogLife.
const backlogKeptFrom, backlogLife = 100_000, time.Minute

type keptBacklog struct {
	latest atomic.Pointer[countedBacklog]
}

type countedBacklog struct {
	store.Backlog
	at time.Time
}

func (k *keptBacklog) get(ctx context.Context, now time.Time, count func(context.Context, time.Time) (store.Backlog, error)) (countedBacklog, error) {
	if latest := k.latest.Load(); latest != nil && now.Sub(latest.at) < backlogLife {
		return *latest, nil
	}
	backlog, err := count(ctx, now)
	counted := countedBacklog{backlog, now}
	if err == nil && backlog.Watched >= backlogKeptFrom {
		k.latest.Store(&counted)
	}
	return counted, err
}

func gauge(name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("lookout_"+name, help, nil, labels), prometheus.GaugeValue, value)
}
