package score

import (
	"context"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const (
	populationLife = time.Minute
	// declineSlack is how many days further back a comparison may reach, past a gap in the series.
	declineSlack = 7
)

// Census is the protocol revisions of the answering MCP endpoints on one day.
type Census struct {
	Day       string `json:"day"`
	Endpoints int    `json:"endpoints"`
	Median    string `json:"median"`
	// Revisions is oldest first.
	Revisions []RevisionShare `json:"revisions"`
}

// RevisionShare is one revision's part of a Census.
type RevisionShare struct {
	Revision  string  `json:"revision"`
	Endpoints int     `json:"endpoints"`
	Share     float64 `json:"share"`
}

func (c Census) share(revision string) float64 {
	if i := slices.IndexFunc(c.Revisions, func(r RevisionShare) bool { return r.Revision == revision }); i >= 0 {
		return c.Revisions[i].Share
	}
	return 0
}

func isRevision(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// censuses groups counts, which are in the order of day and revision.
func censuses(counts []store.RevisionCount) []Census {
	days := []Census{}
	for _, count := range counts {
		if !isRevision(count.Revision) {
			continue
		}
		if len(days) == 0 || days[len(days)-1].Day != count.Day.String() {
			days = append(days, Census{Day: count.Day.String()})
		}
		day := &days[len(days)-1]
		day.Endpoints += count.Endpoints
		day.Revisions = append(day.Revisions, RevisionShare{Revision: count.Revision, Endpoints: count.Endpoints})
	}
	for i := range days {
		day, seen := &days[i], 0
		for j, r := range day.Revisions {
			day.Revisions[j].Share = float64(r.Endpoints) / float64(day.Endpoints)
			// Of two middle revisions the older is the median, which is the kinder to a server.
			if seen += r.Endpoints; day.Median == "" && 2*seen >= day.Endpoints {
				day.Median = r.Revision
			}
		}
	}
	return days
}

// population is what spec currency is measured against. earlier is zero until the series is long enough.
type population struct {
	read           time.Time
	today, earlier Census
}

// behind counts the revisions after one, up to the median.
func (p population) behind(revision string) int {
	behind := 0
	for _, published := range suite.Defined().Revisions {
		if published > revision && published < p.today.Median {
			behind++
		}
	}
	if revision < p.today.Median {
		behind++
	}
	return behind
}

func (p population) declining(revision string) bool {
	return p.today.share(revision) < p.earlier.share(revision)
}

// currentPopulation reads the series, and counts afresh if the daily job has not run lately.
func (s *Service) currentPopulation(ctx context.Context, now time.Time) (population, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.past != nil || now.Sub(s.population.read).Abs() < populationLife && s.population.today.Endpoints > 0 {
		return s.population, nil
	}
	today := store.DayOf(now)
	counts, err := s.store.Scores.RevisionsBetween(ctx, today-1, today)
	if err == nil && len(counts) == 0 {
		counts, err = s.store.Scores.CountRevisions(store.AsPublic(ctx), today)
	}
	if err != nil {
		return population{}, err
	}
	err = s.setPopulation(ctx, now, counts)
	return s.population, err
}

// setPopulation takes the latest of the counts, and the census to compare them with.
func (s *Service) setPopulation(ctx context.Context, now time.Time, counts []store.RevisionCount) error {
	then := store.DayOf(now) - model.DeclineDays
	before, err := s.store.Scores.RevisionsBetween(ctx, then-declineSlack, then)
	if err == nil {
		s.population = population{read: now, today: latestCensus(counts), earlier: latestCensus(before)}
	}
	return err
}

func latestCensus(counts []store.RevisionCount) Census {
	if days := censuses(counts); len(days) > 0 {
		return days[len(days)-1]
	}
	return Census{}
}

// takeCensus records today's revisions.
func (s *Service) takeCensus(ctx context.Context) error {
	today := store.DayOf(s.now())
	counts, err := s.store.Scores.CountRevisions(store.AsPublic(ctx), today)
	if err == nil {
		err = s.store.Scores.PutRevisions(ctx, today, counts)
	}
	if err == nil {
		err = s.store.Scores.Put(ctx, store.ScoreBatch{History: []store.DatedRecord{dated(keptPopulation, "", s.now(), counts)}})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.population = population{}
	return err
}

// Revisions returns the revision population of the last so many days, oldest first.
func (s *Service) Revisions(ctx context.Context, days int) ([]Census, error) {
	counts, err := s.store.Scores.RevisionsBetween(ctx, s.since(days), store.DayOf(s.now()))
	return censuses(counts), err
}

// since is the first of the last so many days.
func (s *Service) since(days int) store.Day { return store.DayOf(s.now()) - store.Day(days) + 1 }
