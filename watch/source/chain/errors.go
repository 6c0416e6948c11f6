package chain

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/rpc"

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
	status, code, message, answered := unpack(err)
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

// unpack finds the JSON-RPC error, which go-ethereum leaves unparsed when the status is not 2xx.
func unpack(err error) (status, code int, message string, answered bool) {
	if reply, ok := errors.AsType[rpc.HTTPError](err); ok {
		var body struct {
			Error struct {
				Code    int
				Message string
			}
		}
		if json.Unmarshal(reply.Body, &body) != nil || body.Error.Message == "" {
			return reply.StatusCode, 0, http.StatusText(reply.StatusCode), true
		}
		return reply.StatusCode, body.Error.Code, body.Error.Message, true
	}
	if reply, ok := errors.AsType[rpc.Error](err); ok {
		return 0, reply.ErrorCode(), reply.Error(), true
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return 0, 0, "the reply is not JSON-RPC; check the address", true
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return 0, 0, err.Error(), false
}
