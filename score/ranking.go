package score

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// List names a ranked list.
type List string

// The ranked lists. Grades of the two kinds have different weights, and are never ranked together.
const (
	ListMCP   List = "mcp"
	ListX402  List = "x402"
	ListTrust List = "trust"
)

const mostRanked = 100

// ParseList reads a list's name.
func ParseList(name string) (List, error) {
	switch list := List(strings.ToLower(strings.TrimSpace(name))); list {
	case ListMCP, ListX402, ListTrust:
		return list, nil
	}
	return "", fmt.Errorf("there is no ranked list %+.40q; name %s, %s or %s", name, ListMCP, ListX402, ListTrust)
}

func (l List) model() string {
	if l == ListTrust {
		return model.TrustVersion
	}
	return model.GradeVersion
}

// key keeps one version's list apart from the next's.
func (l List) key() string { return l.model() + "/" + string(l) }

// Ranking is a stretch of a ranked list.
type Ranking struct {
	List    List     `json:"list"`
	Model   string   `json:"model"`
	Total   int      `json:"total"`
	Entries []Ranked `json:"entries"`
	// Empty says why the list has no entries, if it has none.
	Empty  string `json:"empty,omitempty"`
	Notice string `json:"notice"`
}

// Ranked is one entry. Equal scores share a rank.
type Ranked struct {
	Rank int    `json:"rank"`
	Ref  string `json:"ref"`
	Point
	AtLeast *int `json:"score_at_least,omitempty"`
	AtMost  *int `json:"score_at_most,omitempty"`
	// Stale says that the score rests on probes or lookups that are no longer fresh.
	Stale bool `json:"stale,omitempty"`
}

// Ranking returns up to limit entries, at most 100, after the first offset. Each is scored again,
// so that it says what its scorecard does, and takes the place that this score gives it.
func (s *Service) Ranking(ctx context.Context, list List, offset, limit int) (Ranking, error) {
	ranking := Ranking{List: list, Model: list.model(), Entries: []Ranked{}, Notice: notice}
	offset = max(offset, 0)
	rows, dropped, err := s.currentRows(ctx, list, offset, min(max(limit, 1), mostRanked))
	if err != nil {
		return ranking, err
	}
	if ranking.Total, err = s.store.Scores.CountAbove(ctx, list.key(), -1); err != nil {
		return ranking, err
	}
	above := 0
	for i, row := range rows {
		if i == 0 {
			if above, err = s.store.Scores.CountAbove(ctx, list.key(), row.placing.Merit); err != nil {
				return ranking, err
			}
			above = min(above, offset)
		} else if row.placing.Merit != rows[i-1].placing.Merit {
			above = offset + i
		}
		row.Rank = above + 1
		ranking.Entries = append(ranking.Entries, row.Ranked)
	}
	if ranking.Total -= dropped; ranking.Total <= 0 {
		ranking.Empty = list.whyEmpty()
	}
	return ranking, nil
}

// row is a listing's entry as of now. Its placing is zero if it no longer belongs on the list.
type row struct {
	Ranked
	placing store.Placing
}

// currentRows reads a stretch of a list, stores the places that have changed, and reads again, since others move up.
// If that does not settle soon, or nothing can be stored, the stretch is put in order as it is, and
// dropped counts the entries that the stored list has too many.
func (s *Service) currentRows(ctx context.Context, list List, offset, limit int) (rows []row, dropped int, err error) {
	const mostReadings = 4
	scored := map[int64]row{}
	for reading := 1; ; reading++ {
		placings, err := s.store.Scores.Placings(ctx, list.key(), offset, limit)
		if err != nil {
			return nil, 0, err
		}
		var moved store.ScoreBatch
		rows = nil
		for _, was := range placings {
			is, known := scored[was.ListingID]
			if !known {
				if is, err = s.rowOf(ctx, list, was, &moved); err != nil {
					return nil, 0, err
				}
				scored[was.ListingID] = is
			}
			if is.placing.List != "" {
				rows = append(rows, is)
			}
		}
		again := len(moved.Ranked) > 0 && reading < mostReadings && s.store.Scores.Put(ctx, moved) == nil
		if !again {
			slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.placing.Merit, a.placing.Merit) })
			return rows, len(placings) - len(rows), nil
		}
	}
}

// rowOf scores a listing, and adds its places to moved if it no longer has the one that it had.
func (s *Service) rowOf(ctx context.Context, list List, was store.Placing, moved *store.ScoreBatch) (row, error) {
	listing, err := s.store.Listings.ByID(ctx, was.ListingID)
	if err != nil {
		return row{}, err
	}
	var batch store.ScoreBatch
	card, err := s.addToBatch(ctx, &batch, listing)
	if err != nil {
		return row{}, err
	}
	var is row
	if i := slices.IndexFunc(batch.Placings, func(p store.Placing) bool { return p.List == list.key() }); i >= 0 {
		is = row{Ranked{Ref: listing.Ref, Point: pointOf(batch.Placings[i].DayScore)}, batch.Placings[i]}
		if list == ListTrust {
			is.Stale = card.Trust.Stale
		} else {
			is.Label, is.AtLeast, is.AtMost, is.Stale = card.Grade.Label(), card.Grade.AtLeast, card.Grade.AtMost, card.Grade.Stale
		}
	}
	if is.placing.List == "" || is.placing.Merit != was.Merit {
		moved.Ranked, moved.Placings = append(moved.Ranked, listing.ID), append(moved.Placings, batch.Placings...)
	}
	return is, nil
}

func (l List) whyEmpty() string {
	if l == ListTrust {
		return "No listing had a trust score at the latest pass. It takes a registry listing whose repository was looked up (--registry and --enrich), and one more dimension."
	}
	return fmt.Sprintf("Nothing had cleared the floor at the latest pass. A grade takes probes on %d days and %d successful observations.", model.FloorDays, model.FloorSuccessful)
}
