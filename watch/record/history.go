package record

import (
	"encoding/json"
	"time"

	"github.com/mcplookout/lookout/store"
)

func (rec *Run) raise(kind string, since time.Time, detail store.EventDetail) {
	rec.Events = append(rec.Events, store.Event{Kind: kind, Since: since, At: rec.Run.ObservedAt, RunID: rec.Run.ID, Detail: detail})
}

// note remembers a value, and raises an event if it is another than before. A first observation is no change.
func note[T bool | string](rec *Run, last *store.Seen[T], value T, kind, summary string) {
	if !last.At.IsZero() && last.Value != value {
		before, _ := json.Marshal(last.Value) // neither type can fail
		after, _ := json.Marshal(value)
		rec.raise(kind, last.At, store.EventDetail{Before: before, After: after, Summary: summary})
	}
	*last = store.Seen[T]{Value: value, At: rec.Run.ObservedAt}
}
