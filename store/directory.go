package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
)

// bound collects the arguments of a statement that is put together from parts.
type bound []any

func (b *bound) add(value any) string {
	*b = append(*b, value)
	return "$" + strconv.Itoa(len(*b))
}

// stateFilter is the query's condition on a state s, and empty if it has none.
func (q Query) stateFilter(args *bound) string {
	var conditions []string
	for _, c := range [][2]string{{"outcome", string(q.Outcome)}, {"availability", string(q.Availability)}, {"transport", q.Transport}, {"revision", q.Revision}} {
		if c[1] != "" {
			conditions = append(conditions, "s."+c[0]+" = "+args.add(storable(c[1])))
		}
	}
	if q.AuthRequired != nil {
		conditions = append(conditions, "s.auth_required = "+args.add(*q.AuthRequired))
	}
	return strings.Join(conditions, " AND ")
}

const statesOfListing = ` FROM listing_endpoints le JOIN states s ON s.endpoint_id = le.endpoint_id WHERE le.listing_id = l.id AND le.position IS NOT NULL`

// filter is the query's further conditions on a listing l.
func (q Query) filter(args *bound) (text string) {
	if q.Kind != "" {
		text = ` AND l.kind = ` + args.add(storable(string(q.Kind)))
	}
	if states := q.stateFilter(args); states != "" {
		text += ` AND EXISTS (SELECT 1` + statesOfListing + ` AND ` + states + `)`
	}
	return text
}

// metBy selects at least the listings that meet the filter, starting from the index of states.
func (q Query) metBy(args *bound) string {
	return `(SELECT DISTINCT le.listing_id FROM states s CROSS JOIN listing_endpoints le WHERE le.endpoint_id = s.endpoint_id AND ` + q.stateFilter(args) + `)`
}

// fewStates is the most matching states that it is quicker to collect and sort than to come upon in the order of refs.
const fewStates = 2500

// Page returns the active and deprecated listings that pass a query's filters, in the order of
// their refs: those that follow a ref or, backwards, those that come just before it. It ignores Text.
func (s Directory) Page(ctx context.Context, query Query, from string, backwards bool) ([]Listing, error) {
	args, tables := bound{storable(from), query.Limit}, `listings l`
	rare, err := s.rarelyMet(ctx, query)
	if err != nil {
		return nil, err
	}
	if rare {
		// CROSS JOIN fixes the order of the tables.
		tables = query.metBy(&args) + ` met CROSS JOIN listings l ON l.id = met.listing_id`
	}
	order := ` AND l.ref > $1 ORDER BY l.ref`
	if backwards {
		order = ` AND l.ref < $1 ORDER BY l.ref DESC`
	}
	text := `SELECT ` + listingColumns + ` FROM ` + tables + ` WHERE l.status IN ('active', 'deprecated')` + query.filter(&args) + order + ` LIMIT $2`
	listings, err := list(ctx, s.reader, scanListing, text, args...)
	if backwards {
		slices.Reverse(listings)
	}
	return listings, err
}

// rarelyMet makes for SQLite the choice that PostgreSQL makes from its statistics.
func (s Directory) rarelyMet(ctx context.Context, query Query) (bool, error) {
	args := bound{fewStates}
	states := query.stateFilter(&args)
	if states == "" || s.postgres {
		return false, nil
	}
	met, err := one(ctx, s.reader, column[int], `SELECT count(*) FROM (SELECT 1 FROM states s WHERE `+states+` LIMIT $1)`, args...)
	return met < fewStates, err
}

// StateCount counts the watched endpoints that were last seen to be alike.
type StateCount struct {
	Kind Kind
	// Outcome is empty for those that have had no run.
	Outcome      Outcome
	Availability availability.State
	Transport    string
	Endpoints    int
	// Latest is the time of the latest of their runs.
	Latest time.Time
}

// CountStates scans every state.
func (s Directory) CountStates(ctx context.Context) ([]StateCount, error) {
	return list(ctx, s.reader, func(row scanner) (c StateCount, err error) {
		err = row.Scan(&c.Kind, orZero(&c.Outcome), orZero(&c.Availability), orZero(&c.Transport), &c.Endpoints, timeColumn{&c.Latest})
		return c, err
	}, `SELECT e.kind, s.outcome, s.availability, s.transport, count(*), max(s.observed_at)
		FROM endpoints e LEFT JOIN states s ON s.endpoint_id = e.id WHERE e.due_at IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`)
}

// CountListings counts the active and deprecated listings, other than the observatory's own.
func (s Directory) CountListings(ctx context.Context) (int, error) {
	return one(ctx, s.reader, column[int], `SELECT count(*) FROM listings WHERE status IN ('active', 'deprecated') AND source <> 'self'`)
}
