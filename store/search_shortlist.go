package store

import (
	"context"
	"math/rand/v2"
	"slices"
)

// A shortlist follows from the index, the refs and what is private, which change seldom. So the
// latest are kept under the index's version, which each transaction that changes one of those replaces.
// What runs change is read afresh by every search.
const keptShortlists = 2048

type shortlistKey struct {
	version int64
	public  bool
	query   Query
}

// newSearchVersion comes last in its transaction, so that its row is locked only for the commit.
func (t *tx) newSearchVersion(ctx context.Context) {
	if t.searchChanged {
		t.exec(ctx, `UPDATE search_version SET version = $1`, rand.Int64())
	}
}

// shortlist returns the candidates that may be among a query's hits, for the caller to keep.
func (s Directory) shortlist(ctx context.Context, query Query, wanted []string) ([]candidate, error) {
	if query.stateFilter(new(bound)) != "" {
		return s.findShortlist(ctx, query, wanted)
	}
	version, err := one(ctx, s.reader, column[int64], `SELECT version FROM search_version`)
	if err != nil {
		return nil, err
	}
	key := shortlistKey{version, IsPublic(ctx), query}
	found, kept := s.shortlists.Get(key)
	if !kept {
		if found, err = s.findShortlist(ctx, query, wanted); err != nil {
			return nil, err
		}
		s.shortlists.Add(key, found)
	}
	return slices.Clone(found), nil
}

func (s Directory) findShortlist(ctx context.Context, query Query, wanted []string) (found []candidate, err error) {
	rare, err := s.rarelyMet(ctx, query)
	if err != nil {
		return nil, err
	}
	kept := max(query.Limit, datedCandidates)
	for i, step := range searchSteps(query.Text, wanted) {
		if len(found) >= query.Limit || step.partial && (len(found) > 0 || query.Whole) {
			break
		}
		most := SearchCandidates
		if len(wanted) == 1 && len(found) == 0 && step.name == "" && step.at < levelName && !step.prefix {
			most = min(most, kept) // no name has the word, so none matches better than the first
		}
		candidates, err := s.candidates(ctx, query, step, rare, most, false)
		if err != nil {
			return nil, err
		}
		for _, c := range bestNamed(candidates, wanted, kept) {
			c.step, c.partial = i, step.partial
			// Past the limit, only recency can bring in one that matches as well as the last.
			if len(found) >= query.Limit && byMatch(found[len(found)-1], c) != 0 {
				break
			}
			if !slices.ContainsFunc(found, func(earlier candidate) bool { return earlier.id == c.id }) {
				found = append(found, c)
			}
		}
	}
	return found, nil
}
