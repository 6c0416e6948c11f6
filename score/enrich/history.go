package enrich

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/store"
)

// keepable is a record whose past is kept.
type keepable interface {
	// kept returns what was learned, without what differs from one lookup to the next, and when.
	// The time is zero if there is no new answer.
	kept(now time.Time) (answer any, at time.Time)
}

// answeredAt is zero while the latest attempt stands failed: the answer before it was kept when it came.
func (l lookupState) answeredAt() time.Time {
	if l.Problem != "" {
		return time.Time{}
	}
	return l.FetchedAt
}

func (r repositoryRecord) kept(time.Time) (any, time.Time) {
	if r.Outcome == github.Unchanged {
		r.Outcome = github.Found
	}
	return repositoryRecord{Outcome: r.Outcome, Repository: r.Repository, MissingSince: r.MissingSince}, r.answeredAt()
}

func (r packageRecord) kept(time.Time) (any, time.Time) {
	return packageRecord{Package: r.Package, Graph: r.Graph}, r.answeredAt()
}

func (r domainRecord) kept(time.Time) (any, time.Time) {
	if !r.Registered.IsZero() {
		r.Unknown = "" // an earlier answer stands
	}
	return domainRecord{Registered: r.Registered, Unknown: r.Unknown}, r.answeredAt()
}

func (l link) kept(now time.Time) (any, time.Time) { return l, now }

// redate gives a kept answer the time of its lookup. One from before answers were kept has its own.
func (l *lookupState) redate(at time.Time) {
	if *l == (lookupState{}) {
		l.FetchedAt = at
	}
}

// put replaces records, and adds their answers to the history.
func (t table[T]) put(ctx context.Context, scores store.Scores, now time.Time, records map[string]T) error {
	var batch store.ScoreBatch
	for name, record := range records {
		data, err := json.Marshal(record)
		if err != nil {
			return err
		}
		stored := store.ScoreRecord{Kind: string(t), Name: name, Data: data}
		batch.Records = append(batch.Records, stored)
		if record, ok := any(record).(keepable); ok {
			answer, at := record.kept(now)
			if stored.Data, err = json.Marshal(answer); err != nil {
				return err
			}
			if !at.IsZero() {
				batch.History = append(batch.History, store.DatedRecord{ScoreRecord: stored, At: at, Lookup: true})
			}
		}
	}
	return scores.Put(ctx, batch)
}

// known returns a record as the facts' time knew it, and the zero value if there was none.
func (t table[T]) known(ctx context.Context, f Facts, name string) (record T, err error) {
	if !f.Past {
		return t.get(ctx, f.Scores, name)
	}
	stored, err := f.Scores.RecordAt(ctx, string(t), name, f.Now)
	if errors.Is(err, store.ErrNotFound) {
		return record, nil
	}
	if err == nil {
		record, err = t.decode(stored.ScoreRecord)
	}
	if lookup, ok := any(&record).(interface{ redate(time.Time) }); ok {
		lookup.redate(stored.At)
	}
	return record, err
}
