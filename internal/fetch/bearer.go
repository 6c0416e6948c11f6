package fetch

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
)

// ObservatoryClient returns a client for an observatory that the user named. It gives the token,
// if there is one, to that origin and no other.
func ObservatoryClient(address *url.URL, token string) *http.Client {
	client := netguard.Policy{}.Trusting(address).Client()
	if token = strings.TrimSpace(token); token != "" {
		client.Transport = bearer{client.Transport, netguard.Origin(address), token}
	}
	return client
}

type bearer struct {
	next          http.RoundTripper
	origin, token string
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if netguard.Origin(r.URL) == b.origin {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+b.token)
	}
	return b.next.RoundTrip(r)
}
