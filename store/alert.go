package store

import (
	"context"
	"crypto/rand"
	"time"
)

const (
	alertScopeSetting = "alert_scope"
	// alertsKept bounds the queue of an archive that has no webhook.
	alertsKept = 7 * 24 * time.Hour
	// alertsBeforeFirstWebhook is how far back a first webhook is told of.
	alertsBeforeFirstWebhook = time.Hour
)

// Alert is one queued message: events of one endpoint that were stored together, or an outage that may be ours.
type Alert struct {
	// Name is unique, and the same on every attempt.
	Name       string
	EndpointID int64
	At         time.Time
	// Attempts counts the one that it was taken for.
	Attempts int
	// Unreachable holds the endpoints that cannot be reached from here, in an alert that has no events.
	Unreachable []int64
	// Notice is set in the other kind of alert that has none.
	Notice *Notice

	firstEvent, lastEvent int64
}

const (
	alertColumns = `name, endpoint_id, at, attempts, first_event, last_event, unreachable, notice`
	isTracked    = `EXISTS (` + namingListings + ` AND l.source = 'operator')`
	alertsWanted = `(` + isTracked + ` OR EXISTS (SELECT 1 FROM settings WHERE name = '` + alertScopeSetting + `' AND value = 'all'))`
)

func scanAlert(row scanner) (a Alert, err error) {
	err = row.Scan(&a.Name, &a.EndpointID, timeColumn{&a.At}, &a.Attempts, &a.firstEvent, &a.lastEvent, jsonColumn{&a.Unreachable}, jsonColumn{&a.Notice})
	return a, err
}

func newAlertName() string { return "msg_" + rand.Text() }

// announce stores events of one endpoint and one moment, and queues one alert for them all. Those
// that want none must come first.
func (t *tx) announce(ctx context.Context, endpointID int64, events ...Event) {
	var ids []int64
	for _, event := range events {
		event.EndpointID = endpointID
		if id := t.putEvent(ctx, event); !event.NoAlert {
			ids = append(ids, id)
		}
	}
	if ids != nil {
		t.queueAlert(ctx, Alert{Name: newAlertName(), EndpointID: endpointID, At: events[0].At, firstEvent: ids[0], lastEvent: ids[len(ids)-1]})
	}
}

// announceBlock queues the alert that the endpoint's latest change of availability went without.
func (t *tx) announceBlock(ctx context.Context, endpointID int64, at time.Time) {
	for _, id := range t.ids(ctx, `SELECT id FROM events WHERE endpoint_id = $1 AND kind = $2 ORDER BY id DESC LIMIT 1`, endpointID, EventAvailabilityChanged) {
		t.queueAlert(ctx, Alert{Name: newAlertName(), EndpointID: endpointID, At: at, firstEvent: id, lastEvent: id})
	}
}

// queueAlert needs no webhook to be set, since the process that has one may not be running.
func (t *tx) queueAlert(ctx context.Context, a Alert) {
	queued := t.change(ctx, `INSERT INTO alerts (name, endpoint_id, tracked, at, first_event, last_event)
		SELECT $2, id, `+isTracked+`, $3, $4, $5 FROM endpoints WHERE id = $1 AND `+alertsWanted,
		a.EndpointID, a.Name, a.At.UnixMilli(), a.firstEvent, a.lastEvent)
	if queued > 0 {
		t.exec(ctx, `DELETE FROM alerts WHERE at < $1`, a.At.Add(-alertsKept).UnixMilli())
	}
}

// Subscribe says that there is a webhook, and whether it wants the alerts of all endpoints or
// only of those that the operator tracks. That holds for every process on the archive.
func (s Alerts) Subscribe(ctx context.Context, all bool, now time.Time) error {
	scope := "tracked"
	if all {
		scope = "all"
	}
	return s.write(ctx, func(t *tx) {
		t.exec(ctx, `DELETE FROM alerts WHERE NOT (tracked OR $1) OR at < $2 AND NOT EXISTS (SELECT 1 FROM settings WHERE name = $3)`,
			all, now.Add(-alertsBeforeFirstWebhook).UnixMilli(), alertScopeSetting)
		t.setSetting(ctx, alertScopeSetting, scope)
	})
}

// An endpoint's alerts go in order, so that "recovered" never overtakes "down"; but one that the
// receiver has refused holds none up. A due time beyond $2 was set before the clock was put back.
const nextAlert = `SELECT a.id FROM alerts a WHERE (a.due_at <= $1 OR a.due_at > $2) AND NOT EXISTS
	(SELECT 1 FROM alerts earlier WHERE earlier.endpoint_id = a.endpoint_id AND earlier.id < a.id AND NOT earlier.refused)
	ORDER BY a.due_at, a.id LIMIT 1`

// MaxAlertWait is the furthest ahead that an alert's next attempt can be put.
const MaxAlertWait = time.Hour

func alertHorizon(now time.Time) int64 { return now.Add(2 * MaxAlertWait).UnixMilli() }

// Due reports whether Take has something to give. It only reads.
func (s Alerts) Due(ctx context.Context, now time.Time) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT EXISTS (`+nextAlert+`)`, now.UnixMilli(), alertHorizon(now))
}

// Take takes the next alert that is due, or gives ErrNotFound. Unless it is settled by then,
// it is due again when the lease ends.
func (s Alerts) Take(ctx context.Context, now, leaseEnd time.Time) (alert Alert, err error) {
	err = s.write(ctx, func(t *tx) {
		alert = txOne(ctx, t, scanAlert, `UPDATE alerts SET due_at = $3, attempts = attempts + 1 WHERE id = (`+nextAlert+s.dialect("", " FOR UPDATE SKIP LOCKED")+`)
			RETURNING `+alertColumns, now.UnixMilli(), alertHorizon(now), leaseEnd.UnixMilli())
	})
	return alert, err
}

// Events returns an alert's events, oldest first.
func (s Alerts) Events(ctx context.Context, a Alert) ([]Event, error) {
	return list(ctx, s.reader, scanEvent, selectEvents+` WHERE endpoint_id = $1 AND id BETWEEN $2 AND $3 AND (at = $4 OR $2 = $3) ORDER BY id`,
		a.EndpointID, a.firstEvent, a.lastEvent, a.At.UnixMilli())
}

// Retry sets the time of an alert's next attempt. Refused says that the receiver took issue with this one.
func (s Alerts) Retry(ctx context.Context, a Alert, due time.Time, refused bool) error {
	return s.exec(ctx, `UPDATE alerts SET due_at = $2, refused = $3 WHERE name = $1`, a.Name, due.UnixMilli(), refused)
}

// Settle takes an alert off the queue.
func (s Alerts) Settle(ctx context.Context, a Alert) error {
	return s.exec(ctx, `DELETE FROM alerts WHERE name = $1`, a.Name)
}
