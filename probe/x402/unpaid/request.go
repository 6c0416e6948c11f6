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
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe/internal/diagnose"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

// send makes one request, follows its redirects within the origin, and keeps the body of an answer with the wanted status.
func (c *cycle) send(ctx context.Context, attempt *x402.Attempt, u *url.URL, wanted int, most int) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	if c.avoids(u) {
		attempt.Failure = observation.AddressRefused
		return
	}
	for u != nil {
		u = c.hop(ctx, attempt, u, wanted, most)
	}
	c.over = c.over || attempt.Throttled()
}

func (c *cycle) avoids(u *url.URL) bool { return c.Avoid != nil && c.Avoid(u) }

// hop returns the address to go on to, if any.
func (c *cycle) hop(ctx context.Context, attempt *x402.Attempt, u *url.URL, wanted int, most int) *url.URL {
	trace := &trace{head: c.head, config: &tls.Config{ServerName: u.Hostname(), RootCAs: c.Roots, Time: c.Now}}
	ctx = trace.attach(ctx)
	c.head.Begin()
	response, err := c.transport.RoundTrip(c.request(ctx, attempt.Method, u))
	c.head.End()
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
		return c.redirect(attempt, u, response.Header.Get("Location"))
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		attempt.RetryAfter = diagnose.RetryAfter(response.Header, c.Now())
	case wanted:
		c.keepAnswer(ctx, attempt, response, most)
	}
	// Reading a short remainder lets the next request reuse the connection.
	if response.ContentLength > 0 && response.ContentLength <= 8<<10 {
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return nil
}

func (c *cycle) request(ctx context.Context, method string, u *url.URL) *http.Request {
	// Asking for HTML would draw the middleware's paywall page in place of the terms.
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {cmp.Or(c.UserAgent, netguard.UserAgent(""))}}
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

func (c *cycle) redirect(attempt *x402.Attempt, from *url.URL, location string) *url.URL {
	hop := observation.Redirect{Status: attempt.Status, From: redact.RecordedURL(from)}
	to, err := from.Parse(location)
	if err == nil && location != "" {
		if to, err = netguard.ParseURL(to.String()); err == nil {
			hop.To = redact.RecordedURL(to)
		}
	}
	switch {
	case hop.To == "" || hop.LeavesOrigin():
		attempt.Failure, to = observation.RedirectUnfollowed, nil
	case c.avoids(to):
		attempt.Failure, to = observation.AddressRefused, nil
	case len(attempt.Redirects) == c.limits.Redirects:
		attempt.Failure, to = observation.TooManyRedirects, nil
	default:
		hop.Followed = true
	}
	attempt.Redirects = append(attempt.Redirects, hop)
	return to
}

func (c *cycle) keepAnswer(ctx context.Context, attempt *x402.Attempt, response *http.Response, most int) {
	if header := response.Header.Get("Payment-Required"); header != "" && attempt.Status == http.StatusPaymentRequired {
		attempt.Header = c.keep([]byte(header))
	}
	body, err := io.ReadAll(io.LimitReader(limit.Reader(ctx, response.Body), int64(most)+1))
	start := bytes.TrimLeft(body, "\ufeff \t\r\n")
	switch {
	case len(start) > 0 && start[0] != '{' && start[0] != '[':
		// The transport takes off the one gzip that it asked for, and that header with it.
		if diagnose.NamesCompression(response.Header.Get("Content-Encoding")) || bytes.HasPrefix(body, []byte("\x1f\x8b")) {
			attempt.Failure = observation.UnreadableEncoding
		}
	case err != nil:
		attempt.Failure = transferFailure(err)
	case len(body) > most:
		attempt.Failure = observation.TooLarge
	case len(start) > 0 && limit.ChargeValues(ctx, min(canon.CountValues(body), c.limits.Values)) == nil:
		attempt.Body = c.keep(body)
	}
}

func (c *cycle) keep(body []byte) string {
	digest := canon.Digest(body)
	c.seen.Bodies[digest] = body
	return digest
}
