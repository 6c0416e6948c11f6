package server

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
)

// Metrics counts what this process does, and reads the rest from the archive at each scrape.
type Metrics struct {
	// The public's figures leave out what is private.
	operator, public audienceMetrics
	paused           prometheus.Gauge
	requests         *prometheus.HistogramVec
}

type audienceMetrics struct {
	http.Handler
	runs     *prometheus.CounterVec
	unsigned prometheus.Counter
}

// NewMetrics returns the metrics of a process on an archive.
func NewMetrics(archive *store.Store) *Metrics {
	m := &Metrics{
		paused: prometheus.NewGauge(prometheus.GaugeOpts{Name: "lookout_probing_paused",
			Help: "Whether this process starts no runs, because the archive cannot store them."}),
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "lookout_request_duration_seconds",
			Help: "Time taken to answer an HTTP request.", Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 12)}, []string{"route", "status"}),
	}
	m.operator, m.public = m.forAudience(archiveCollector{archive, false, new(keptBacklog)}), m.forAudience(archiveCollector{archive, true, new(keptBacklog)})
	return m
}

func (m *Metrics) forAudience(archive archiveCollector) audienceMetrics {
	registry := prometheus.NewRegistry()
	a := audienceMetrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}),
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "lookout_runs_total",
			Help: "Runs that this process ended, by outcome."}, []string{"outcome"}),
		unsigned: prometheus.NewCounter(prometheus.CounterOpts{Name: "lookout_unsigned_runs_total",
			Help: "Runs that this process stored without a signature."}),
	}
	// An outcome must exist at zero, or a rate over it misses the first ones.
	for _, outcome := range watch.Outcomes() {
		a.runs.WithLabelValues(outcome)
	}
	panics := prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "lookout_panics_total",
		Help: "Bugs that ended one piece of work in this process."}, func() float64 { return float64(contain.Panics()) })
	registry.MustRegister(a.runs, a.unsigned, m.paused, panics, m.requests, archive,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return a
}

// Handler serves the metrics that a request's sender may see.
func (m *Metrics) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if store.IsPublic(r.Context()) {
			m.public.ServeHTTP(w, r)
		} else {
			m.operator.ServeHTTP(w, r)
		}
	})
}

// Request counts one answered request.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// Run counts one ended run.
func (m *Metrics) Run(result watch.Result) {
	if m.operator.count(result); !result.Endpoint.Private {
		m.public.count(result)
	}
}

func (a audienceMetrics) count(result watch.Result) {
	a.runs.WithLabelValues(result.Outcome()).Inc()
	if result.Err == nil && !result.Run.Run.Signed() {
		a.unsigned.Inc()
	}
}

// Paused sets whether the schedule is kept from probing.
func (m *Metrics) Paused(paused bool) {
	if paused {
		m.paused.Set(1)
	} else {
		m.paused.Set(0)
	}
}
