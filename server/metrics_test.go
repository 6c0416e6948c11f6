package server

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch"
	"github.com/mcplookout/lookout/watch/record"
)

// scrape returns Lookout's own series, by their names and labels.
func scrape(t *testing.T, m *Metrics) map[string]float64 {
	t.Helper()
	response := httptest.NewRecorder()
	m.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if response.Code != http.StatusOK {
		t.Fatalf("%d: %s", response.Code, response.Body)
	}
	series := map[string]float64{}
	for line := range strings.Lines(response.Body.String()) {
		if line, ours := strings.CutPrefix(strings.TrimSpace(line), "lookout_"); ours {
			name, value, _ := strings.Cut(line, " ")
			series[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return series
}

func holds(t *testing.T, series, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if got, found := series[name]; !found || got != value {
			t.Errorf("%s is %v (present: %v), want %v", name, got, found, value)
		}
	}
}

func TestRunsAndRequestsAreCounted(t *testing.T) {
	m := NewMetrics(observatory.New(t).Store)
	for _, head := range []store.RunHead{
		{Outcome: store.Qualified, KeyID: "key"},
		{Outcome: store.Qualified},
		{Outcome: store.Silent, KeyID: "key", VantageFault: true},
	} {
		head.ID = "run"
		m.Run(watch.Result{Run: &record.Run{Commit: store.Commit{Run: store.Run{RunHead: head}}}})
	}
	m.Run(watch.Result{Err: errors.New("the disk is full")})
	m.Request("/mcp", http.StatusOK, 250*time.Millisecond)
	holds(t, scrape(t, m), map[string]float64{
		`runs_total{outcome="qualified"}`:     2,
		`runs_total{outcome="vantage_fault"}`: 1,
		`runs_total{outcome="not_stored"}`:    1,
		`runs_total{outcome="silent"}`:        0,
		`unsigned_runs_total`:                 1,

		`request_duration_seconds_sum{route="/mcp",status="200"}`: 0.25,
	})
}

func TestTheArchivesFiguresAreReadAtEachScrape(t *testing.T) {
	o := observatory.New(t)
	m := NewMetrics(o.Store)
	holds(t, scrape(t, m), map[string]float64{"archive_up": 1, "endpoints_watched": 0, "schedule_lag_seconds": 0})

	// What the operator tracks is put first in line, by a due time that must not count as lag.
	hourAgo := time.Now().Add(-time.Hour)
	o.Put(store.Listing{Ref: "acme/tides"}, "https://tides.example/mcp")
	listed := store.Listing{Ref: "org.example/notes", Kind: store.MCP, Source: store.SourceRegistry, Status: store.Active}
	if err := errors.Join(
		o.Store.Listings.Put(t.Context(), hourAgo, store.ListingUpdate{Listing: listed, URLs: []string{"https://notes.example/mcp"}}),
		o.Store.Jobs.RunPeriodic(t.Context(), "registry", hourAgo, func(context.Context) error { return nil }),
	); err != nil {
		t.Fatal(err)
	}
	_ = o.Store.Jobs.RunPeriodic(t.Context(), "registry", time.Now(), func(context.Context) error { return errors.New("no answer") })
	series := scrape(t, m)
	holds(t, series, map[string]float64{"endpoints_watched": 2, "queue_depth": 2, "log_size": 0, "log_queue_depth": 0})
	for _, name := range []string{"schedule_lag_seconds", `sync_age_seconds{source="registry"}`} {
		if series[name] < 3600 || series[name] > 7200 {
			t.Errorf("%s is %v, want an hour", name, series[name])
		}
	}

	// An archive that cannot be read must not look like one with nothing to do.
	_ = o.Store.Close()
	series = scrape(t, m)
	holds(t, series, map[string]float64{"archive_up": 0})
	if depth, found := series["queue_depth"]; found {
		t.Errorf("queue_depth is %v", depth)
	}
}

func TestOnlyALargeBacklogIsKeptBetweenScrapes(t *testing.T) {
	for watched, want := range map[int64][]int64{backlogKeptFrom - 1: {1, 2, 3, 4}, backlogKeptFrom: {1, 1, 2, 2}} {
		var kept keptBacklog
		var counts int64
		began := time.Now()
		for i, wanted := range want {
			got, err := kept.get(t.Context(), began.Add(time.Duration(i)*backlogLife/2), func(context.Context, time.Time) (store.Backlog, error) {
				counts++
				return store.Backlog{Watched: watched, Due: counts}, nil
			})
			if err != nil || got.Due != wanted {
				t.Errorf("with %d endpoints, scrape %d has count %d and not %d: %v", watched, i, got.Due, wanted, err)
			}
		}
	}
}
