package store

import (
	"context"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/probe/availability"
)

// SearchCandidates is how many listings are ranked for each level of match. Of more that match
// equally well, those that are ranked are an arbitrary part.
const SearchCandidates = 200

// Query is a search. Without text it finds the listings that pass its filters.
type Query struct {
	// Whole leaves out the listings that have only some of the words.
	Whole bool
	Text  string
	Kind  Kind
	// A filter is met by any one endpoint of the listing, as it was last seen.
	Outcome      Outcome
	Availability availability.State
	Transport    string
	Revision     string
	AuthRequired *bool
	Limit        int
}

// Hit is a listing that a search found.
type Hit struct {
	Listing Listing
	// Partial is set when no listing had every word, and this one has some, or their beginnings.
	Partial bool
}

// Search returns the best listings: by how prominently they have all the words, then by how closely
// their name matches, then by their latest observation.
func (s Directory) Search(ctx context.Context, query Query) ([]Hit, error) {
	wanted := queryTerms(query.Text)
	if len(wanted) == 0 && strings.TrimSpace(query.Text) != "" {
		return nil, nil
	}
	candidates, err := s.shortlist(ctx, query, wanted)
	if err == nil {
		err = s.rank(ctx, candidates)
	}
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	listings, err := Listings(s).ByIDs(ctx, idsOf(candidates[:min(len(candidates), query.Limit)]))
	var hits []Hit
	for _, l := range listings {
		hits = append(hits, Hit{Listing: l, Partial: candidates[0].partial}) // all are, or none
	}
	return hits, err
}

// searchStep matches the listings that have, at its level, all the terms of any one of its groups.
// One with a name matches the listings of that name, and one with neither matches all.
type searchStep struct {
	name    string
	groups  [][]string
	at      level
	prefix  bool
	partial bool
}

func searchSteps(text string, wanted []string) []searchStep {
	if len(wanted) == 0 {
		return []searchStep{{}}
	}
	var steps []searchStep
	// The very name comes first, however many other names have its words.
	if name := nameKey(text); name != "" && !strings.Contains(text, "/") {
		steps = append(steps, searchStep{name: name})
	}
	for at := levelName; at >= levelMention; at-- {
		steps = append(steps, searchStep{groups: [][]string{wanted}, at: at})
	}
	steps = append(steps, searchStep{groups: [][]string{wanted}, at: levelTool, prefix: true, partial: true})
	if len(wanted) > 2 {
		var allButOne [][]string
		for i := range wanted {
			allButOne = append(allButOne, slices.Delete(slices.Clone(wanted), i, i+1))
		}
		steps = append(steps, searchStep{groups: allButOne, at: levelTool, partial: true})
	}
	if len(wanted) > 1 {
		steps = append(steps, searchStep{groups: slices.Collect(slices.Chunk(wanted, 1)), at: levelTopic, partial: true})
	}
	return steps
}

// expression writes a step in the database's query language. Terms hold only letters, digits and
// marks, so quoting them is enough.
func (s Directory) expression(step searchStep) string {
	quote := s.dialect(`"`, `'`)
	var groups []string
	for _, group := range step.groups {
		var quoted []string
		for _, term := range group {
			text := quote + step.at.mark() + term + quote
			if step.prefix && len(term) >= 3 {
				text += s.dialect("*", ":*")
			}
			quoted = append(quoted, text)
		}
		groups = append(groups, "("+strings.Join(quoted, s.dialect(" AND ", " & "))+")")
	}
	return strings.Join(groups, s.dialect(" OR ", " | "))
}

// candidates returns so many of a step's matches: the oldest if they must be the same each time, and else any.
func (s Directory) candidates(ctx context.Context, query Query, step searchStep, rare bool, most int, oldest bool) ([]candidate, error) {
	args := bound{most, s.expression(step)}
	text, order := `SELECT l.id, l.ref FROM `, ` ORDER BY l.id`
	switch {
	case step.name != "":
		text, args[1] = text+`listings l WHERE l.status IN ('active', 'deprecated') AND l.name_key = $2`, step.name
	case len(step.groups) == 0:
		text += `listings l WHERE l.status IN ('active', 'deprecated') AND $2 = ''`
	case s.postgres:
		text, order = text+matchesByRange(oldest)+` found JOIN listings l ON l.id = found.listing_id WHERE TRUE`, ""
	default:
		text, order = text+`search CROSS JOIN listings l INDEXED BY listings_refs ON l.id = search.rowid WHERE search MATCH $2`, ` ORDER BY search.rowid`
	}
	if rare && len(step.groups) > 0 {
		// This drops most matches of a common word before any row is read. The plus keeps it from driving the search.
		text += ` AND +search.rowid IN ` + query.metBy(&args)
	}
	if text += query.filter(&args); oldest {
		text += order
	}
	return list(ctx, s.reader, func(row scanner) (c candidate, err error) {
		err = row.Scan(&c.id, &c.ref)
		return c, err
	}, text+` LIMIT $1`, args...)
}

// matchesByRange selects on PostgreSQL the listings that match $2. It reads the index of one range of
// ids after another, as far as its rows are wanted, so a common word costs the same in any archive.
func matchesByRange(inOrder bool) string {
	var ranges []string
	for _, bucket := range "0123" {
		text := `SELECT listing_id FROM search WHERE terms @@ $2::text::tsquery AND width_bucket(listing_id, '{4096,32768,262144}'::bigint[]) = ` + string(bucket)
		if inOrder {
			text += ` ORDER BY listing_id + 0` // a sum, or the primary key would be scanned for its order
		}
		// OFFSET 0 keeps PostgreSQL on the index: for a LIMIT it would bet on a scan ending early.
		ranges = append(ranges, `(`+text+` OFFSET 0)`)
	}
	return `(` + strings.Join(ranges, ` UNION ALL `) + ` OFFSET 0)`
}
