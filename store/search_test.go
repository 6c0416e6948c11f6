package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSearch(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		for i, server := range []struct{ ref, tools string }{
			{"io.github.acme/weather", `[]`},
			{"io.github.acme/weather-alerts-pro", `[]`},
			{"org.example/sky", `[{"name":"getWeather"},{"name":"weather_radar"}]`},
			{"org.example/trips", `[{"name":"plan"},{"name":"city_weather","description":"Cities' forecasts."}]`},
			{"org.example/older", `[{"name":"sail","description":"Minds the weather."}]`},
			{"org.example/newer", `[{"name":"hike","description":"Minds the weather. Finds a café."}]`},
			{"org.example/tianqi", `[{"name":"x","description":"查询天气预报 via GitHub\u0000"}]`},
		} {
			e := listed(t, s, server.ref, "https://mcp.host"+string(rune('a'+i))+".example/mcp")[0]
			commit := sampleCommit(epoch.Add(time.Duration(i)*time.Hour), `{"tools":`+server.tools+`}`)
			commit.State.Transport, commit.State.Revision, commit.State.AuthRequired = "streamable-http", "2025-11-25", new(i == 3)
			if i == 2 {
				commit.State.Transport = "sse"
			}
			commitAt(t, s, e.ID, commit)
		}
		noError(t, s.Listings.Put(t.Context(), epoch, ListingUpdate{Listing: Listing{Ref: "org.example/weather", Kind: MCP, Source: SourceRegistry, Status: Deleted}}))

		for _, c := range []struct {
			query   Query
			want    []string
			partial bool
		}{
			{query: Query{Text: "Weather"}, want: []string{"weather", "weather-alerts-pro", "sky", "trips", "newer", "older"}},
			{query: Query{Text: "an MCP server for weather", Limit: 1}, want: []string{"weather"}},
			{query: Query{Text: "weather", Transport: "sse"}, want: []string{"sky"}},
			{query: Query{Text: "weather", AuthRequired: new(true), Revision: "2025-11-25"}, want: []string{"trips"}},
			{query: Query{Text: "weather", Revision: "2024-11-05"}},
			{query: Query{Transport: "sse"}, want: []string{"sky"}},
			{query: Query{Text: "io.github.acme/weather-alerts-pro"}, want: []string{"weather-alerts-pro"}},
			{query: Query{Text: "https://mcp.hostc.example/mcp"}, want: []string{"sky"}},
			{query: Query{Text: "getWeather"}, want: []string{"sky"}},
			{query: Query{Text: "city forecast"}, want: []string{"trips"}},
			{query: Query{Text: "CAFE"}, want: []string{"newer"}},
			{query: Query{Text: "天气"}, want: []string{"tianqi"}},
			{query: Query{Text: "天"}, want: []string{"tianqi"}},
			{query: Query{Text: "rada"}, want: []string{"sky"}, partial: true},
			{query: Query{Text: "weather radar tomorrow"}, want: []string{"sky"}, partial: true},
			{query: Query{Text: "\"hike\" ' ( * & | ! : \\ \x00 \xff"}, want: []string{"newer"}},
			{query: Query{Text: "*"}},
			{query: Query{Text: "NOT NEAR"}},
		} {
			if c.query.Limit == 0 {
				c.query.Limit = 10
			}
			var got []string
			for _, hit := range must(s.Directory.Search(t.Context(), c.query))(t) {
				got = append(got, nameKey(hit.Listing.Ref))
				if hit.Partial != c.partial {
					t.Errorf("%q: partial is %v", c.query.Text, hit.Partial)
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("%+v: %s", c.query, diff)
			}
		}
	})
}

func TestAWordAndItsPluralAreOneTerm(t *testing.T) {
	for _, pair := range [][2]string{{"city", "cities"}, {"cookie", "cookies"}, {"search", "searches"}, {"cache", "caches"}, {"box", "boxes"},
		{"address", "addresses"}, {"status", "statuses"}, {"key", "keys"}, {"file", "files"}, {"api", "apis"}, {"day", "days"}, {"survey", "surveys"}} {
		if a, b := singular(pair[0]), singular(pair[1]); a != b {
			t.Errorf("%v give %s and %s", pair, a, b)
		}
	}
}

func TestTargetsMatchAsPeopleTypeThem(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		listed(t, s, "io.github.Acme/Tide_Tables", "https://old.acme.example/mcp")
		listed(t, s, "io.github.Acme/Tide_Tables", "https://mcp.acme.example/v1/MCP/")
		listed(t, s, "org.other/x", "https://acme.example.org/mcp", "https://notacme.example/mcp", "https://mcp.acme-x.example/mcp")
		ctx := t.Context()
		for name, matches := range map[string][]Match{
			"ref":       must(s.Directory.MatchRef(ctx, "io.github.acme/tide_tables", 5))(t),
			"name":      must(s.Directory.MatchName(ctx, "tide tables", 5))(t),
			"address":   must(s.Directory.MatchAddress(ctx, "MCP.acme.example/v1/mcp", 5))(t),
			"former":    must(s.Directory.MatchAddress(ctx, "https://old.acme.example/mcp", 5))(t),
			"host":      must(s.Directory.MatchHost(ctx, "mcp.acme.example.", 5))(t),
			"subdomain": must(s.Directory.MatchSubdomains(ctx, "acme.example", 5))(t),
		} {
			if len(matches) != 1 || matches[0].Listing.Ref != "io.github.Acme/Tide_Tables" || matches[0].Former != (name == "former") {
				t.Errorf("%s: %+v", name, matches)
			}
		}
		if matches := must(s.Directory.MatchRef(ctx, "%\x00\xff", 5))(t); matches != nil {
			t.Errorf("junk matched %+v", matches)
		}
	})
}

func TestTheVeryNameIsFoundAmongMoreNamesakesThanAreRanked(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		var updates []ListingUpdate
		for i := range 2*SearchCandidates + 1 {
			name := fmt.Sprint("tide-tables-", i)
			if i == 2*SearchCandidates {
				name = "tide_tables"
			}
			updates = append(updates, ListingUpdate{Listing: Listing{Ref: "org.example/" + name, Kind: MCP, Source: SourceRegistry, Status: Active}})
		}
		noError(t, s.Listings.Put(t.Context(), epoch, updates...))
		hits := must(s.Directory.Search(t.Context(), Query{Text: "Tide tables", Limit: 70}))(t)
		if len(hits) != 70 || hits[0].Listing.Ref != "org.example/tide_tables" {
			t.Errorf("%d hits, the first %s", len(hits), hits[0].Listing.Ref)
		}
	})
}

func TestCandidatesAreCutShortOnlyWhereAllMatchAlike(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		var updates []ListingUpdate
		for i := range datedCandidates + 20 {
			updates = append(updates, ListingUpdate{Listing: Listing{Ref: fmt.Sprint("org.example/s", i), Kind: MCP, Source: SourceRegistry, Status: Active,
				Details: Details{Description: "Tide tables."}}})
		}
		updates[len(updates)-1].Listing.Ref = "org.example/all-tables"
		noError(t, s.Listings.Put(t.Context(), epoch, updates...))
		if hits := must(s.Directory.Search(t.Context(), Query{Text: "tide", Limit: 100}))(t); len(hits) != len(updates) {
			t.Errorf("%d hits of %d", len(hits), len(updates))
		}
		for _, text := range []string{"tables", "tide tables"} {
			if hits := must(s.Directory.Search(t.Context(), Query{Text: text, Limit: 1}))(t); hits[0].Listing.Ref != "org.example/all-tables" {
				t.Errorf("%q finds %s first", text, hits[0].Listing.Ref)
			}
		}
	})
}
