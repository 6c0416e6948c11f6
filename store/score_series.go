package store

import (
	"context"
	"time"
)

// Day is a UTC date, counted from 1970.
type Day int64

const secondsADay = 24 * 60 * 60

// DayOf returns the UTC day of a time.
func DayOf(t time.Time) Day { return Day(t.Unix() / secondsADay) }

// ParseDay reads YYYY-MM-DD.
func ParseDay(text string) (Day, error) {
	t, err := time.Parse(time.DateOnly, text)
	return DayOf(t), err
}

// Start is the day's first moment.
func (d Day) Start() time.Time { return time.Unix(int64(d)*secondsADay, 0).UTC() }

// End is its last moment that the archive can tell from the next day's first.
func (d Day) End() time.Time { return (d + 1).Start().Add(-time.Millisecond) }

// String writes the day as YYYY-MM-DD.
func (d Day) String() string { return d.Start().Format(time.DateOnly) }

// DayScore is a listing's score on one day, with its grade or its depth.
type DayScore struct {
	ListingID int64
	Day       Day
	Score     int
	Grade     string
	Depth     int
	// At is when a daily score was computed. It is zero on a ranked list, and for a score of 0.1.0.
	At time.Time
}

// ModelScore is a score under a model's version.
type ModelScore struct {
	DayScore
	Model string
}

// Placing is a score on a ranked list, where a higher Merit comes first.
type Placing struct {
	DayScore
	List  string
	Merit int
}

// ScoreBatch is the outcome of scoring some listings.
type ScoreBatch struct {
	Tallies []EncodedTally
	// Daily scores are added unless their day has one already.
	Daily []ModelScore
	// The listings named in Ranked leave every list, and then the Placings enter theirs.
	Ranked   []int64
	Placings []Placing
	// Records replace those of their names, and History is added to what is kept.
	Records []ScoreRecord
	History []DatedRecord
}

// Put stores a batch in one transaction.
func (s Scores) Put(ctx context.Context, batch ScoreBatch) error {
	return s.write(ctx, func(t *tx) {
		t.lockBlobs(ctx, false) // which a forget takes first too
		for _, tally := range batch.Tallies {
			t.putTally(ctx, tally)
		}
		forgotten := t.forgottenRefs(ctx, batch)
		for _, r := range batch.Records {
			if !forgotten(r) {
				t.putRecord(ctx, r)
			}
		}
		for _, r := range batch.History {
			if !forgotten(r.ScoreRecord) {
				t.keep(ctx, r)
			}
		}
		for _, d := range batch.Daily {
			t.exec(ctx, `INSERT INTO score_days (listing_id, model, day, score, grade, depth, at) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
				d.ListingID, d.Model, int64(d.Day), d.Score, nullable(d.Grade), nullable(int64(d.Depth)), millis(d.At))
		}
		for _, id := range batch.Ranked {
			t.exec(ctx, `DELETE FROM score_ranks WHERE listing_id = $1`, id)
		}
		for _, p := range batch.Placings {
			t.exec(ctx, `INSERT INTO score_ranks (listing_id, list, merit, day, score, grade, depth) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
				p.ListingID, p.List, p.Merit, int64(p.Day), p.Score, nullable(p.Grade), nullable(int64(p.Depth)))
		}
	})
}

func scanDayScore(row scanner) (d DayScore, err error) {
	err = row.Scan(&d.ListingID, &d.Day, &d.Score, orZero(&d.Grade), orZero(&d.Depth))
	return d, err
}

// Days returns a listing's scores under one model from one day to another, oldest first.
func (s Scores) Days(ctx context.Context, listingID int64, model string, from, to Day) ([]DayScore, error) {
	return list(ctx, s.reader, func(row scanner) (DayScore, error) {
		var at time.Time
		d, err := scanDayScore(followedBy(row, timeColumn{&at}))
		d.At = at
		return d, err
	}, `SELECT listing_id, day, score, grade, depth, at FROM score_days
		WHERE listing_id = $1 AND model = $2 AND day BETWEEN $3 AND $4 ORDER BY day`, listingID, model, int64(from), int64(to))
}

