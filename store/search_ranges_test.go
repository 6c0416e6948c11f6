package store

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestPostgresReadsOnlyTheRangesThatASearchNeeds(t *testing.T) {
	s, ctx := mustOpen(t, Options{PostgresURL: sharedPostgres.Database(t)}), t.Context()
	// The listings lie on both sides of each border, and are indexed from the last to the first.
	ids := []int64{1, 2, 4095, 4096, 32767, 32768, 262143, 262144, 1 << 40}
	for _, id := range slices.Backward(ids) {
		noError(t, s.exec(ctx, `SELECT setval('listings_id_seq', $1, false)`, id))
		listed(t, s, fmt.Sprint("acme/tide-", id))
	}
	for most := 1; most <= len(ids); most++ {
		found := must(s.Directory.candidates(ctx, Query{}, searchStep{groups: [][]string{{"tide"}}}, false, most, true))(t)
		if !slices.Equal(idsOf(found), ids[:most]) {
			t.Errorf("the oldest %d are %v", most, idsOf(found))
		}
	}
	if hits := must(s.Directory.Search(AsPublic(ctx), Query{Text: "tide", Limit: 20}))(t); len(hits) != len(ids) {
		t.Errorf("%d hits of %d", len(hits), len(ids))
	}

	scanned := regexp.MustCompile(`Index Scan on search_by_terms_\d .*\(actual`)
	for _, inOrder := range []bool{false, true} {
		for most, want := range map[int]int{3: 1, 4: 2, 20: 4} {
			plan := must(list(ctx, s.reader, column[string], `EXPLAIN ANALYZE SELECT * FROM `+matchesByRange(inOrder)+` found LIMIT $1`, most, "tide"))(t)
			if text := strings.Join(plan, "\n"); len(scanned.FindAllString(text, -1)) != want {
				t.Errorf("%d matches should take %d indexes:\n%s", most, want, text)
			}
		}
	}
}
