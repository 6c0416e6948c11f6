package chain

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/text"
)

// remedy is what can be done about a failed call.
type remedy int

const (
	giveUp      remedy = iota
	narrow             // ask for fewer blocks
	waitAndSee         // throttled or briefly down
	stayShallow        // the provider does not serve blocks this old
)

// providerError is a failed call, in words that hold no part of the provider's URL but its host.
type providerError struct {
	remedy  remedy
	message string
}

func (e *providerError) Error() string { return e.message }

func remedyFor(err error) remedy {
	if failure, ok := errors.AsType[*providerError](err); ok {
		return failure.remedy
	}
	return giveUp
}

// explain classifies a failed call. Providers reuse each other's codes for different
// things (-32602 is a wide range at one and old history at another), so the words decide first.
func (c *Client) explain(method string, err error) error {
	refused, answered := errors.AsType[*refusal](err)
	if !answered {
		refused = &refusal{Message: err.Error()}
	}
	status, code, message := refused.status, refused.Code, refused.Message
	says := func(phrases ...string) bool {
		lower := strings.ToLower(message)
		return answered && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(lower, p) })
	}
	failure := &providerError{}
	switch {
	case says("archive", "pruned", "history"):
		failure.remedy = stayShallow
	case status == http.StatusTooManyRequests, code == -32016, code == -32011,
		says("rate limit", "request limit", "too many requests", "request rate", "per second"):
		failure.remedy = waitAndSee
	case status == http.StatusRequestEntityTooLarge, code == -32614, errors.Is(err, fetch.ErrTooLarge),
		says("range", "results", "response size", "too large", "too many", "timed out", "timeout"):
		failure.remedy = narrow
	case !answered, status >= http.StatusInternalServerError, code == -32005, code == -32603:
		failure.remedy = waitAndSee
	}

	message = c.secrets.Remove(message)
	if status != 0 {
		message = fmt.Sprintf("HTTP %d: %s", status, message)
	}
	failure.message = fmt.Sprintf("%s at %s: %s", method, c.host, text.Line(message, 240))
	return failure
}
