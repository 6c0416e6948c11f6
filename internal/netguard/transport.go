package netguard

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Transport is an http.Transport that connects with Policy.Dial. Its own Proxy setting stays unset:
// that would have the proxy connect in the guard's place.
type Transport struct{ *http.Transport }

// dialing is a request, as the dialer sees it.
type dialing struct {
	url *url.URL
	// pending counts the dials that have not given a connection.
	pending atomic.Int32
}

type dialingKey struct{}

// ProbeTransport is for the requests of a run, whose caller adjusts it. All else uses Client.
func (p Policy) ProbeTransport() Transport {
	return Transport{&http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			request := ctx.Value(dialingKey{}).(*dialing)
			request.pending.Add(1)
			conn, err := p.Dial(ctx, request.url)
			if err == nil {
				request.pending.Add(-1)
			}
			return conn, err
		},
		TLSClientConfig:        &tls.Config{RootCAs: Roots()},
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		IdleConnTimeout:        30 * time.Second,
		MaxIdleConns:           64,
		MaxResponseHeaderBytes: 256 << 10,
	}}
}

// RoundTrip also lays a deadline that passes while the proxy is awaited at the proxy's door.
func (t Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	dial := &dialing{url: request.URL}
	response, err := t.Transport.RoundTrip(request.WithContext(context.WithValue(request.Context(), dialingKey{}, dial)))
	if errors.Is(err, context.DeadlineExceeded) && dial.pending.Load() > 0 {
		if via, _ := proxyFor(request.URL); via != nil {
			return nil, fmt.Errorf("%w %s: it did not connect in time", ErrProxy, via.Host)
		}
	}
	return response, withTrustHint(err)
}

// Client makes the HTTP client for every request that is no part of a run. Give each request a deadline.
func (p Policy) Client() *http.Client {
	return &http.Client{Transport: &currentTransport{policy: p}}
}

// currentTransport follows the authorities, which an archive can name after a client was made.
type currentTransport struct {
	policy Policy

	mu        sync.Mutex
	roots     *x509.CertPool
	transport Transport
}

func (c *currentTransport) get() Transport {
	c.mu.Lock()
	defer c.mu.Unlock()
	if roots := Roots(); c.transport.Transport == nil || c.roots != roots {
		c.roots, c.transport = roots, c.policy.ProbeTransport()
	}
	return c.transport
}

func (c *currentTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return c.get().RoundTrip(request)
}

func (c *currentTransport) CloseIdleConnections() { c.get().CloseIdleConnections() }
