package probe

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe/observation"
)

// ErrLoginNeeded is wrapped by the error of a run whose token no longer works and cannot be renewed.
var ErrLoginNeeded = errors.New("log in again")

// TokenSource gives the bearer token for one URL.
type TokenSource interface {
	// Token returns a token that is believed to work. Unless refused is empty, it is a token that
	// the server has just turned away.
	Token(ctx context.Context, refused string) (string, error)
}

// runWithToken returns no observation of a refused token: that says nothing about the server.
func runWithToken(ctx context.Context, opts Options) (*observation.Observation, error) {
	if opts.Tokens == nil || opts.URL == "" || hasOwnAuthorization(opts) {
		return runOnce(ctx, opts)
	}
	var token, target string
	for range 2 {
		var err error
		if token, err = opts.Tokens.Token(ctx, token); err != nil {
			return nil, err
		}
		opts.Header.Set("Authorization", "Bearer "+token)
		if err := opts.completeHeader(); err != nil {
			return nil, err
		}
		seen, err := runOnce(ctx, opts)
		if err != nil || seen.Challenge() == nil {
			return seen, err
		}
		target = redact.URL(seen.Target)
	}
	return nil, fmt.Errorf("%s refuses the login's token, even a new one; %w", target, ErrLoginNeeded)
}

func runOnce(ctx context.Context, opts Options) (*observation.Observation, error) {
	return limit.Fit(ctx, func(ctx context.Context) (*observation.Observation, error) { return attempt(ctx, opts) })
}

func hasOwnAuthorization(opts Options) bool {
	target, err := netguard.ParseURL(opts.URL)
	return opts.Header.Get("Authorization") != "" || err == nil && target.User != nil
}
