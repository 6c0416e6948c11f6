package record

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/store"
)

// Knock sends one OPTIONS request, and reports whether any HTTP response came. It tells our own
// outage from a server's, and nothing of it is stored.
func (r *Recorder) Knock(ctx context.Context, e store.Endpoint) bool {
	address, err := url.Parse(e.URL)
	if err != nil {
		return false
	}
	policy := netguard.Policy{Allow: r.options.Probe.Allow}
	if e.Trusted {
		policy = policy.Trusting(address)
	}
	transport := policy.Transport()
	transport.DisableKeepAlives = true
	transport.TLSClientConfig = &tls.Config{RootCAs: r.options.Probe.Roots, Time: r.options.Now}
	request, err := http.NewRequestWithContext(ctx, http.MethodOptions, e.URL, nil)
	if err != nil {
		return false
	}
	request.Header.Set("User-Agent", netguard.UserAgent(r.options.Probe.PublicURL))
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return true
}
