package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/availability"
)

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// sharedPostgres is one server for all the tests here; each gets a database of its own.
var sharedPostgres testbed.SharedPostgres

func TestMain(m *testing.M) {
	defer sharedPostgres.Stop()
	m.Run()
}

// onBothOptions runs a test against a SQLite folder and a PostgreSQL database, neither yet migrated.
func onBothOptions(t *testing.T, test func(t *testing.T, options Options)) {
	t.Run("sqlite", func(t *testing.T) { test(t, Options{Dir: t.TempDir()}) })
	t.Run("postgres", func(t *testing.T) { test(t, Options{PostgresURL: sharedPostgres.Database(t)}) })
}

// onBoth runs a test against an empty archive on each database.
func onBoth(t *testing.T, test func(t *testing.T, s *Store)) {
	onBothOptions(t, func(t *testing.T, options Options) { test(t, mustOpen(t, options)) })
}

func mustOpen(t *testing.T, options Options) *Store {
	t.Helper()
	s := must(Open(t.Context(), options))(t)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		noError(t, err)
		return value
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// listed stores a registry listing and returns its endpoints. Nothing here ever contacts them.
func listed(t *testing.T, s *Store, ref string, urls ...string) []Endpoint {
	t.Helper()
	noError(t, s.Listings.Put(t.Context(), epoch, ListingUpdate{Listing: Listing{Ref: ref, Kind: MCP, Source: SourceRegistry, Status: Active}, URLs: urls}))
	return must(s.Endpoints.OfListing(t.Context(), must(s.Listings.ByRef(t.Context(), ref))(t).ID))(t)
}

// sampleCommit is a signed run that saw the tools.
func sampleCommit(at time.Time, tools string) *Commit {
	id := NewRunID(at)
	digest := canon.Digest([]byte(tools))
	payload := fmt.Appendf(nil, `{"observed_at":%q,"run_id":%q}`, at, id)
	return &Commit{
		Run: Run{RunHead: RunHead{ID: id, ObservedAt: at, Outcome: Qualified, Availability: availability.Serving, KeyID: "0123456789abcdef"},
			Payload: payload, Signature: make([]byte, 64), Observation: fmt.Appendf(nil, `{"body":%q}`, digest)},
		Leaf:    sha256.Sum256(payload),
		Bodies:  map[string][]byte{digest: []byte(tools)},
		State:   State{RunID: id, ObservedAt: at, Outcome: Qualified, Tools: SavedTools{Digest: digest, RunID: id, SeenAt: at}},
		Summary: &Summary{Memory: Memory{Surface: id}},
	}
}

func commitAt(t *testing.T, s *Store, endpointID int64, commit *Commit) {
	t.Helper()
	at := commit.Run.ObservedAt
	lease := must(s.Schedule.TakeLease(t.Context(), endpointID, at, at.Add(time.Minute)))(t)
	noError(t, s.Runs.Commit(t.Context(), lease, commit, Cooldown{Until: at}, at.Add(time.Hour)))
}

func rowCount(t *testing.T, s *Store, table string) int64 {
	t.Helper()
	return must(one(t.Context(), s.reader, column[int64], `SELECT count(*) FROM `+table))(t)
}

func TestManyProcessesCanMakeOneArchiveAtOnce(t *testing.T) {
	onBothOptions(t, func(t *testing.T, options Options) {
		var group errgroup.Group
		var values sync.Map
		for i := range 5 {
			group.Go(func() error {
				s, err := Open(t.Context(), options)
				if err != nil {
					return err
				}
				value, err := s.Settings.Init(t.Context(), "first", fmt.Sprint(i))
				values.Store(value, true)
				return errors.Join(err, s.Close())
			})
		}
		noError(t, group.Wait())
		distinct := 0
		values.Range(func(_, _ any) bool { distinct++; return true })
		if distinct != 1 {
			t.Errorf("the processes saw %d different first values", distinct)
		}
	})
}

func TestADamagedFileIsNamedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), SQLiteFile)
	junk := strings.Repeat("not a database\n", 500)
	noError(t, os.WriteFile(path, []byte(junk), 0o600))
	_, err := Open(t.Context(), Options{Dir: filepath.Dir(path)})
	if err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("got %v", err)
	}
	if string(must(os.ReadFile(path))(t)) != junk {
		t.Error("the file was changed")
	}
}

func TestAnyFolderNameWorks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my data #1 100% ü&mode=ro")
	listed(t, mustOpen(t, Options{Dir: dir}), "a/b")
	must(os.Stat(filepath.Join(dir, SQLiteFile)))(t)
}

func TestABadDatabaseAddressDoesNotShowItsPassword(t *testing.T) {
	for _, address := range []string{"postgres://u:hunter2@127.0.0.1:port/x", fmt.Sprintf("postgres://u:hunter2@127.0.0.1:%d/x", testbed.FreePort(t))} {
		if _, err := Open(t.Context(), Options{PostgresURL: address}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
