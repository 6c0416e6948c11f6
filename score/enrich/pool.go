package enrich

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/score/enrich/github"
)

const (
	// mostFailures in a row leave a server alone for the rest of the round.
	mostFailures = 3
	retryAfter   = 6 * time.Hour
	longestPause = day
)

// lookup is how a pool looks up one name.
type lookup struct {
	// server names the one of the service's servers that will be asked, if it has several.
	server func(ctx context.Context, name string) (string, error)
	// ask updates the name's record in memory. wait is set if that used up the quota.
	ask func(ctx context.Context, name string) (wait time.Duration, err error)
	// save stores the record, after ask succeeded or with the problem that it had.
	save func(ctx context.Context, name, problem string) error
}

// pool sends one service its requests, one at a time.
type pool struct {
	Progress
	*round
	quota string
	pace  *rate.Limiter
	// closed holds the servers that are not asked again in this round.
	closed   map[string]bool
	failures map[string]int
}

func (r *round) newPool(service, quota string, gap time.Duration) *pool {
	return &pool{
		Progress: Progress{Service: service}, round: r,
		quota:  canon.Digest([]byte(quota)), // an address can hold a key
		pace:   rate.NewLimiter(rate.Every(cmp.Or(r.Gap, gap)), 1),
		closed: map[string]bool{}, failures: map[string]int{},
	}
}

// run looks the names up as far as it may, and records how the service stands.
func (l *pool) run(ctx context.Context, names []string, e lookup) error {
	l.Waiting = len(names)
	for _, name := range names {
		if l.closed[l.server("")] || time.Now().After(l.deadline) {
			break
		}
		if err := l.visit(ctx, name, e); err != nil {
			return err
		}
	}
	return put(ctx, l.Store.Scores, services, l.Now(), map[string]serviceRecord{l.Service: {At: l.Now(), Problem: l.Problem}})
}

// server names one of the service's servers, or for "" its main one.
func (l *pool) server(address string) string { return l.Service + " at " + cmp.Or(address, "home") }

func (l *pool) visit(ctx context.Context, name string, e lookup) error {
	server := l.server("")
	if e.server != nil {
		address, err := e.server(ctx, name)
		if err != nil {
			return l.close(ctx, server, err)
		}
		server = l.server(address)
	}
	if _, seen := l.closed[server]; !seen {
		// A rate limit from an earlier round, or another process, may still hold.
		standing, err := services.Get(ctx, l.Store.Scores, server)
		if err != nil {
			return err
		}
		left := standing.Until.Sub(l.Now())
		if l.closed[server] = standing.Quota == l.quota && left > 0 && left <= longestPause; l.closed[server] {
			l.Problem = standing.Problem
		}
	}
	if l.closed[server] {
		return nil
	}
	return l.lookUp(ctx, server, name, e)
}

func (l *pool) lookUp(ctx context.Context, server, name string, e lookup) error {
	if err := l.pace.Wait(ctx); err != nil {
		return err
	}
	wait, err := e.ask(ctx, name)
	_, throttled := errors.AsType[*fetch.ThrottledError](err)
	if throttled || errors.Is(err, github.ErrTokenRefused) || ctx.Err() != nil {
		return l.close(ctx, server, err)
	}
	l.Waiting--
	l.count()
	if err != nil {
		l.Failed++
		l.Problem = l.describe(err)
		l.Log.Debug().Err(err).Str("service", l.Service).Msg("a lookup failed")
		if saveErr := e.save(ctx, name, l.Problem); saveErr != nil {
			return saveErr
		}
		if errors.Is(err, github.ErrForbidden) {
			return nil // the server is sound, and one organisation can fill the head of the queue
		}
		if l.failures[server]++; l.failures[server] >= mostFailures {
			return l.close(ctx, server, err)
		}
		return nil
	}
	l.Answered++
	l.failures[server] = 0
	if err := e.save(ctx, name, ""); err != nil || wait == 0 {
		return err
	}
	return l.close(ctx, server, &fetch.ThrottledError{URL: l.Service, RetryAfter: wait})
}

// close leaves a server alone for this round, or for as long as it asked, and records why.
func (l *pool) close(ctx context.Context, server string, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	standing := serviceRecord{At: l.Now(), Quota: l.quota, Problem: l.describe(cause)}
	if throttled, ok := errors.AsType[*fetch.ThrottledError](cause); ok {
		standing.Until = standing.At.Add(min(max(throttled.RetryAfter, time.Minute), longestPause))
		standing.Problem += " until " + standing.Until.UTC().Format("2006-01-02 15:04 UTC")
		if l.Service == serviceGitHub && l.GitHubToken == "" {
			standing.Problem += "; a token in GITHUB_TOKEN raises it"
		}
	} else {
		l.Log.Warn().Err(cause).Str("service", l.Service).Msg("leaving a service alone for this round")
	}
	l.closed[server], l.Problem = true, standing.Problem
	return put(ctx, l.Store.Scores, services, l.Now(), map[string]serviceRecord{server: standing})
}

// describe words a failure for public answers, which must not show the operator's addresses.
func (l *pool) describe(err error) string {
	if _, ok := errors.AsType[*fetch.ThrottledError](err); ok {
		return l.Service + "'s rate limit holds"
	}
	if status, ok := errors.AsType[*fetch.StatusError](err); ok {
		return fmt.Sprintf("%s answered with status %d", l.Service, status.Status)
	}
	if errors.Is(err, github.ErrTokenRefused) {
		return github.ErrTokenRefused.Error()
	}
	return l.Service + " gave no usable answer"
}
