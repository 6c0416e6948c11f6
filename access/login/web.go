package login

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	requestTimeout = 30 * time.Second
	maxRedirects   = 5
)

// reach says where the addresses that a server names may lead.
type reach struct {
	policy netguard.Policy
	// internal lets them be private, since the server itself is.
	internal bool
}

func (r reach) client() *http.Client {
	return &http.Client{Transport: r, Timeout: requestTimeout, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		// What is posted is a secret, for the address that the metadata named.
		if via[0].Method != http.MethodGet || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// trustedClient is for the endpoints that were accepted at the login.
func (*record) trustedClient() *http.Client { return reach{internal: true}.client() }

func (r reach) RoundTrip(request *http.Request) (*http.Response, error) {
	address, err := secureURL(request.URL.String())
	if err != nil {
		return nil, err
	}
	policy := r.policy
	policy.ProxyByName = true // the certificate must match the name, whichever address the proxy finds
	if r.internal {
		policy = policy.Trusting(address)
	}
	request = request.Clone(request.Context())
	request.Close = true
	request.Header.Set("User-Agent", netguard.UserAgent(""))
	// Some token endpoints answer with a form unless JSON is asked for.
	request.Header.Set("Accept", "application/json")
	return policy.Client().Transport.RoundTrip(request)
}

// secureURL refuses an address to which secrets would travel in the clear.
func secureURL(raw string) (*url.URL, error) {
	address, err := netguard.ParseURL(raw)
	if err == nil && address.Scheme != "https" && !isLoopback(address) {
		return nil, fmt.Errorf("%s is neither https nor on this machine, so tokens would travel unencrypted", netguard.Origin(address))
	}
	return address, err
}

func isLoopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && (addr.IsLoopback() || addr.IsUnspecified())
}

// shown is an address that a server named, as it may be printed.
func shown(raw string) string {
	raw, _, _ = strings.Cut(raw, "?")
	return text.Line(raw, 200)
}

func unreachable(address string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, netguard.ErrRefused) {
		return fmt.Errorf("%s: %w; if that private address is your own, name its range with --allow-net", shown(address), err)
	}
	return fmt.Errorf("%s: %w", shown(address), printable{err})
}

// printable is an error that may quote a server.
type printable struct{ error }

func (p printable) Error() string { return text.Line(p.error.Error(), 400) }
func (p printable) Unwrap() error { return p.error }
