package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
)

func storedBytes(t *testing.T, s *Store) int64 {
	return must(one(t.Context(), s.reader, column[int64], `SELECT CAST(sum(length(data)) AS BIGINT) FROM blobs`))(t)
}

// storedList returns the digest of a list that can be approved.
func storedList(t *testing.T, s *Store) string {
	list := newBlob([]byte("{}"))
	noError(t, s.write(t.Context(), func(tx *tx) { tx.putBlob(t.Context(), use{blob: list}) }))
	return digestText(list.digest[:])
}

func TestAChangedListCostsItsChangeAndItsChainIsBounded(t *testing.T) {
	for _, count := range []int{20, 100} { // DEFLATE and zstd
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *Store) {
				e, tools := listed(t, s, "a/b", "https://a.example/mcp")[0], testbed.MadeUpTools(1, count, 20)
				all, first := map[string][]byte{}, int64(0)
				const runs = 2*maxChain + 3
				for i := range runs {
					tools[i%count] = strings.Replace(tools[i%count], `"description":"`, `"description":"now `, 1)
					commit := sampleCommit(epoch.Add(time.Duration(i)*time.Hour), testbed.ToolList(tools))
					body := []byte(`{"result":` + testbed.ToolList(tools) + "}")
					commit.Bodies[canon.Digest(body)] = body
					commitAt(t, s, e.ID, commit)
					maps.Copy(all, commit.Bodies)
					if i == 0 {
						first = storedBytes(t, s)
					}
				}
				if each := (storedBytes(t, s) - first) / (runs - 1); each > 400 {
					t.Errorf("a change of one word took %d bytes", each)
				}
				get := s.Blobs.Getter()
				for digest, want := range all {
					if got := must(get(t.Context(), digest))(t); string(got) != string(want) {
						t.Errorf("%s came back changed", digest)
					}
					if chain := must((&blobReader{q: s.reader}).chain(t.Context(), digestBytes(digest)))(t); len(chain) > maxChain+1 {
						t.Errorf("a chain has %d blobs", len(chain))
					}
				}
			})
		})
	}
}

