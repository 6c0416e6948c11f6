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
	waiting := txList(ctx, t, scanAlert, `SELECT `+alertColumns+` FROM alerts WHERE name = (SELECT value FROM settings WHERE name = $1)`+t.forUpdate(), outageSetting)
	if len(waiting) == 0 {
		return false
	}
	named := waiting[0].Unreachable
	for _, other := range p.Unreachable {
		if len(named) < mostUnreachable && !slices.Contains(named, other) {
			named = append(named, other)
		}
	}
	t.exec(ctx, `UPDATE alerts SET unreachable = $2 WHERE name = $1`, waiting[0].Name, t.pack(named))
	return slices.Contains(named, id)
}
