// Package station is an observatory inside a test: a real archive, ring and recorder that watch one mock server.
package station

import (
	"cmp"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/keyring"
	"github.com/mcplookout/lookout/internal/ledger"
	"github.com/mcplookout/lookout/internal/record"
	"github.com/mcplookout/lookout/internal/replay"
	"github.com/mcplookout/lookout/internal/store"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/tracking"
	"github.com/mcplookout/lookout/keys"
)

// Station makes runs on request, an hour apart by its own clock.
type Station struct {
	ledger.Log
	Server *testbed.Server
	// Dir is the data folder.
	Dir string

	t     testing.TB
	hours atomic.Int64
}

const endpointID = 1

// New opens an archive, in a new folder unless options name one, and tracks a new mock server in it.
func New(t testing.TB, options store.Options) *Station {
	t.Helper()
	options.Dir = cmp.Or(options.Dir, t.TempDir())
	s := &Station{Server: testbed.NewServer(t), Dir: options.Dir, t: t}
	archive := Must(store.Open(t.Context(), options))
	t.Cleanup(func() { _ = archive.Close() })
	s.Log = Must(ledger.Open(t.Context(), archive, filepath.Join(s.Dir, "keys"), s.now))
	Must(tracking.Track(t.Context(), archive, tracking.Request{URL: s.Server.URL + "?region=eu"}, s.now()))
	return s
}

// Must returns the value of a step that no test expects to fail.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check is Must for a step without a value.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

func (s *Station) now() time.Time {
	return time.Date(2026, 3, 1, int(s.hours.Load()), 0, 0, 0, time.UTC)
}

// Run probes the server and stores the run, whose leaf is left in the queue.
func (s *Station) Run() store.Run {
	s.hours.Add(1)
	ctx := s.t.Context()
	turn := Must(s.Archive.TakeTurn(ctx, endpointID, s.now(), s.now()))
	look := Must(record.New(record.Options{Ledger: s.Log, Now: s.now}).Look(ctx, turn.Endpoint))
	Check(s.Archive.CommitRun(ctx, turn, &look.Commit, store.Rest{}, s.now()))
	return look.Run
}

// Grow makes runs and logs them.
func (s *Station) Grow(runs int) {
	for range runs {
		s.Run()
	}
	Check(s.Advance(s.t.Context()))
}

// Approve makes the latest tool list the baseline.
func (s *Station) Approve() {
	ctx := s.t.Context()
	_, _, err := record.Approve(ctx, s.Log, Must(s.Archive.Endpoint(ctx, endpointID)), record.Operator, s.now())
	Check(err)
}

// Rotate changes the key as the command does, an hour later, and leaves the checkpoint as it is.
func (s *Station) Rotate() keyring.Change {
	s.hours.Add(1)
	change := Must(s.Ring.Rotate(s.now()))
	Check(s.Adopt(s.t.Context(), change.Added.ID))
	return change
}

// Keys returns the key document.
func (s *Station) Keys() *keys.Document { return Must(s.Ring.Document()) }

// BundleOf returns a run's bundle.
func (s *Station) BundleOf(run store.Run) *replay.Bundle {
	return Must(s.Bundle(s.t.Context(), store.MCP, run))
}
