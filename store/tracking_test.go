package store

import (
	"errors"
	"testing"
	"time"
)

func TestWhatIsPrivateFollowsTheOperatorAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		const url, other = "https://a.example/mcp", "https://b.example/mcp"
		ctx, public := t.Context(), AsPublic(t.Context())
		put := func(ref string, source Source, status Status, chosen *Tracking, url string) Endpoint {
			t.Helper()
			noError(t, s.Listings.Put(ctx, time.Now(), ListingUpdate{Listing: Listing{Ref: ref, Kind: MCP, Source: source, Status: status}, URLs: []string{url}, Tracking: chosen}))
			return must(s.Endpoints.OfListing(ctx, must(s.Listings.ByRef(ctx, ref))(t).ID))(t)[0]
		}
		shown := func(when string, e Endpoint, endpoint, listing bool) {
			t.Helper()
			_, endpointErr := s.Endpoints.ByID(public, e.ID)
			_, listingErr := s.Listings.ByRef(public, "corp/a")
			if errors.Is(endpointErr, ErrNotFound) == endpoint || errors.Is(listingErr, ErrNotFound) == listing {
				t.Errorf("%s: the endpoint gives %v, and the listing %v", when, endpointErr, listingErr)
			}
		}
		e := put("corp/a", SourceOperator, Active, &Tracking{}, url)
		shown("before its address is known", e, false, false)
		noError(t, s.Endpoints.SetNetwork(ctx, e.ID, Internet))
		shown("at a public address", e, true, true)
		noError(t, s.Endpoints.SetNetwork(ctx, e.ID, Internal))
		noError(t, s.Endpoints.SetNetwork(ctx, e.ID, Internet))
		shown("once seen at a non-public one", e, false, false)
		commitAt(t, s, e.ID, sampleCommit(time.Now(), `[{"name":"zebrafish"}]`))
		put("org.example/guess", SourceRegistry, Active, nil, url)
		shown("when a catalogue names its URL", e, false, false)
		if found := must(s.Directory.Matches(public, Query{Text: "zebrafish"}))(t).Found; len(found) > 0 {
			t.Errorf("its tool finds %v", found)
		}
		put("corp/a", SourceOperator, Active, &Tracking{Public: true}, url)
		shown("with the operator's word", e, true, true)

		own := put("corp/a", SourceOperator, Active, &Tracking{Credentials: &Credentials{Login: true}}, other)
		shown("with credentials", own, false, false)
		shown("at its former URL", e, false, false)
		if listed := put("org.example/b", SourceRegistry, Active, nil, other); listed.ID == own.ID || listed.Credentials != nil || listed.Private {
			t.Errorf("a catalogue's endpoint at the same URL is %+v", listed)
		}
		shown("untracked", put("corp/a", SourceOperator, Untracked, nil, other), false, false)
		put("corp/a", SourceRegistry, Active, nil, other)
		shown("when a catalogue has taken its name", own, false, true)
	})
}
