// Package records reads the JSON records that scores keep in the archive, each kind as its own type.
package records

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/store"
)

// Kind is the stored name of the records of one type.
type Kind[T any] string

// Get returns the latest record of a name, and the zero value if there is none.
func (k Kind[T]) Get(ctx context.Context, scores store.Scores, name string) (T, error) {
	return k.decode(scores.Record(ctx, string(k), name))
}

// Kept is a record from the history. At dates its latest change or lookup.
type Kept[T any] struct {
	Value T
	At    time.Time
	Found bool
}

// At returns a record as it stood at a time.
func (k Kind[T]) At(ctx context.Context, scores store.Scores, name string, at time.Time) (Kept[T], error) {
	stored, readErr := scores.RecordAt(ctx, string(k), name, at)
	value, err := k.decode(stored.ScoreRecord, readErr)
	return Kept[T]{value, stored.At, readErr == nil}, err
}

// All returns the latest records by name.
func (k Kind[T]) All(ctx context.Context, scores store.Scores) (map[string]T, error) {
	const pageSize = 1000
	all := map[string]T{}
	for after := ""; ; {
		page, err := scores.Records(ctx, string(k), after, pageSize)
		if err != nil || len(page) == 0 {
			return all, err
		}
		for _, stored := range page {
			if all[stored.Name], err = k.decode(stored, nil); err != nil {
				return nil, err
			}
			after = stored.Name
		}
	}
}

func (k Kind[T]) decode(stored store.ScoreRecord, err error) (value T, _ error) {
	if errors.Is(err, store.ErrNotFound) {
		return value, nil
	}
	if err == nil {
		if err = json.Unmarshal(stored.Data, &value); err != nil {
			err = fmt.Errorf("the %s record %q: %w: %w", k, stored.Name, store.ErrDamaged, err)
		}
	}
	return value, err
}
