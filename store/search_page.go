package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// MostMatches is how many matches of a search can be paged through.
const MostMatches = 2000

// Position is a match's place in the order of a search. It does not depend on when a listing was
// observed or on the other matches, so it holds from one page to the next.
type Position struct {
	step, inName, otherWords int
	ref                      string
}

// String is the position as a cursor.
func (p Position) String() string {
	return fmt.Sprintf("%d.%d.%d.%s", p.step, p.inName, p.otherWords, p.ref)
}

// ParsePosition reads a cursor.
func ParsePosition(cursor string) (p Position, ok bool) {
	_, err := fmt.Sscanf(cursor, "%d.%d.%d.", &p.step, &p.inName, &p.otherWords)
	p.ref, ok = strings.CutPrefix(cursor, p.String())
	return p, ok && err == nil
}

// Compare puts the better match first.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.step, other.step), cmp.Compare(other.inName, p.inName), cmp.Compare(p.otherWords, other.otherWords), cmp.Compare(p.ref, other.ref))
}

// Found is one match of a search.
type Found struct {
	ListingID int64
	Position
}

// Matches are all that a search found, the best first.
type Matches struct {
	Found []Found
	// Partial is as for a Hit. More says that there are over MostMatches.
	Partial, More bool
}

// Matches finds what Search does, each listing once, with equally good matches in the order of their refs.
func (s Directory) Matches(ctx context.Context, query Query) (m Matches, err error) {
	wanted := queryTerms(query.Text)
	if len(wanted) == 0 {
		return m, nil
	}
	rare, err := s.rarelyMet(ctx, query)
	if err != nil {
		return m, err
	}
	seen := map[int64]bool{}
	for i, step := range searchSteps(query.Text, wanted) {
		if len(m.Found) > MostMatches || step.partial && len(m.Found) > 0 {
			break
		}
		candidates, err := s.candidates(ctx, query, step, rare, MostMatches+1, true)
		if err != nil {
			return m, err
		}
		for _, c := range candidates {
			if !seen[c.id] {
				c.compareName(wanted)
				seen[c.id], m.Partial = true, step.partial
				m.Found = append(m.Found, Found{c.id, Position{i, c.inName, c.otherWords, c.ref}})
			}
		}
	}
	slices.SortFunc(m.Found, func(a, b Found) int { return a.Compare(b.Position) })
	m.More, m.Found = len(m.Found) > MostMatches, m.Found[:min(len(m.Found), MostMatches)]
	return m, nil
}
