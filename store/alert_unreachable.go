package store

import (
	"context"
	"slices"
)

const (
	// outageSetting holds the name of an outage's alert for as long as the outage lasts, so that it has only one.
	outageSetting = "outage_alert"
	// mostUnreachable bounds the endpoints of one alert.
	mostUnreachable = 1000
)

// endOutage goes by runs that show the network to work again.
func (t *tx) endOutage(ctx context.Context, runs []*pendingRun) {
	if slices.ContainsFunc(runs, func(p *pendingRun) bool {
		return !p.Run.VantageFault && (p.Remote || p.lease.Endpoint.State.faultAlerted)
	}) {
		t.exec(ctx, `DELETE FROM settings WHERE name = $1`, outageSetting)
	}
}

// alertUnreachable queues the outage's alert, or adds to it while it waits. It reports whether the alert names the run's endpoint.
func (t *tx) alertUnreachable(ctx context.Context, p *pendingRun) bool {
	id := p.lease.Endpoint.ID
	if t.ids(ctx, `SELECT id FROM endpoints WHERE id = $1 AND `+alertsWanted, id) == nil {
		return false
	}
	if name := newAlertName(); t.change(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, outageSetting, name) > 0 {
		t.queueAlert(ctx, Alert{Name: name, EndpointID: id, At: p.Run.ObservedAt})
	}
	for _, alert := range txList(ctx, t, scanAlert, `SELECT `+alertColumns+` FROM alerts
		WHERE name = (SELECT value FROM settings WHERE name = $1)`+t.forUpdate(), outageSetting) {
		for _, id := range p.Unreachable {
			if len(alert.Unreachable) < mostUnreachable && !slices.Contains(alert.Unreachable, id) {
				alert.Unreachable = append(alert.Unreachable, id)
			}
		}
		t.exec(ctx, `UPDATE alerts SET unreachable = $2 WHERE name = $1`, alert.Name, t.pack(alert.Unreachable))
		return slices.Contains(alert.Unreachable, id)
	}
	return false
}
