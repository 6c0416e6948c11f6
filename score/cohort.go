package score

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score/backtest"
	"github.com/mcplookout/lookout/score/internal/records"
	"github.com/mcplookout/lookout/store"
)

const (
	recordCohort records.Kind[Cohort] = "cohort" // by kind/month
	// LeastMembers is the size from which a scorecard shows a listing's place in its cohort.
	LeastMembers = 30
	finalSpan    = backtest.FinalDays * 24 * time.Hour
)

// Cohort is the survival of the listings of one kind that were first listed in one month. The day of
// listing is day 1.
type Cohort struct {
	Kind  store.Kind `json:"kind"`
	Month string     `json:"month"`
	AsOf  string     `json:"as_of"`
	backtest.Curve
	LeftOut int `json:"left_out" jsonschema:"Listings that were never seen, or had failed before they were watched."`
}

// Cohorts is every cohort, by kind and month.
type Cohorts struct {
	Cohorts []Cohort `json:"cohorts"`
}

func (c Cohort) name() string { return string(c.Kind) + "/" + c.Month }

// listedAt is the catalogue's date where it gives one that can be true.
func listedAt(listing store.Listing) time.Time {
	if at := listing.Details.PublishedAt; at.Year() >= 2024 && at.Before(listing.FirstSeenAt) { // MCP's first year
		return at
	}
	return listing.FirstSeenAt
}

func cohortOf(listing store.Listing) Cohort {
	return Cohort{Kind: listing.Kind, Month: listedAt(listing).UTC().Format("2006-01")}
}

// Cohorts returns them as of the first pass of the latest day.
func (s *Service) Cohorts(ctx context.Context) (Cohorts, error) {
	stored, err := recordCohort.All(ctx, s.store.Scores)
	cohorts := []Cohort{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if stored[name].Members > 0 {
			cohorts = append(cohorts, stored[name])
		}
	}
	return Cohorts{cohorts}, err
}

// refreshCohorts estimates the curves, once a day. It leaves out a listing that cannot be read, which the pass reports.
func (s *Service) refreshCohorts(ctx context.Context) error {
	today := store.DayOf(s.now()).String()
	cohorts, err := recordCohort.All(ctx, s.store.Scores)
	if err != nil {
		return err
	}
	for name, c := range cohorts {
		if c.AsOf == today && c.Members > 0 {
			return nil
		}
		cohorts[name] = Cohort{Kind: c.Kind, Month: c.Month} // one that has lost all its members is written too
	}
	lives := map[string][]backtest.Life{}
	for listing, err := range s.store.Listings.Each(ctx, "") {
		if err != nil {
			return err
		}
		life, member, err := s.lifeOf(ctx, listing)
		if !member && err == nil {
			continue
		}
		cohort := cohortOf(listing)
		cohort.LeftOut = cohorts[cohort.name()].LeftOut
		if life == nil {
			cohort.LeftOut++
		} else {
			lives[cohort.name()] = append(lives[cohort.name()], *life)
		}
		cohorts[cohort.name()] = cohort
	}
	var batch store.ScoreBatch
	for name, cohort := range cohorts {
		cohort.AsOf, cohort.Curve = today, backtest.KaplanMeier(lives[name])
		batch.Records = append(batch.Records, record(recordCohort, name, cohort))
	}
	return s.store.Scores.Put(ctx, batch)
}

// lifeOf reports whether a listing belongs to a cohort, and returns its life unless that was not seen.
func (s *Service) lifeOf(ctx context.Context, listing store.Listing) (life *backtest.Life, member bool, err error) {
	endpoints, err := s.endpointsOf(ctx, listing)
	if err != nil || len(endpoints) == 0 {
		return nil, false, err
	}
	sub, err := s.gather(ctx, listing, endpoints)
	if err == nil {
		member, err = s.hasOutcomes(ctx, listing, sub.endpoint.ID)
	}
	if err != nil || !member {
		return nil, false, err
	}
	var goneAt time.Time
	if delisted(listing.Status) {
		spans, err := s.delistingsOf(ctx, listing)
		if err != nil || len(spans) == 0 { // it was gone when it was first seen
			return nil, true, err
		}
		goneAt = spans[len(spans)-1].from
	}
	return sub.life(goneAt), true, nil
}

// life ends with the failure that still stands, or else with the latest probe. One that recovered has not failed.
func (sub *subject) life(goneAt time.Time) *backtest.Life {
	t, seen, listed := &sub.tally, sub.listing.FirstSeenAt, listedAt(sub.listing)
	age := func(at time.Time) int { return max(0, int(store.DayOf(at)-store.DayOf(listed))) }
	late := seen.Sub(listed) > finalSpan
	if t.LastProbe.Before(seen) || late && !t.EverQualified {
		return nil
	}
	life, end := &backtest.Life{}, t.LastProbe
	if late {
		life.Entry = age(seen)
	}
	if down := slices.MaxFunc([]time.Time{t.DownSince, seen}, time.Time.Compare).Add(finalSpan); !t.DownSince.IsZero() && !down.After(end) {
		life.Failed, end = true, down
	}
	// A delisting long after the last probe is that of a listing that was no longer watched.
	if !goneAt.IsZero() && (goneAt.Before(end) || !life.Failed && goneAt.Sub(end) <= finalSpan) {
		life.Failed, end = true, goneAt
	}
	life.Exit = max(age(end), life.Entry) + 1
	return life
}

// Place is where a listing stands in its cohort.
type Place struct {
	Month   string `json:"month"`
	Members int    `json:"members"`
	// Day is the listing's age at its failure, or else at its latest probe.
	Day       int     `json:"day"`
	Failed    bool    `json:"failed"`
	Survival  float64 `json:"survival" jsonschema:"The estimated share of the cohort that lasts as long."`
	Outlasted int     `json:"outlasted" jsonschema:"The members that failed at a younger age."`
	From      int     `json:"from_day" jsonschema:"The age from which the cohort was watched."`
}

// place adds to a grade its listing's place in a cohort that is large enough.
func (s *Service) place(ctx context.Context, listing store.Listing, grade *Grade) error {
	cohort, err := recordCohort.Get(ctx, s.store.Scores, cohortOf(listing).name())
	if err != nil || cohort.Members < LeastMembers {
		return err
	}
	life, _, err := s.lifeOf(ctx, listing)
	if life != nil {
		grade.Cohort = &Place{Month: cohort.Month, Members: cohort.Members, Day: life.Exit, Failed: life.Failed, From: cohort.From}
		grade.Cohort.Survival, grade.Cohort.Outlasted = cohort.At(life.Exit - 1)
	}
	return err
}

func (p Place) note(kind store.Kind) string {
	own := fmt.Sprintf("It has lasted to day %d", p.Day)
	if p.Failed {
		own = fmt.Sprintf("It failed on day %d", p.Day)
	}
	note := fmt.Sprintf("%s. Of the %s %s first listed in %s, %s failed sooner, and an estimated %s last as long",
		own, text.Number(p.Members), Plural(kind), p.Month, text.Number(p.Outlasted), text.Percent(p.Survival))
	if p.From > 0 {
		note += fmt.Sprintf(", counting from day %d, when the watch began", p.From)
	}
	return note + "."
}
