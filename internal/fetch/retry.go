package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/mcplookout/lookout/internal/netguard"
)

const longestRetryAfter = 365 * 24 * time.Hour

// RetryAfter reads the Retry-After header, as seconds or as a date. A date is measured against
// the answer's own Date where there is one, so that a difference between the clocks does not count.
func RetryAfter(header http.Header, now time.Time) (time.Duration, bool) {
	value := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longestRetryAfter.Seconds()) * float64(time.Second)), true
	}
	at, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(max(at.Sub(now), 0), longestRetryAfter), true
}

func passing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= 500 && status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported
}

func permanent(err error) bool {
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	return certificate || errors.Is(err, netguard.ErrRefused) ||
		errors.Is(err, ErrTooLarge) || errors.Is(err, errBadURL) || errors.Is(err, http.ErrSchemeMismatch)
}

// Retry calls try until it succeeds or gives a backoff.Permanent error, within the client's Attempts
// and MaxWait. It never comes back sooner than try says that the server asked.
func (c *Client) Retry(ctx context.Context, try func() (asked time.Duration, err error)) error {
	// Each wait is from half to all of its step, so that many observatories do not come back together.
	waits := &politeBackOff{ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: cmp.Or(c.Backoff, time.Second) * 3 / 4, RandomizationFactor: 1.0 / 3, Multiplier: 2, MaxInterval: cmp.Or(c.MaxWait, 2*time.Minute),
	}}
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		waits.asked, err = try()
		return struct{}{}, err
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(uint(cmp.Or(c.Attempts, 5))), backoff.WithMaxElapsedTime(0))
	return err
}

// politeBackOff treats Retry-After as a floor. The library's own would retry at once on a zero.
type politeBackOff struct {
	backoff.ExponentialBackOff
	asked time.Duration
}

func (p *politeBackOff) NextBackOff() time.Duration {
	if p.asked > p.MaxInterval {
		return backoff.Stop
	}
	return max(p.asked, min(p.ExponentialBackOff.NextBackOff(), p.MaxInterval))
}
