package ledger_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/tools"
)

func get(s *observatory.Station, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	answers := tools.New(tools.Options{Store: s.Archive, Keys: s.Ring, Now: s.Now})
	server.New(server.Options{Store: s.Archive, Keys: s.Ring, Now: s.Now, MCP: answers}).
		ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
	return answer
}

func getJSON[T any](s *observatory.Station, format string, args ...any) (value T) {
	testbed.Check(json.Unmarshal(get(s, fmt.Sprintf(format, args...)).Body.Bytes(), &value))
	return value
}

func served(s *observatory.Station) attest.Checkpoint {
	return testbed.Must(attest.OpenCheckpoint(get(s, "/log/checkpoint").Body.Bytes(), s.Keys()))
}

func TestAnyoneCanFollowTheLog(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	heads := []attest.Checkpoint{served(s)}
	var want []attest.Statement
	for range 6 {
		want = append(want, attest.Statement{Type: attest.TypeRun, Payload: s.Run().Payload})
		s.Grow(0)
		heads = append(heads, served(s))
	}
	for size, old := range heads {
		for _, head := range heads[size:] {
			proof := getJSON[struct{ Hashes tlog.TreeProof }](s, "/log/consistency?from=%d&to=%d", old.Size, head.Size).Hashes
			if proof == nil || old.Size != int64(size) || old.Origin != head.Origin || size > 0 && tlog.CheckTree(proof, head.Size, head.Root, old.Size, old.Root) != nil {
				t.Errorf("from %+v to %+v: %v", old, head, proof)
			}
		}
	}
	type page struct{ Leaves [][]byte }
	leaves := slices.Concat(getJSON[page](s, "/log/leaves?count=4").Leaves, getJSON[page](s, "/log/leaves?start=4&count=9223372036854775807").Leaves)
	if len(leaves) != len(want) {
		t.Fatalf("%d leaves", len(leaves))
	}
	for i, leaf := range leaves {
		if _, err := getJSON[attest.Proof](s, "/log/inclusion?index=%d", i).Verify(want[i], s.Keys()); err != nil || sign.Leaf(leaf) != sign.NewLeaf(want[i].Type, want[i].Payload) {
			t.Errorf("leaf %d is %x: %v", i, leaf, err)
		}
	}
	for _, path := range []string{"inclusion", "inclusion?index=6", "inclusion?index=-1", "leaves?start=7", "leaves?count=x", "consistency?from=5&to=4", "consistency?from=1&to=7"} {
		if answer := get(s, "/log/"+path); answer.Code != http.StatusBadRequest {
			t.Errorf("%s: %d %s", path, answer.Code, answer.Body)
		}
	}
}

func TestAChangeOfKeyReachesTheCheckpoint(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	s.Grow(2)
	before := served(s)
	change := s.Rotate()
	s.Grow(0)
	newOnly := s.Keys()
	newOnly.Keys = newOnly.Keys[1:]
	if after, err := attest.OpenCheckpoint(get(s, "/log/checkpoint").Body.Bytes(), newOnly); err != nil || after != before {
		t.Errorf("after a rotation: %+v, %v", after, err)
	}
	// A revoked key's checkpoint is not served even until the sequencer's next job.
	testbed.Must(s.Ring.Revoke(change.Added.ID, s.Now()))
	if after := served(s); after != before {
		t.Errorf("after a revocation: %+v", after)
	}
}

func TestWithoutAKeyTheLogWaits(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	logged := s.Run()
	s.Grow(0)
	queued := s.Run()
	testbed.Check(os.Remove(filepath.Join(s.Dir, "keys", queued.KeyID+".pem")))
	for run, want := range map[*store.Run]error{&logged: nil, &queued: ledger.ErrPending, new(s.Run()): ledger.ErrUnsigned} {
		if _, err := s.Bundle(t.Context(), store.MCP, *run); !errors.Is(err, want) {
			t.Errorf("run %d: got %v, want %v", run.Seq, err, want)
		}
	}
	s.Rotate()
	if proof := s.BundleOf(queued).Proof; proof.Index != 1 || proof.TreeSize != 2 {
		t.Errorf("with a new key: %+v", proof)
	}
}

func TestNothingIsSignedOnTopOfDamage(t *testing.T) {
	for _, damage := range []string{`UPDATE log_leaves SET hashes = zeroblob(64)`, `DELETE FROM log_leaves WHERE position = 1`, `UPDATE log_head SET size = 1`} {
		s := observatory.NewStation(t, store.Options{})
		s.Grow(2)
		db := testbed.Must(sql.Open("sqlite", filepath.Join(s.Dir, store.SQLiteFile)))
		testbed.Must(db.Exec(damage))
		testbed.Check(db.Close())
		s.Run()
		if err := s.Advance(t.Context()); !errors.Is(err, store.ErrDamaged) || served(s).Size != 2 {
			t.Errorf("after %s: %v", damage, err)
		}
	}
}

// More callers than PostgreSQL's pool has connections all wait for the head's lock.
func TestManySequencersMakeOneLog(t *testing.T) {
	s := observatory.NewStation(t, store.Options{PostgresURL: testbed.Postgres(t)})
	for size := int64(1); size <= 3; size++ {
		run := s.Run()
		var callers errgroup.Group
		for range 30 {
			callers.Go(func() error {
				proof, err := s.Proof(t.Context(), store.Entry{Kind: store.RunEntry, ID: run.Seq})
				if err == nil {
					_, err = proof.Verify(attest.Statement{Type: attest.TypeRun, Payload: run.Payload}, s.Keys())
				}
				return err
			})
		}
		if err := callers.Wait(); err != nil || served(s).Size != size {
			t.Fatalf("size %d, want %d: %v", served(s).Size, size, err)
		}
	}
}
