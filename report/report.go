// Package report holds the views of the archive that the MCP tools, the API, the pages and the
// commands all show. A view holds facts and no score.
//
// Untrusted text is in the fields named untrusted_…, in refs and URLs, and as tool names and JSON
// paths within the messages of checks. Every view escapes and caps all of it.
package report

import (
	"context"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// Audience is who reads a view.
type Audience int

const (
	// Agents get the finding in place of text that tripped the hygiene check, and at most MaxJSON bytes.
	Agents Audience = iota
	// People see such text, escaped, beside its finding, and get views that are not cut to size.
	People
)

// Views reads one archive for one audience. It is safe for concurrent use.
type Views struct {
	// Project, if set before the first use, gives the servers of the caller's own project.
	Project func(context.Context) ([]Local, error)

	store    *store.Store
	log      ledger.Log
	audience Audience
	// summaries holds what search says of a tool list, by the list's digest.
	summaries *lru.Cache[string, string]
	// states holds decoded states by endpoint: decoding is the dearest step of a lookup, and a few servers draw most.
	states                   *lru.Cache[int64, decodedState]
	overview, publicOverview keptOverview
}

// New returns the views of a log's archive, by the log's clock.
func New(log ledger.Log, audience Audience) *Views {
	if log.Now == nil {
		log.Now = time.Now
	}
	summaries, _ := lru.New[string, string](4096) // only a size below one fails
	states, _ := lru.New[int64, decodedState](1024)
	return &Views{store: log.Archive, log: log, audience: audience, summaries: summaries, states: states}
}

// Now is the time by which the views judge staleness.
func (v *Views) Now() time.Time { return v.log.Now() }

// ArgumentError is a question that cannot be answered as it was put. Its text is for the caller.
// Any other error of a view is trouble with the archive.
type ArgumentError string

func (e ArgumentError) Error() string { return string(e) }

func badArgument(format string, args ...any) error {
	return ArgumentError(fmt.Sprintf(format, args...))
}

// limitOf applies the default to a limit that was not given.
func limitOf(limit, usual, most int) (int, error) {
	if limit < 0 || limit > most {
		return 0, badArgument("limit must be from 1 to %d; leave it out for %d", most, usual)
	}
	if limit == 0 {
		return usual, nil
	}
	return limit, nil
}

// known gives nil, which is null in JSON, for the zero value.
func known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func knownTime(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }
