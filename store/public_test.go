package store

import (
	"strings"
	"testing"
)

func TestAPublicReadHasNoMoreJoinsToPlan(t *testing.T) {
	s := mustOpen(t, Options{PostgresURL: sharedPostgres.Database(t)})
	const text = `SELECT l.ref FROM endpoints e JOIN listing_endpoints le ON le.endpoint_id = e.id JOIN listings l ON l.id = le.listing_id
		JOIN hosts h ON h.id = e.host_id WHERE h.name = 'example.a'`
	joins := func(text string) int {
		return strings.Count(strings.Join(must(list(t.Context(), s.reader, column[string], `EXPLAIN `+text))(t), "\n"), "Nested Loop")
	}
	if plain, public := joins(text), joins(must(s.reader.public.rewrite(t.Context(), text))(t)); plain == 0 || public != plain {
		t.Errorf("%d joins for the operator, and %d for the public", plain, public)
	}
}
