// Package fetch is the HTTP client for services that Lookout relies on, such as catalogues and other
// observatories: it names us, caps bodies, and retries politely. The probes do not use it.
package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/mcplookout/lookout/internal/canon"
)

// Client makes requests. Only HTTP is required. It is safe for concurrent use, and may be copied
// to change a setting.
type Client struct {
	HTTP      *http.Client  // made by netguard
	UserAgent string        // default "Lookout"
	Attempts  int           // tries of one request; default 5
	Timeout   time.Duration // for one try, its body included; default 30 s
	Backoff   time.Duration // the first wait, doubled after each try; default 1 s
	MaxWait   time.Duration // a longer Retry-After gives a ThrottledError at once; default 2 min
	// SecretPath leaves the path out of errors and of Response.URL, since it may hold a key.
	SecretPath bool
	// MaxValues, if set, bounds the values in a JSON answer, as counted by its commas and opening brackets.
	MaxValues int
}

// Request is one request. It is sent again after a failure, so it must be safe to repeat.
type Request struct {
	Method   string // default GET
	URL      string
	Header   http.Header
	Body     []byte
	MaxBytes int64 // of the answer, after decompression; default 16 MiB
}

// Response is an answer that was read in full.
type Response struct {
	URL    string // where the answer came from, after redirects, without its query or credentials
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request, and retries network errors, 408, 429 and passing 5xx statuses.
//
// Any other status is returned with no error: see Response.Err. When the tries run out on a
// status, the last response comes with a *ThrottledError or a *StatusError.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	var response *Response
	err := c.Retry(ctx, func() (asked time.Duration, err error) {
		switch response, err = c.try(ctx, request); {
		case err != nil && (ctx.Err() != nil || permanent(err)):
			return 0, backoff.Permanent(err)
		case err != nil || !passing(response.Status):
			return 0, err
		}
		asked, given := RetryAfter(response.Header, time.Now())
		if given || response.Status == http.StatusTooManyRequests {
			return asked, &ThrottledError{URL: response.URL, Status: response.Status, RetryAfter: asked}
		}
		return 0, response.Err()
	})
	return response, err
}

// GetJSON fetches url and decodes its 2xx answer into v.
func (c *Client) GetJSON(ctx context.Context, url string, v any) error {
	response, err := c.Do(ctx, Request{URL: url})
	if err != nil {
		return err
	}
	return response.JSON(v)
}

// Err returns a *StatusError unless the status is 2xx.
func (r *Response) Err() error {
	if r.Status >= 200 && r.Status < 300 {
		return nil
	}
	return &StatusError{URL: r.URL, Status: r.Status}
}

// JSON decodes a 2xx answer into v, and returns Err for any other.
func (r *Response) JSON(v any) error {
	if err := r.Err(); err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(r.Body, []byte("\ufeff")), v); err != nil {
		return fmt.Errorf("%s did not answer with the JSON expected: %w", r.URL, err)
	}
	return nil
}

func (c *Client) try(ctx context.Context, request Request) (*Response, error) {
	timeout := cmp.Or(c.Timeout, 30*time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no complete answer within %v: %w", timeout, context.DeadlineExceeded))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodGet), request.URL, bytes.NewReader(request.Body))
	if err != nil || req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return nil, errBadURL
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", cmp.Or(c.UserAgent, "Lookout"))
	if len(request.Body) > 0 {
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, request.Header)

	resp, err := c.HTTP.Do(req)
	if err != nil && strings.Contains(err.Error(), "headers exceeded") { // the transport has no error value for it
		return nil, fmt.Errorf("%s: %w: %w", c.shown(req.URL), ErrTooLarge, withoutURL(err))
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", c.shown(req.URL), withoutURL(err))
	}
	defer resp.Body.Close()
	if resp.Request != nil {
		req = resp.Request
	}
	limit := cmp.Or(request.MaxBytes, 16<<20)
	body, err := io.ReadAll(io.LimitReader(resp.Body, limit+1))
	if err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", c.shown(req.URL), err)
	}
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("%s: %w (over %d bytes)", c.shown(req.URL), ErrTooLarge, limit)
	}
	if c.MaxValues > 0 && canon.CountValues(body) > c.MaxValues {
		return nil, fmt.Errorf("%s: %w (over %d JSON values)", c.shown(req.URL), ErrTooLarge, c.MaxValues)
	}
	return &Response{URL: c.shown(req.URL), Status: resp.StatusCode, Header: resp.Header, Body: body}, nil
}
