package record

import (
	"context"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

// certificateWarning is how long before a certificate expires the operator is alerted.
const certificateWarning = 14 * 24 * time.Hour

// noteNetwork comes before a run is stored, so that what a non-public address showed is never public.
func (r *Recorder) noteNetwork(ctx context.Context, e store.Endpoint, rec *Run) error {
	if e.Network == store.Internal {
		return nil
	}
	network := store.NetworkOf(ctx, e.URL)
	if network == "" && e.Network == "" && rec.Run.Outcome.Answered() {
		network = store.Internal // only a proxy knows the name
	}
	if network == "" || network == e.Network {
		return ctx.Err()
	}
	return r.options.Ledger.Archive.Endpoints.SetNetwork(ctx, e.ID, network)
}

// noteCertificate alerts once, and again only after a certificate with more time left: a server
// whose certificates all last a few days is not worth an alert for each.
func (r *Recorder) noteCertificate(ctx context.Context, e store.Endpoint, rec *Run) error {
	certificate := rec.Certificate
	if certificate == nil || len(certificate.Problems) > 0 || rec.Run.VantageFault {
		return nil
	}
	var warning string
	if left := certificate.NotAfter.Sub(rec.Run.ObservedAt); left <= certificateWarning {
		warning = "its certificate expires on " + text.Moment(certificate.NotAfter)
	}
	if e.CertificateExpiring == (warning != "") {
		return nil
	}
	return r.options.Ledger.Archive.Endpoints.SetCertificateExpiring(ctx, e.ID, warning, rec.Run.ObservedAt)
}
