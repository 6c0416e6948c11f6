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
	NoticeLoginUnavailable    = "endpoint.login_unavailable"
	NoticeCertificateExpiring = "endpoint.certificate_expiring"
)

// SetCredentialFault says why an endpoint's credentials cannot be used, or with no notice that they can.
// It queues one alert for as long as they cannot, and a second if what could have passed turns out to need a person.
func (s Endpoints) SetCredentialFault(ctx context.Context, id int64, fault Notice, now time.Time) error {
	return s.write(ctx, func(t *tx) {
		if fault.Type == "" {
			t.exec(ctx, `UPDATE endpoints SET credential_fault = NULL, credential_alert = NULL WHERE id = $1`, id)
			return
		}
		if t.change(ctx, `UPDATE endpoints SET credential_alert = $2 WHERE id = $1 AND coalesce(credential_alert, '') NOT IN ($2, $3)`, id, fault.Type, NoticeLoginNeeded) > 0 {
			t.notify(ctx, id, now, fault)
		}
		t.exec(ctx, `UPDATE endpoints SET credential_fault = $2 WHERE id = $1`, id, storable(fault.Summary))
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
