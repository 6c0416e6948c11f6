package backtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const uptimeSpan = 30 * 24 * time.Hour

// Probe is a run, as far as a backtest cares.
type Probe struct {
	// Counts is false for a run that says nothing of the server.
	Counts, Qualified bool
}

// History is what is known of one listing.
type History struct {
	Ref  string
	Kind store.Kind
	// Grades are its daily grades, oldest first.
	Grades []store.DayScore
	// Gone reports whether it was missing from its catalogue at a time.
	Gone func(at time.Time) bool
	// StoppedAt is the time of its last run if the operator or its maintainer has ended the watch.
	StoppedAt time.Time
	// Probes returns the runs from one time to another, oldest first, for each of its endpoints.
	Probes func(from, to time.Time) ([][]Probe, error)
}

// Follower collects a sample from listings' histories.
type Follower struct {
	sample Sample
	today  store.Day
	// delisted holds the rows that are failures by their catalogue's word alone.
	delisted []Row
	// seen says, by a window's first day, whether probes showed the outcome of any watched listing.
	seen map[store.Day]bool
}

// NewFollower follows listings through the windows that closed before today.
func NewFollower(horizon int, today store.Day) *Follower {
	return &Follower{sample: Sample{Horizon: horizon, Ungraded: true}, today: today, seen: map[store.Day]bool{}}
}

// Follow adds a listing. Its first window opens with its first grade, and each other with the first
// grade after the one before has closed. A failure counts once: the next window waits until it answers again.
func (f *Follower) Follow(h History) error {
	opens, failed := store.Day(0), false
	f.sample.Ungraded = f.sample.Ungraded && len(h.Grades) == 0
	for _, grade := range h.Grades {
		// A grade of 0.1.0 has no time, and was given by the first pass of its day.
		at := cmp.Or(grade.At, grade.Day.Start())
		if grade.Day < opens || grade.Day > f.today || h.Gone(at) || !h.StoppedAt.IsZero() && grade.Day > store.DayOf(h.StoppedAt) {
			continue
		}
		if failed {
			latest, err := h.Probes(at.Add(-FinalDays*24*time.Hour), at)
			if err != nil {
				return err
			}
			if _, answering := standing(latest); answering == nil || !*answering {
				opens = grade.Day + FinalDays // the dead are many, so they are looked at weekly
				continue
			}
		}
		last := grade.Day + store.Day(f.sample.Horizon)
		if last >= f.today {
			if h.StoppedAt.IsZero() {
				f.expect(grade.Day)
			}
			return nil
		}
		before, err := h.Probes(at.Add(-uptimeSpan), at)
		if err != nil {
			return err
		}
		row := Row{Ref: h.Ref, Kind: h.Kind, Day: grade.Day, Score: grade.Score}
		row.Uptime, row.Answering = standing(before)
		if failed, err = f.close(h, row, last); err != nil {
			return err
		}
		if opens = last + 1; opens == f.today && !failed && h.StoppedAt.IsZero() {
			f.expect(opens) // today's grade may be still to come
		}
	}
	return nil
}

// Await notes a listing that is watched, and has no grade yet.
func (f *Follower) Await(firstSeen store.Day) { f.expect(max(f.today, firstSeen+model.FloorDays-1)) }

// expect notes a window that opens on a day.
func (f *Follower) expect(opens store.Day) {
	closed := opens + store.Day(f.sample.Horizon) + 1
	f.sample.Next = min(cmp.Or(f.sample.Next, closed), closed)
}

// close finds how a window ended, and files its row.
func (f *Follower) close(h History, row Row, last store.Day) (failed bool, err error) {
	if !h.StoppedAt.IsZero() && store.DayOf(h.StoppedAt) < last {
		f.sample.LeftOut.StoppedWatching++
		return false, nil
	}
	if row.Failed = h.Gone(last.End()); row.Failed {
		f.delisted = append(f.delisted, row)
		return true, nil
	}
	final, err := h.Probes((last + 1 - FinalDays).Start(), last.End())
	probes := slices.Concat(final...)
	seen := slices.ContainsFunc(probes, func(p Probe) bool { return p.Counts })
	f.seen[row.Day] = f.seen[row.Day] || seen
	switch {
	case len(probes) == 0:
		f.sample.LeftOut.StoppedWatching++
	case !seen:
		f.sample.LeftOut.NotSeen++
	default:
		row.Failed = !slices.ContainsFunc(probes, func(p Probe) bool { return p.Counts && p.Qualified })
		f.sample.Rows = append(f.sample.Rows, row)
	}
	return row.Failed, err
}

// standing gives the uptime of the best endpoint, and whether the latest probe of any qualified.
func standing(endpoints [][]Probe) (uptime *float64, answering *bool) {
	for _, probes := range endpoints {
		counted, qualified, latest := 0.0, 0.0, false
		for _, probe := range probes {
			if !probe.Counts {
				continue
			}
			counted++
			if latest = probe.Qualified; latest {
				qualified++
			}
		}
		if counted > 0 {
			uptime, answering = new(max(qualified/counted, *cmp.Or(uptime, new(0.0)))), new(latest || answering != nil && *answering)
		}
	}
	return uptime, answering
}

// Sample returns the rows, by day and ref.
func (f *Follower) Sample() Sample {
	f.Await(f.today) // one may be listed today
	sample := f.sample
	sample.Rows = slices.Clone(sample.Rows)
	for _, row := range f.delisted {
		// Where we were blind no survivor counts, and to count the delisted would show every listing as failed.
		if seen, tried := f.seen[row.Day]; tried && !seen {
			sample.LeftOut.NotSeen++
		} else {
			sample.Rows = append(sample.Rows, row)
		}
	}
	slices.SortFunc(sample.Rows, func(a, b Row) int { return cmp.Or(byDay(a, b), cmp.Compare(a.Ref, b.Ref)) })
	return sample
}
