package enrich

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/score/internal/records"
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
func put[T any](ctx context.Context, scores store.Scores, kind records.Kind[T], now time.Time, byName map[string]T) error {
	var batch store.ScoreBatch
	for name, record := range byName {
		data, err := json.Marshal(record)
		if err != nil {
			return err
		}
		stored := store.ScoreRecord{Kind: string(kind), Name: name, Data: data}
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
func known[T any](ctx context.Context, f Facts, kind records.Kind[T], name string) (T, error) {
	if !f.Past {
		return kind.Get(ctx, f.Scores, name)
	}
	kept, err := kind.At(ctx, f.Scores, name, f.Now)
	if lookup, ok := any(&kept.Value).(interface{ redate(time.Time) }); ok {
		lookup.redate(kept.At)
	}
	return kept.Value, err
}
