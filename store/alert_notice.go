package store

import (
	"context"
	"time"
)

// Notice is an alert about something that is no change of the server's, and so is in no history.
type Notice struct {
	Type string `json:"type"`
	// Summary is in our own words.
	Summary string `json:"summary"`
}

// The types of notice.
const (
	NoticeLoginNeeded         = "endpoint.login_needed"
	NoticeCertificateExpiring = "endpoint.certificate_expiring"
)

// SetCredentialFault says why an endpoint's credentials cannot be used, or with "" that they can.
// It queues one alert for as long as they cannot.
func (s Endpoints) SetCredentialFault(ctx context.Context, id int64, why string, now time.Time) error {
	return s.write(ctx, func(t *tx) {
		const set = `UPDATE endpoints SET credential_fault = $2 WHERE id = $1`
		if why != "" && t.change(ctx, set+` AND credential_fault IS NULL`, id, storable(why)) > 0 {
			t.notify(ctx, id, now, Notice{NoticeLoginNeeded, why})
		}
		t.exec(ctx, set, id, nullable(storable(why)))
	})
}

// SetCertificateExpiring queues one alert with this warning, until it is called with none.
func (s Endpoints) SetCertificateExpiring(ctx context.Context, id int64, warning string, now time.Time) error {
	return s.write(ctx, func(t *tx) {
		changed := t.change(ctx, `UPDATE endpoints SET certificate_expiring = $2 WHERE id = $1 AND certificate_expiring <> $2`, id, warning != "")
		if changed > 0 && warning != "" {
			t.notify(ctx, id, now, Notice{NoticeCertificateExpiring, warning})
		}
	})
}

func (t *tx) notify(ctx context.Context, endpointID int64, at time.Time, notice Notice) {
	name := newAlertName()
	t.queueAlert(ctx, Alert{Name: name, EndpointID: endpointID, At: at})
	t.exec(ctx, `UPDATE alerts SET notice = $2 WHERE name = $1`, name, t.pack(notice))
}
