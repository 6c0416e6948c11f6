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
	// step is the first that found it.
	step    int
	partial bool
	// inName counts the query's terms in the ref, and otherWords the rest of its last segment.
	inName, otherWords int
}

func byMatch(a, b candidate) int {
	return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(b.inName, a.inName), cmp.Compare(a.otherWords, b.otherWords))
}

func idsOf(candidates []candidate) []int64 {
	ids := make([]int64, len(candidates))
	for i, c := range candidates {
		ids[i] = c.id
	}
	return ids
}

// bestNamed returns those of one step's candidates whose names match best, in that order.
func bestNamed(candidates []candidate, wanted []string, most int) []candidate {
	for i := range candidates {
		candidates[i].compareName(wanted)
	}
	slices.SortStableFunc(candidates, byMatch)
	return candidates[:min(len(candidates), most)]
}

// rank puts the best first.
func (s Directory) rank(ctx context.Context, candidates []candidate) error {
	if len(candidates) < 2 {
		return nil
	}
	ids := idsOf(candidates)
	states := `states s` + s.dialect(` INDEXED BY states_times`, ``)
	// The subqueries leave the planner no order but this one.
	dated, err := list(ctx, s.reader, func(row scanner) (c candidate, err error) {
		err = row.Scan(&c.id, timeColumn{&c.observedAt})
		return c, err
	}, `SELECT CAST(i.value AS BIGINT), (SELECT max((SELECT s.observed_at FROM `+states+` WHERE s.endpoint_id = le.endpoint_id))
		FROM listing_endpoints le WHERE le.listing_id = CAST(i.value AS BIGINT) AND le.position IS NOT NULL) FROM `+s.idTable()+` i`, idList(ids))
	for _, d := range dated {
		candidates[slices.Index(ids, d.id)].observedAt = d.observedAt
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(byMatch(a, b), b.observedAt.Compare(a.observedAt), cmp.Compare(a.ref, b.ref))
	})
	return err
}

func (c *candidate) compareName(wanted []string) {
	// A quick way out for most refs. A term differs from its word at most in the last letter.
	lower := strings.ToLower(c.ref)
	if !slices.ContainsFunc(wanted, func(term string) bool { return strings.Contains(lower, term[:len(term)-1]) }) {
		return
	}
	var room [16]string
	inRef := appendTerms(room[:0], distinctive(c.ref), true)
	for _, term := range wanted {
		if slices.Contains(inRef, term) {
			c.inName++
		}
	}
	if c.inName == 0 {
		return
	}
	for _, term := range appendQueryTerms(room[:0], c.ref[strings.LastIndexByte(c.ref, '/')+1:]) {
		if !slices.Contains(wanted, term) {
			c.otherWords++
		}
	}
}
