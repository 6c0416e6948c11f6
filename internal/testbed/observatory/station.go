package observatory

import (
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/track"
)

// Station is an Observatory that watches one mock server, seen from its log. Its runs are an hour apart.
type Station struct {
	ledger.Log
	Server *testbed.Server
	// Dir is the data folder.
	Dir string

	observatory *Observatory
}

// firstEndpoint is the one that a station watches, in an archive that it has taken over too.
const firstEndpoint = 1

// NewStation opens an archive, in a new folder unless options name one, and tracks a new mock server in it.
func NewStation(t testing.TB, options store.Options) *Station {
	t.Helper()
	o := open(t, options)
	s := &Station{Log: o.Ledger, Server: testbed.NewServer(t), Dir: o.Dir, observatory: o}
	testbed.Must(track.Track(t.Context(), o.Store, track.Request{URL: s.Server.URL + "?region=eu", NotSecret: true, Public: new(true)}, o.Now()))
	return s
}

// Run probes the server and stores the run, whose leaf is left in the queue.
func (s *Station) Run() store.Run {
	return s.observatory.run(firstEndpoint, time.Hour, false)
}

// Grow makes runs and logs them.
func (s *Station) Grow(runs int) {
	for range runs {
		s.Run()
	}
	testbed.Check(s.Advance(s.observatory.t.Context()))
}

// Approve makes the latest tool list the baseline.
func (s *Station) Approve() {
	s.observatory.approve(testbed.Must(s.Archive.Endpoints.ByID(s.observatory.t.Context(), firstEndpoint)))
}

// Rotate changes the key as the command does, an hour later, and leaves the checkpoint as it is.
func (s *Station) Rotate() ring.Change {
	s.observatory.Pass(time.Hour)
	change := testbed.Must(s.Ring.Rotate(s.Now()))
	testbed.Check(s.Adopt(s.observatory.t.Context(), change.Added.ID))
	return change
}

// Keys returns the key document.
func (s *Station) Keys() *keys.Document { return testbed.Must(s.Ring.Document()) }

// BundleOf returns a run's bundle.
func (s *Station) BundleOf(run store.Run) *replay.Bundle {
	return testbed.Must(s.Bundle(s.observatory.t.Context(), store.MCP, run))
}