// Placings returns a stretch of a ranked list.
func (s Scores) Placings(ctx context.Context, name string, offset, limit int) ([]Placing, error) {
	return list(ctx, s.reader, func(row scanner) (p Placing, err error) {
		p.DayScore, err = scanDayScore(followedBy(row, &p.List, &p.Merit))
		return p, err
	}, `SELECT r.listing_id, r.day, r.score, r.grade, r.depth, r.list, r.merit FROM
		(SELECT listing_id FROM score_ranks WHERE list = $1 ORDER BY merit DESC, listing_id LIMIT $3 OFFSET $2) page
		JOIN score_ranks r ON r.listing_id = page.listing_id AND r.list = $1 ORDER BY r.merit DESC, r.listing_id`, name, offset, limit)
}

// CountAbove counts the entries of a ranked list with more than this merit.
func (s Scores) CountAbove(ctx context.Context, name string, merit int) (int, error) {
	return one(ctx, s.reader, column[int], `SELECT count(*) FROM score_ranks WHERE list = $1 AND merit > $2`, name, merit)
}

// Coverage says how many of the listings that a model applies to had a score on a day.
type Coverage struct {
	Model            string
	Day              Day
	Scored, Listings int
}

// PutCoverage stores a day's coverage, in place of any from earlier that day.
func (s Scores) PutCoverage(ctx context.Context, c Coverage) error {
	return s.exec(ctx, `INSERT INTO score_coverage (model, day, scored, listings) VALUES ($1, $2, $3, $4)
		ON CONFLICT (model, day) DO UPDATE SET scored = excluded.scored, listings = excluded.listings`, c.Model, int64(c.Day), c.Scored, c.Listings)
}

// CoverageBetween returns a model's coverage from one day to another, oldest first.
func (s Scores) CoverageBetween(ctx context.Context, model string, from, to Day) ([]Coverage, error) {
	return list(ctx, s.reader, func(row scanner) (c Coverage, err error) {
		err = row.Scan(&c.Model, &c.Day, &c.Scored, &c.Listings)
		return c, err
	}, `SELECT model, day, scored, listings FROM score_coverage WHERE model = $1 AND day BETWEEN $2 AND $3 ORDER BY day`, model, int64(from), int64(to))
}

// RevisionCount is how many endpoints spoke a protocol revision on a day.
type RevisionCount struct {
	Day       Day    `json:"day"`
	Revision  string `json:"revision"`
	Endpoints int    `json:"endpoints"`
}

func scanRevisionCount(row scanner) (c RevisionCount, err error) {
	err = row.Scan(&c.Day, &c.Revision, &c.Endpoints)
	return c, err
}

// CountRevisions counts the watched MCP endpoints whose latest run qualified, by revision. It scans every state.
func (s Scores) CountRevisions(ctx context.Context, today Day) ([]RevisionCount, error) {
	return list(ctx, s.reader, scanRevisionCount, `SELECT CAST($1 AS BIGINT), s.revision, count(*) FROM states s JOIN endpoints e ON e.id = s.endpoint_id
		WHERE e.kind = 'mcp' AND e.package IS NULL AND e.due_at IS NOT NULL AND s.outcome = 'Q' AND s.revision IS NOT NULL GROUP BY s.revision ORDER BY s.revision`, int64(today))
}

// PutRevisions stores a day's counts, in place of any from earlier that day.
func (s Scores) PutRevisions(ctx context.Context, day Day, counts []RevisionCount) error {
	return s.write(ctx, func(t *tx) {
		t.exec(ctx, `DELETE FROM score_revisions WHERE day = $1`, int64(day))
		for _, c := range counts {
			t.exec(ctx, `INSERT INTO score_revisions (day, revision, endpoints) VALUES ($1, $2, $3)`, int64(day), c.Revision, c.Endpoints)
		}
	})
}

// RevisionsBetween returns the counts of the days from one to another, by day and revision.
func (s Scores) RevisionsBetween(ctx context.Context, from, to Day) ([]RevisionCount, error) {
	return list(ctx, s.reader, scanRevisionCount, `SELECT day, revision, endpoints FROM score_revisions
		WHERE day BETWEEN $1 AND $2 ORDER BY day, revision`, int64(from), int64(to))
}
