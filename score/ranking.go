package score

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcplookout/lookout/score/model"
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

// Ranking is a stretch of a ranked list, as of the latest pass.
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
	// Stale says that the score rests on probes or lookups that are no longer fresh.
	Stale bool `json:"stale,omitempty"`
}

// Ranking returns up to limit entries, at most 100, after the first offset. Each is scored again,
// and is left out if the model has come to withhold its number since the latest pass.
func (s *Service) Ranking(ctx context.Context, list List, offset, limit int) (Ranking, error) {
	ranking := Ranking{List: list, Model: list.model(), Entries: []Ranked{}, Notice: notice}
	offset = max(offset, 0)
	placings, err := s.store.Scores.Placings(ctx, list.key(), offset, min(max(limit, 1), mostRanked))
	if err != nil {
		return ranking, err
	}
	if ranking.Total, err = s.store.Scores.CountAbove(ctx, list.key(), -1); err != nil {
		return ranking, err
	}
	rank := 0
	for i, placing := range placings {
		if i == 0 {
			if rank, err = s.store.Scores.CountAbove(ctx, list.key(), placing.Merit); err != nil {
				return ranking, err
			}
		} else if placing.Merit != placings[i-1].Merit {
			rank = offset + i
		}
		listing, err := s.store.Listings.ByID(ctx, placing.ListingID)
		if err != nil {
			return ranking, err
		}
		card, err := s.Card(ctx, listing, Models{Grade: list != ListTrust, Trust: list == ListTrust})
		if err != nil {
			return ranking, err
		}
		if !card.gradeScored() && !card.trustScored() {
			ranking.Total--
			continue
		}
		ranking.Entries = append(ranking.Entries, Ranked{Rank: rank + 1, Ref: listing.Ref, Point: pointOf(placing.DayScore), Stale: card.Grade != nil && card.Grade.Stale || card.Trust != nil && card.Trust.Stale})
	}
	if ranking.Total <= 0 {
		ranking.Empty = list.whyEmpty()
	}
	return ranking, nil
}

func (l List) whyEmpty() string {
	if l == ListTrust {
		return "No listing had a trust score at the latest pass. It takes a registry listing whose repository was looked up (--registry and --enrich), and one more dimension."
	}
	return fmt.Sprintf("Nothing had cleared the floor at the latest pass. A grade takes probes on %d days and %d successful observations.", model.FloorDays, model.FloorSuccessful)
}
