package probe

import (
	"cmp"
	"crypto/tls"
	"net/url"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/internal/diagnose"
	"github.com/mcplookout/lookout/probe/observation"
)

// secure runs the TLS handshake with ordinary verification.
func (w *web) secure(conn *connection, u *url.URL) observation.Failure {
	config := &tls.Config{ServerName: u.Hostname(), RootCAs: cmp.Or(w.opts.Roots, netguard.Roots()), Time: w.opts.Now, NextProtos: []string{"http/1.1"}}
	if !w.record.Credentials {
		// With no secret to keep, a post-quantum key would only cost time.
		config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	}
	secured := tls.Client(conn.socket, config)
	_ = secured.SetDeadline(w.deadline)
	err := secured.Handshake()
	if w.trace != nil && w.trace.TLSHandshakeDone != nil {
		w.trace.TLSHandshakeDone(secured.ConnectionState(), err)
	}
	outcome, failure := diagnose.Handshake(secured.ConnectionState(), err, config)
	if err == nil {
		conn.Conn = secured
	}
	// Behind a load balancer one bad certificate is enough to trip clients.
	if outcome != nil && !w.discoveringAuth && (w.record.TLS == nil || failure != "") {
		w.record.TLS = outcome
	}
	return failure
}
