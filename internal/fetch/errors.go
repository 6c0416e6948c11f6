package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// ErrTooLarge is wrapped by the error for an answer over Request.MaxBytes or Client.MaxValues.
var ErrTooLarge = errors.New("the answer is too large")

var errBadURL = errors.New("the source's address is not an http or https URL")

// StatusError is an answer whose status is not 2xx. Its message holds none of the server's text.
type StatusError struct {
	URL    string
	Status int
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.URL, e.Status, http.StatusText(e.Status)))
}

// ThrottledError says that a source wants us to come back later.
type ThrottledError struct {
	URL        string
	Status     int
	RetryAfter time.Duration // zero if it did not say
}

func (e *ThrottledError) Error() string {
	when := "later"
	if e.RetryAfter > 0 {
		when = "in " + e.RetryAfter.Round(time.Second).String()
	}
	return fmt.Sprintf("%s asks us to slow down (%d); try again %s", e.URL, e.Status, when)
}

// shown leaves out the parts of a URL where keys are usually put.
func (c *Client) shown(u *url.URL) string {
	if c.SecretPath {
		return u.Scheme + "://" + u.Host
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
