package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// datedCandidates is how many of the best candidates are also ordered by recency, which takes two
// more reads for each.
const datedCandidates = 50

type candidate struct {
	id         int64
	ref        string
	observedAt time.Time
	// inName counts the query's terms in the ref, and otherWords the rest of its last segment.
	inName, otherWords int
}

func byName(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.inName, a.inName), cmp.Compare(a.otherWords, b.otherWords))
}

// rank returns at least limit of the candidates, if there are as many, the best first.
func (s Directory) rank(ctx context.Context, candidates []candidate, wanted []string, limit int) ([]candidate, error) {
	if len(candidates) < 2 {
		return candidates, nil
	}
	for i := range candidates {
		candidates[i].compareName(wanted)
	}
	slices.SortStableFunc(candidates, byName)
	candidates = candidates[:min(len(candidates), max(limit, datedCandidates))]

	ids := make([]int64, len(candidates))
	for i, c := range candidates {
		ids[i] = c.id
	}
	dated, err := list(ctx, s.reader, func(row scanner) (c candidate, err error) {
		err = row.Scan(&c.id, timeColumn{&c.observedAt})
		return c, err
	}, `SELECT le.listing_id, max(s.observed_at) FROM listing_endpoints le JOIN states s ON s.endpoint_id = le.endpoint_id
		WHERE le.listing_id IN (SELECT CAST(value AS BIGINT) FROM `+s.idTable()+`) AND le.position IS NOT NULL GROUP BY le.listing_id`, idList(ids))
	for _, d := range dated {
		candidates[slices.Index(ids, d.id)].observedAt = d.observedAt
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(byName(a, b), b.observedAt.Compare(a.observedAt), cmp.Compare(a.ref, b.ref))
	})
	return candidates, err
}

func (c *candidate) compareName(wanted []string) {
	// A quick way out for most refs. A term differs from its word at most in the last letter.
	lower := strings.ToLower(c.ref)
	if !slices.ContainsFunc(wanted, func(term string) bool { return strings.Contains(lower, term[:len(term)-1]) }) {
		return
	}
	inRef := terms(distinctive(c.ref), true)
	for _, term := range wanted {
		if slices.Contains(inRef, term) {
			c.inName++
		}
	}
	if c.inName == 0 {
		return
	}
	for _, term := range queryTerms(nameKey(c.ref)) {
		if !slices.Contains(wanted, term) {
			c.otherWords++
		}
	}
}
