package store

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/probe/availability"
)

func TestDirectory(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		see := func(e Endpoint, outcome Outcome, auth bool) {
			commit := sampleCommit(epoch, `[]`)
			commit.State.Outcome, commit.State.Transport, commit.State.Revision, commit.State.AuthRequired = outcome, "sse", "2024-11-05", &auth
			if auth {
				commit.State.Availability = availability.NeedsLogin
			}
			commitAt(t, s, e.ID, commit)
		}
		see(listed(t, s, "a/gated", "https://a.example/mcp")[0], Qualified, true)
		both := listed(t, s, "b/both", "https://b.example/1", "https://b2.example/2")
		see(both[0], Silent, false)
		see(both[1], Qualified, false)
		see(listed(t, s, "c/moved", "https://c.example/old")[0], Silent, false)
		listed(t, s, "c/moved", "https://c.example/new")
		listed(t, s, "d/package")
		noError(t, s.Listings.Put(t.Context(), epoch,
			ListingUpdate{Listing: Listing{Ref: "e/deleted", Kind: MCP, Source: SourceRegistry, Status: Deleted}},
			ListingUpdate{Listing: Listing{Ref: "f/host", Kind: X402, Source: SourceBazaar, Status: Active}}))

		finds := func(query Query, from string, backwards bool, want ...string) {
			t.Helper()
			var got []string
			for _, l := range must(s.Directory.Page(t.Context(), query, from, backwards))(t) {
				got = append(got, l.Ref)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%+v from %q:\n%s", query, from, diff)
			}
		}
		filters := func() {
			finds(Query{Limit: 9, Outcome: Silent}, "", false, "b/both")
			finds(Query{Limit: 9, Outcome: Qualified, Transport: "sse", Revision: "2024-11-05"}, "z", true, "a/gated", "b/both")
			finds(Query{Limit: 9, Outcome: Qualified, AuthRequired: new(false), Kind: MCP}, "", false, "b/both")
			finds(Query{Limit: 9, Outcome: Silent, AuthRequired: new(true)}, "", false)
		}
		finds(Query{Limit: 9}, "", false, "a/gated", "b/both", "c/moved", "d/package", "f/host")
		finds(Query{Limit: 2}, "a/gated", false, "b/both", "c/moved")
		finds(Query{Limit: 2}, "f/host", true, "c/moved", "d/package")
		finds(Query{Limit: 9, Kind: X402}, "", false, "f/host")
		finds(Query{Limit: 9, Revision: "\x00"}, "\x00\xff", false)
		filters()

		counts := map[string]int{}
		for _, c := range must(s.Directory.CountStates(t.Context()))(t) {
			counts[fmt.Sprint(c.Outcome, " ", c.Availability == availability.NeedsLogin)] += c.Endpoints
		}
		if diff := cmp.Diff(map[string]int{"Q true": 1, "Q false": 1, "S false": 1, " false": 1}, counts); diff != "" {
			t.Errorf("the watched endpoints' states:\n%s", diff)
		}
		if n := must(s.Directory.CountListings(t.Context()))(t); n != 5 {
			t.Errorf("%d listings", n)
		}

		// With many more states that meet them, the same filters take the other plan.
		noError(t, s.exec(t.Context(), `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO endpoints (kind, url, identity, address_key, host_id) SELECT 'mcp', 'unlisted' || i, 'unlisted' || i, '', (SELECT min(id) FROM hosts) FROM n`, 2*fewStates))
		noError(t, s.exec(t.Context(), `INSERT INTO states (endpoint_id, outcome, transport, revision, auth_required, base_id, bodies_key)
			SELECT id, CASE id % 2 WHEN 0 THEN 'Q' ELSE 'S' END, 'sse', '2024-11-05', FALSE, 0, '' FROM endpoints WHERE address_key = ''`))
		if must(s.Directory.rarelyMet(t.Context(), Query{Outcome: Silent}))(t) {
			t.Error("the filter is still rarely met")
		}
		filters()
	})
}
