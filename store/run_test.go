package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/mod/sumdb/tlog"
)

func TestRunsComeBackWholeAndBodiesAreStoredOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e := listed(t, s, "a/b", "https://a.example/mcp")[0]
		const tools = "[{\"name\":\"nul\\u0000\"}]\x00\xff"
		var commits []*Commit
		for i := range 4 {
			commits = append(commits, sampleCommit(epoch.Add(time.Duration(i)*time.Hour), tools))
		}
		unsigned := &commits[2].Run
		unsigned.KeyID, unsigned.Payload, unsigned.Signature, unsigned.UnsignedReason = "", nil, nil, "the signing key is missing"
		commits[3].Run.LatencyMS = new(int64(12))
		for _, commit := range commits {
			commitAt(t, s, e.ID, commit)
		}

		for _, commit := range commits {
			commit.Run.EndpointID = e.ID
			if diff := cmp.Diff(commit.Run, must(s.Runs.ByID(t.Context(), e.ID, commit.Run.ID))(t)); diff != "" {
				t.Error(diff)
			}
		}
		if latest := must(s.Runs.Heads(t.Context(), e.ID, 1))(t)[0]; latest.ID != commits[3].Run.ID {
			t.Errorf("latest run is %s", latest.ID)
		}
		if _, err := s.Runs.ByID(t.Context(), e.ID+1, commits[0].Run.ID); !errors.Is(err, ErrNotFound) {
			t.Errorf("another endpoint's run: %v", err)
		}
		if blobs, queued := rowCount(t, s, "blobs"), must(s.Log.Queued(t.Context()))(t); blobs != 2 || queued != 3 {
			t.Errorf("%d blobs and %d queued leaves; want one body, one base and three leaves", blobs, queued)
		}

		e = must(s.Endpoints.ByID(t.Context(), e.ID))(t)
		var summary Summary
		noError(t, e.State.Summary(&summary))
		if summary.Memory.Surface != commits[3].Run.ID || !e.DueAt.Equal(epoch.Add(4*time.Hour)) {
			t.Errorf("summary %+v, due %v", summary, e.DueAt)
		}
		if body := must(s.Blobs.Get(t.Context(), e.State.Tools.Digest))(t); string(body) != tools {
			t.Errorf("body %q", body)
		}
	})
}

func TestADamagedBlobIsNeverServedAndCostsNoLaterRun(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e := listed(t, s, "a/b", "https://a.example/mcp")[0]
		first := sampleCommit(epoch, "[]")
		commitAt(t, s, e.ID, first)
		noError(t, s.exec(t.Context(), `UPDATE blobs SET data = $1`, []byte{0xff, 0xff}))
		if _, err := s.Blobs.Get(t.Context(), first.State.Tools.Digest); !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
		second := sampleCommit(epoch.Add(time.Hour), "[]")
		commitAt(t, s, e.ID, second)
		if got := must(s.Runs.ByID(t.Context(), e.ID, second.Run.ID))(t); !bytes.Equal(got.Payload, second.Run.Payload) {
			t.Errorf("payload %s", got.Payload)
		}
	})
}

