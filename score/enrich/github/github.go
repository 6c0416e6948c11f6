// Package github reads the state of a repository from GitHub's REST API.
package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
)

// DefaultAPI is the address of the public service.
const DefaultAPI = "https://api.github.com"

// maxText bounds the text that is stored of a repository.
const maxText = 4096

// ErrTokenRefused says that no request with this token will succeed.
var ErrTokenRefused = errors.New("GitHub refused the token; replace it or unset it")

// ErrForbidden says that this repository may not be read, as under its organisation's IP allow list. Others may.
var ErrForbidden = errors.New("GitHub refused access to the repository")

// Outcome is what GitHub said of a repository.
type Outcome string

const (
	Found Outcome = "found"
	// Unchanged says that the ETag still holds.
	Unchanged Outcome = "unchanged"
	// NotFound is a deleted repository or a private one: the two look alike.
	NotFound Outcome = "not_found"
	// Blocked is a takedown or a suspension, which can be lifted.
	Blocked Outcome = "blocked"
)

// Repository is the part of GitHub's record that Lookout uses.
type Repository struct {
	ID       int64     `json:"id"`
	FullName string    `json:"full_name"`
	Homepage string    `json:"homepage,omitempty"`
	Archived bool      `json:"archived,omitempty"`
	Disabled bool      `json:"disabled,omitempty"`
	PushedAt time.Time `json:"pushed_at,omitzero"`
}

// Answer is the result of one request. Repository and ETag are set when it is Found.
type Answer struct {
	Outcome    Outcome
	Repository Repository
	ETag       string
	// Wait is set when this request used up the quota.
	Wait time.Duration
}

// Client asks GitHub. GitHub wants one request at a time.
type Client struct {
	Fetch fetch.Client
	API   string
	Token string // optional
	Now   func() time.Time
}

// Repository looks up owner/name, following a rename. With an etag, the request is conditional.
// A rate limit gives a *fetch.ThrottledError that says how long to wait.
func (c *Client) Repository(ctx context.Context, owner, name, etag string) (Answer, error) {
	header := http.Header{}
	header.Set("Accept", "application/vnd.github+json")
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	once := c.Fetch
	once.Attempts = 1 // retrying within a minute of a limit can get a client banned
	response, err := once.Do(ctx, fetch.Request{
		URL:    strings.TrimRight(c.API, "/") + "/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name),
		Header: header, MaxBytes: 1 << 20,
	})
	if response == nil {
		return Answer{}, err
	}

	answer := Answer{Wait: c.untilReset(response.Header)}
	switch status := response.Status; {
	case status == http.StatusNotModified && etag != "":
		answer.Outcome = Unchanged
	case status == http.StatusNotFound && message(response) == "Not Found":
		// Any other 404 is not GitHub's: a wrong address must not read as a deletion.
		answer.Outcome = NotFound
	case status == http.StatusUnavailableForLegalReasons, status == http.StatusForbidden && message(response) == "Repository access blocked":
		answer.Outcome = Blocked
	case status == http.StatusUnauthorized && c.Token != "":
		return Answer{}, ErrTokenRefused
	case status == http.StatusForbidden && !throttled(response) && message(response) != "":
		return Answer{}, fmt.Errorf("%w: %w", ErrForbidden, response.Err())
	case throttled(response):
		wait, asked := fetch.RetryAfter(response.Header, c.Now())
		if !asked {
			wait = max(answer.Wait, time.Minute)
		}
		return Answer{}, &fetch.ThrottledError{URL: response.URL, Status: status, RetryAfter: wait}
	default:
		if err := response.JSON(&answer.Repository); err != nil {
			return Answer{}, err
		}
		if answer.Repository.ID == 0 || answer.Repository.FullName == "" {
			return Answer{}, fmt.Errorf("%s did not answer with a repository", response.URL)
		}
		answer.Outcome, answer.ETag = Found, response.Header.Get("ETag")
		if len(answer.Repository.FullName)+len(answer.Repository.Homepage)+len(answer.ETag) > maxText {
			return Answer{}, fmt.Errorf("%s answered with a name, homepage and ETag of over %d bytes", response.URL, maxText)
		}
	}
	return answer, nil
}

// throttled tells a rate limit from GitHub's other 403s. A secondary limit may show in the message alone.
func throttled(response *fetch.Response) bool {
	if response.Status != http.StatusForbidden {
		return response.Status == http.StatusTooManyRequests
	}
	said := strings.ToLower(message(response))
	return response.Header.Get("Retry-After") != "" || response.Header.Get("X-Ratelimit-Remaining") == "0" ||
		strings.Contains(said, "rate limit") || strings.Contains(said, "abuse detection")
}

// untilReset is the time until a quota that is used up is renewed, and otherwise zero.
func (c *Client) untilReset(header http.Header) time.Duration {
	reset, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	if err != nil || header.Get("X-Ratelimit-Remaining") != "0" {
		return 0
	}
	return min(max(time.Unix(reset, 0).Sub(c.Now()), time.Second), time.Hour)
}

func message(response *fetch.Response) string {
	var body struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(response.Body, &body) // a body of another shape has no message
	return body.Message
}
