package record

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
)

// Ping sends one OPTIONS request, and reports whether any HTTP response came, and its Date if it
// had one. It tells our own wrong clock from a certificate that is out of date, and nothing of it is stored.
func (r *Recorder) Ping(ctx context.Context, e store.Endpoint) (date time.Time, answered bool) {
	address, err := url.Parse(e.URL)
	if err != nil {
		return date, false
	}
	address.RawQuery = ""
	date, err = r.ping(ctx, address, e.Trusted, r.options.Now())
	// Our clock is in question, so a chain is verified again as of the day on which it was complete.
	rejection, rejected := errors.AsType[*tls.CertificateVerificationError](err)
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && rejected && invalid.Reason == x509.Expired {
		youngest := slices.MaxFunc(rejection.UnverifiedCertificates, func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) })
		date, err = r.ping(ctx, address, e.Trusted, youngest.NotBefore)
	}
	return date, err == nil
}

func (r *Recorder) ping(ctx context.Context, address *url.URL, trusted bool, verifyAt time.Time) (time.Time, error) {
	policy := netguard.Policy{Allow: r.options.Probe.Allow}
	if trusted {
		policy = policy.Trusting(address)
	}
	transport := policy.ProbeTransport()
	// Every worker may ping at once, outside the bound on the runs' memory.
	transport.DisableKeepAlives, transport.ForceAttemptHTTP2, transport.MaxResponseHeaderBytes = true, false, 16<<10
	transport.TLSClientConfig = &tls.Config{RootCAs: cmp.Or(r.options.Probe.Roots, netguard.Roots()), Time: func() time.Time { return verifyAt }}
	request, err := http.NewRequestWithContext(ctx, http.MethodOptions, address.String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	request.Header.Set("User-Agent", cmp.Or(r.options.Probe.UserAgent, netguard.UserAgent("")))
	response, err := transport.RoundTrip(request)
	if err != nil {
		return time.Time{}, err
	}
	_ = response.Body.Close()
	date, _ := http.ParseTime(response.Header.Get("Date")) // zero if there is none
	return date, nil
}