func TestHistoryMergesAListingWithItsEndpointsAndPages(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e := listed(t, s, "a/b", "https://a.example/mcp")[0]
		other := listed(t, s, "c/d", "https://c.example/mcp")[0]
		listing := must(s.Listings.ByRef(t.Context(), "a/b"))(t)
		var want []string
		for i := range 5 {
			at := epoch.Add(time.Duration(i) * time.Hour)
			event := Event{Kind: fmt.Sprint("run", i), At: at, Detail: EventDetail{Tool: "a\x00b", After: json.RawMessage(`"\u0000"`)}}
			for _, id := range []int64{e.ID, other.ID} {
				commit := sampleCommit(at, "[]")
				commit.Events = []Event{event}
				commitAt(t, s, id, commit)
			}
			event.Kind = fmt.Sprint("listing", i)
			noError(t, s.Listings.Put(t.Context(), at, ListingUpdate{Listing: listing, URLs: []string{e.URL}, Events: []Event{event}}))
			want = append([]string{event.Kind, fmt.Sprint("run", i)}, want...)
		}
		var got []string
		page := EventPage{ListingID: listing.ID, EndpointIDs: []int64{e.ID}, Limit: 3}
		for events := must(s.Events.Page(t.Context(), page))(t); len(events) > 0; events = must(s.Events.Page(t.Context(), page))(t) {
			for _, event := range events {
				got, page.Before = append(got, event.Kind), event.ID
				if event.Detail.Tool != "a\x00b" {
					t.Errorf("detail %+v", event.Detail)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestEveryLeafHasAProofAndAFailedSignatureAppendsNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e := listed(t, s, "a/b", "https://a.example/mcp")[0]
		var trees []tlog.Tree
		sign := func(tree tlog.Tree) ([]byte, error) {
			trees = append(trees, tree)
			return fmt.Append(nil, tree), nil
		}
		var commits []*Commit
		for i := range 13 {
			commits = append(commits, sampleCommit(epoch.Add(time.Duration(i)*time.Hour), "[]"))
			commitAt(t, s, e.ID, commits[i])
			if i%3 == 0 {
				if s.Log.Sequence(t.Context(), func(tlog.Tree) ([]byte, error) { return nil, errors.New("no key") }) == nil {
					t.Fatal("sequenced without a signature")
				}
				noError(t, s.Log.Sequence(t.Context(), sign))
			}
		}
		last := trees[len(trees)-1]
		if head := must(s.Log.Head(t.Context()))(t); head.Size != 13 || string(head.Checkpoint) != fmt.Sprint(last) {
			t.Fatalf("head %d %s", head.Size, head.Checkpoint)
		}
		for _, commit := range commits {
			at := must(s.Log.LeafPosition(t.Context(), Entry{Kind: RunEntry, ID: commit.Run.Seq}))(t)
			proof := must(tlog.ProveRecord(last.N, at, s.Log.Tree(t.Context())))(t)
			noError(t, tlog.CheckRecord(proof, last.N, last.Hash, at, tlog.RecordHash(commit.Leaf[:])))
		}
		for _, old := range trees {
			noError(t, tlog.CheckTree(must(tlog.ProveTree(last.N, old.N, s.Log.Tree(t.Context())))(t), last.N, last.Hash, old.N, old.Hash))
		}
	})
}

func TestCopyCarriesEverythingAndRefusesAUsedTarget(t *testing.T) {
	source, target := mustOpen(t, Options{Dir: t.TempDir()}), mustOpen(t, Options{PostgresURL: sharedPostgres.Database(t)})
	e := listed(t, source, "a/b", "https://a.example/mcp")[0]
	commit := sampleCommit(epoch, `{"tools":[{"name":"get_tide"}]}`)
	commit.State.AuthRequired = new(true)
	commitAt(t, source, e.ID, commit)
	noError(t, source.Baselines.Approve(t.Context(), Baseline{EndpointID: e.ID, RunID: commit.Run.ID, Digest: commit.State.Tools.Digest, ApprovedBy: "operator", ApprovedAt: epoch},
		Action{At: epoch, PayloadType: "t", Payload: []byte("{}"), KeyID: "k", Signature: []byte{1}}))
	noError(t, source.Log.Sequence(t.Context(), func(tree tlog.Tree) ([]byte, error) { return fmt.Append(nil, tree), nil }))

	lead := func(until string) {
		noError(t, source.write(t.Context(), func(tx *tx) {
			tx.exec(t.Context(), `INSERT OR REPLACE INTO river_leader (elected_at, expires_at, leader_id) VALUES (datetime('now'), datetime('now', $1), 'serve')`, until)
		}))
	}
	lead("+1 hour")
	if _, err := source.CopyTo(t.Context(), target, func(_, _ int64) {}); err == nil || rowCount(t, target, "runs") != 0 {
		t.Errorf("a copy of an archive that is being served got %v", err)
	}
	lead("-1 hour")

	var done, total int64
	must(source.CopyTo(t.Context(), target, func(d, all int64) { done, total = d, all }))(t)
	if done == 0 || done != total {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	view := func(s *Store) []any {
		endpoint := must(s.Endpoints.ByID(t.Context(), e.ID))(t)
		return []any{endpoint, must(s.Runs.ByID(t.Context(), e.ID, endpoint.State.RunID))(t), must(s.Baselines.ByID(t.Context(), endpoint.BaselineID))(t), must(s.Log.Head(t.Context()))(t),
			must(s.Events.Page(t.Context(), EventPage{Limit: 9}))(t), must(s.Directory.Search(t.Context(), Query{Text: "tides", Limit: 9}))(t)[0], must(tlog.TreeHash(2, s.Log.Tree(t.Context())))(t)}
	}
	if diff := cmp.Diff(view(source), view(target), cmp.AllowUnexported(State{})); diff != "" {
		t.Error(diff)
	}
	// New rows must not collide with the copied ids.
	commitAt(t, target, listed(t, target, "c/d", "https://c.example/mcp")[0].ID, sampleCommit(epoch, "[]"))
	if _, err := source.CopyTo(t.Context(), target, func(_, _ int64) {}); err == nil || rowCount(t, target, "runs") != 2 {
		t.Errorf("a second copy got %v", err)
	}
}

func TestABlobIsReadOnlyWithinItsLimit(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		endpoint := listed(t, s, "acme/tides", "https://tides.example/mcp")[0]
		noise := make([]byte, 9000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		for i, content := range []string{string(noise), string(make([]byte, 9000))} {
			commit := sampleCommit(epoch.Add(time.Duration(i)*time.Hour), content)
			commitAt(t, s, endpoint.ID, commit)
			for most, want := range map[int]error{100: ErrTooLarge, 8999: ErrTooLarge, 9000: nil} {
				if got, err := s.Blobs.Within(t.Context(), commit.State.Tools.Digest, most); !errors.Is(err, want) || err == nil && string(got) != content {
					t.Errorf("blob %d within %d bytes: %v", i, most, err)
				}
			}
		}
	})
}