func TestDamageToAParentIsNamedAndEndsItsChain(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		e, tools := listed(t, s, "a/b", "https://a.example/mcp")[0], testbed.MadeUpTools(1, 300, 20)
		var lists []string
		for i := range 3 {
			if i == 2 {
				noError(t, s.exec(t.Context(), `DELETE FROM blobs WHERE digest = $1`, digestBytes(lists[0])))
			}
			commit := sampleCommit(epoch.Add(time.Duration(i)*time.Hour), testbed.ToolList(tools[i:]))
			commitAt(t, s, e.ID, commit)
			lists = append(lists, commit.State.Tools.Digest)
		}
		if _, err := s.Blobs.Get(t.Context(), lists[1]); !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
		must(s.Blobs.Get(t.Context(), lists[2]))(t)
	})
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func TestABudgetBoundsWhatAStrangerMakesUsStore(t *testing.T) {
	testbed.Slow(t)
	const size = 512 << 10
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, stranger := t.Context(), listed(t, s, "a/b", "https://a.example/mcp")[0]
		noError(t, s.Listings.Put(ctx, epoch, ListingUpdate{Listing: Listing{Ref: "own/c", Kind: MCP, Source: SourceOperator, Status: Active}, URLs: []string{"https://c.example/mcp"}}))
		flood := func(endpointID int64, at time.Time, seed byte, bodySize int) *Commit {
			commit, body := sampleCommit(at, noise(seed, size)), []byte(noise(seed+100, bodySize))
			commit.Bodies[canon.Digest(body)] = body
			for i := range 50 {
				commit.Events = append(commit.Events, Event{Kind: "tool_added", At: at, Detail: EventDetail{Tool: fmt.Sprint(i), After: fmt.Appendf(nil, `"%x"`, noise(seed, 500))}})
			}
			commit.Events = append(commit.Events, Event{Kind: "price_changed", At: at})
			commitAt(t, s, endpointID, commit)
			return commit
		}
		var last *Commit
		for i := range 20 {
			last = flood(stranger.ID, epoch.Add(time.Duration(i)*time.Hour), byte(i), size)
			if dropped := last.Run.Dropped != ""; i < 7 && dropped || i > 8 && !dropped {
				t.Errorf("run %d is %q", i, last.Run.Dropped)
			}
		}
		if stored := storedBytes(t, s); stored > budgetBytes+3*size {
			t.Errorf("%d bytes are stored", stored)
		}
		run := must(s.Runs.ByID(ctx, stranger.ID, last.Run.ID))(t)
		var summary Summary
		noError(t, must(s.Endpoints.ByID(ctx, stranger.ID))(t).State.Summary(&summary))
		if run.Dropped != OverBudget || string(run.Payload) != string(last.Run.Payload) || !summary.OverBudget || must(s.Log.Queued(ctx))(t) != 20 {
			t.Errorf("the run is %+v", run)
		}
		must(s.Blobs.Get(ctx, last.State.Tools.Digest))(t) // for the next run to be compared with
		events := must(s.Events.Page(ctx, EventPage{Limit: eventsOverBudget + 3}))(t)
		if events[0].Kind != EventChangesOmitted || events[1].Kind != "price_changed" || events[2].Detail.After != nil || events[eventsOverBudget+2].At.Equal(run.ObservedAt) {
			t.Errorf("its events are %+v", events)
		}
		approval := Baseline{EndpointID: stranger.ID, RunID: run.ID, Digest: last.State.Tools.Digest, ApprovedBy: "maintainer", ApprovedAt: epoch}
		if err := s.Baselines.Approve(ctx, approval, Action{At: epoch, Payload: []byte("{}"), Signature: []byte{1}}); !errors.Is(err, ErrOverBudget) {
			t.Errorf("an approval got %v", err)
		}

		// The same answers are stored once there is room, and what the operator tracks always has some.
		for _, commit := range []*Commit{flood(stranger.ID, epoch.AddDate(0, 0, 30), 19, size), flood(stranger.ID+1, epoch, 50, budgetBytes+size)} {
			for digest := range commit.Bodies {
				must(s.Blobs.Get(ctx, digest))(t)
			}
		}
	})
}

func TestPastItsBudgetAHostsTermsAreNotKeptWithoutBound(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		host := ListingUpdate{Listing: Listing{Ref: "a.example", Kind: X402, Source: SourceBazaar, Status: Active}, URLs: []string{"https://a.example"}}
		noError(t, s.Resources.PutListed(t.Context(), epoch, host, nil))
		noError(t, s.exec(t.Context(), `INSERT INTO retention (endpoint_id, refilled_at) VALUES (1, $1)`, millis(epoch.Add(budgetRefill))))
		commit := sampleCommit(epoch, "")
		commit.State.Tools, commit.Run.Payload = SavedTools{}, fmt.Appendf(nil, `"%x"`, noise(1, 100<<10))
		commitAt(t, s, 1, commit)
		if run := must(s.Runs.ByID(t.Context(), 1, commit.Run.ID))(t); !run.LacksPayload() || storedBytes(t, s) > recordOverBudget {
			t.Errorf("%d bytes of its payload are kept", len(run.Payload))
		}
	})
}

func TestEveryWayOfCompressingIsReadBack(t *testing.T) {
	tools := testbed.MadeUpTools(1, 2000, 70)
	large := []byte(testbed.ToolList(tools))
	slices.Reverse(tools)
	reversed := []byte(testbed.ToolList(tools))
	for _, dictionary := range [][]byte{nil, large[:1000], large} {
		c := compressor{dictionary: dictionary}
		for _, content := range [][]byte{{}, large[:600], large[:100_000], reversed} {
			if got, err := decompress(c.compress(content), dictionary, len(content)); err != nil || !bytes.Equal(got, content) {
				t.Errorf("%d bytes against %d: %v", len(content), len(dictionary), err)
			}
		}
		if _, err := decompress(c.compress(large[:100_000]), dictionary, 99_999); !errors.Is(err, ErrTooLarge) {
			t.Errorf("past its limit: %v", err)
		}
	}
}
