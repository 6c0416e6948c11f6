package store

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// DefaultInterval is the time between an endpoint's runs until an operator sets another.
const DefaultInterval = 12 * time.Hour

const intervalSetting = "interval_ms"

// Interval returns the observatory's time between runs.
func (s Schedule) Interval(ctx context.Context) (time.Duration, error) {
	value, err := Settings(s).Recent(ctx, intervalSetting)
	if value == "" {
		return DefaultInterval, err
	}
	ms, err := strconv.ParseInt(value, 10, 64)
	return time.Duration(ms) * time.Millisecond, err
}

// Reschedule sets the observatory's interval, and pulls in whatever lies further ahead than it
// can explain, as after a longer interval or a clock that was set back. Of those, an endpoint
// whose latest run is dated in the future is due at once. No host's gap or lease ends after
// latest.Until, and no back-off after latest.Backoff.
func (s Schedule) Reschedule(ctx context.Context, now time.Time, interval time.Duration, latest Cooldown) error {
	const usual = `coalesce(tracked_interval_ms, $2)`
	const every = `(CASE WHEN trusted AND interval_ms > ` + usual + ` THEN ` + usual + ` ELSE coalesce(interval_ms, ` + usual + `) END)` // as Endpoint.Every
	defer s.settings.Clear()
	return s.write(ctx, func(t *tx) {
		t.setSetting(ctx, intervalSetting, strconv.FormatInt(interval.Milliseconds(), 10))
		endpoints := t.change(ctx, `UPDATE endpoints SET due_at = $1 + CASE
			WHEN EXISTS (SELECT 1 FROM states s WHERE s.endpoint_id = endpoints.id AND coalesce(s.fault_at, s.observed_at) > $1) THEN 0
			ELSE due_at % `+every+` END
			WHERE due_at > $1 + `+every+` * 3 / 2`, now.UnixMilli(), interval.Milliseconds())
		least := s.dialect("min", "least")
		hosts := t.change(ctx, `UPDATE hosts SET free_at = `+least+`(free_at, $1), backoff_until = `+least+`(backoff_until, $2)
			WHERE free_at > $1 OR backoff_until > $2`, millis(latest.Until), millis(latest.Backoff))
		if endpoints+hosts > 0 {
			t.exec(ctx, `UPDATE hosts SET ready_at = `+s.readyAt())
		}
	})
}

// NextReady returns when a host next can and should be probed, or the zero time if none is watched.
func (s Schedule) NextReady(ctx context.Context) (time.Time, error) {
	return optional(one(ctx, s.reader, scanTime, `SELECT ready_at FROM hosts WHERE ready_at IS NOT NULL ORDER BY ready_at LIMIT 1`))
}

func scanTime(row scanner) (at time.Time, err error) {
	err = row.Scan(timeColumn{&at})
	return at, err
}

// Backlog counts the watched endpoints and those that are due.
type Backlog struct {
	Watched, Due int64
	// OldestDue is the earliest due time that has passed, leaving out endpoints that were put first in line.
	OldestDue time.Time
}

// Backlog reads the schedule's backlog. It scans an index of all endpoints.
func (s Schedule) Backlog(ctx context.Context, now time.Time) (Backlog, error) {
	return one(ctx, s.reader, func(row scanner) (b Backlog, err error) {
		err = row.Scan(&b.Watched, &b.Due, timeColumn{&b.OldestDue})
		return b, err
	}, `SELECT count(due_at), count(*) FILTER (WHERE due_at <= $1), min(due_at) FILTER (WHERE due_at BETWEEN 1 AND $1) FROM endpoints`, millis(now))
}

// Slot is a watched endpoint and its host.
type Slot struct{ EndpointID, HostID int64 }

func scanSlot(row scanner) (slot Slot, err error) {
	err = row.Scan(&slot.EndpointID, &slot.HostID)
	return slot, err
}

// Watched returns every watched endpoint.
func (s Schedule) Watched(ctx context.Context) ([]Slot, error) {
	return list(ctx, s.reader, scanSlot, `SELECT id, host_id FROM endpoints WHERE due_at IS NOT NULL ORDER BY id`)
}

// ControlHost is an endpoint whose answer can show that the network works.
type ControlHost struct {
	Slot
	URL string
}

// ControlHosts samples up to most hosts, each with one watched endpoint: first those whose latest run
// qualified, and then others, which may not have been tried yet. The observatory itself is never one.
func (s Schedule) ControlHosts(ctx context.Context, most int) (sample []ControlHost, err error) {
	last, err := one(ctx, s.reader, column[int64], `SELECT coalesce(max(id), 0) FROM hosts`)
	if err != nil {
		return nil, err
	}
	scan := func(row scanner) (c ControlHost, err error) {
		err = row.Scan(&c.EndpointID, &c.HostID, &c.URL)
		return c, err
	}
	start := rand.Int64N(last + 1)
	for _, outcome := range []string{`s.outcome = 'Q'`, `coalesce(s.outcome, '') <> 'Q'`} {
		text := `SELECT c.id, h.id, c.url FROM hosts h JOIN endpoints c ON c.id = (SELECT e.id FROM endpoints e LEFT JOIN states s ON s.endpoint_id = e.id
			WHERE e.host_id = h.id AND e.due_at IS NOT NULL AND e.credential_fault IS NULL AND ` + outcome + ` AND NOT EXISTS
			(SELECT 1 FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id WHERE le.endpoint_id = e.id AND l.source = 'self') LIMIT 1)
			WHERE h.id > $1 AND h.id <= $2 ORDER BY h.id LIMIT $3`
		for _, ids := range [][2]int64{{start, last}, {0, start}} {
			found, err := list(ctx, s.reader, scan, text, ids[0], ids[1], most-len(sample))
			if err != nil {
				return nil, err
			}
			for _, c := range found {
				if !slices.ContainsFunc(sample, func(taken ControlHost) bool { return taken.HostID == c.HostID }) {
					sample = append(sample, c)
				}
			}
		}
	}
	return sample, nil
}
