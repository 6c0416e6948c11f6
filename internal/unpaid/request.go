package unpaid

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/endpoint"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/x402"
	"github.com/mcplookout/lookout/probe/observation"
)

// send makes one request, follows its redirects within the origin, and keeps the body of an answer with the wanted status.
func (c *cycle) send(ctx context.Context, attempt *x402.Attempt, u *url.URL, wanted int, limit int64) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, requestTimeout))
	defer cancel()
	for u != nil {
		u = c.hop(ctx, attempt, u, wanted, limit)
	}
	c.over = c.over || attempt.Throttled()
}

// hop returns the address to go on to, if any.
func (c *cycle) hop(ctx context.Context, attempt *x402.Attempt, u *url.URL, wanted int, limit int64) *url.URL {
	trace := &trace{config: &tls.Config{ServerName: u.Hostname(), RootCAs: c.Roots, Time: c.Now}}
	ctx = trace.attach(ctx)
	response, err := c.transport.RoundTrip(c.request(ctx, attempt.Method, u))
	progress := trace.sofar()
	// Behind a load balancer one bad certificate is enough to trip clients.
	if progress.tls != nil && (c.seen.TLS == nil || progress.tlsFailure != "") {
		c.seen.TLS = progress.tls
	}
	if err != nil {
		attempt.Failure, c.over = progress.failure(err), progress.connectedAt.IsZero()
		return nil
	}
	defer response.Body.Close()
	attempt.Status = response.StatusCode
	attempt.Millis = int(time.Since(progress.connectedAt).Milliseconds()) + 1

	switch attempt.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return redirect(attempt, u, response.Header.Get("Location"))
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		if wait, given := fetch.RetryAfter(response.Header, c.Now()); given {
			attempt.RetryAfter = new(int(wait.Round(time.Second).Seconds()))
		}
	case wanted:
		c.keepAnswer(attempt, response, limit)
	}
	// Reading a short remainder lets the next request reuse the connection.
	if response.ContentLength > 0 && response.ContentLength <= 8<<10 {
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return nil
}

func (c *cycle) request(ctx context.Context, method string, u *url.URL) *http.Request {
	// Asking for HTML would draw the middleware's paywall page in place of the terms.
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {cmp.Or(c.UserAgent, "Lookout-Probe")}}
	request := &http.Request{Method: method, URL: u, Header: header}
	if method == http.MethodPost {
		const body = "{}" // always: a catalogue must not choose what we post
		header.Set("Content-Type", "application/json")
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(body))
	}
	return request.WithContext(ctx)
}

func redirect(attempt *x402.Attempt, from *url.URL, location string) *url.URL {
	hop := observation.Redirect{Status: attempt.Status, From: endpoint.Redact(from)}
	to, err := from.Parse(location)
	if err == nil && location != "" {
		if to, err = endpoint.Parse(to.String()); err == nil {
			hop.To = endpoint.Redact(to)
		}
	}
	switch {
	case hop.To == "" || hop.LeavesOrigin():
		attempt.Failure, to = observation.RedirectUnfollowed, nil
	case len(attempt.Redirects) == maxRedirects:
		attempt.Failure, to = observation.TooManyRedirects, nil
	default:
		hop.Followed = true
	}
	attempt.Redirects = append(attempt.Redirects, hop)
	return to
}

func (c *cycle) keepAnswer(attempt *x402.Attempt, response *http.Response, limit int64) {
	if header := response.Header.Get("Payment-Required"); header != "" && attempt.Status == http.StatusPaymentRequired {
		attempt.Header = c.keep([]byte(header))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	start := bytes.TrimLeft(body, "\ufeff \t\r\n")
	switch {
	case len(start) > 0 && start[0] != '{' && start[0] != '[':
	case err != nil:
		attempt.Failure = transferFailure(err)
	case int64(len(body)) > limit:
		attempt.Failure = observation.TooLarge
	case len(start) > 0:
		attempt.Body = c.keep(body)
	}
}

func (c *cycle) keep(body []byte) string {
	digest := canon.Digest(body)
	c.seen.Bodies[digest] = body
	return digest
}
