package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// In Go a missing time, id or text is its zero value; in the database it is null.

// millis is a time as a column holds it.
func millis(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

// timeColumn scans what millis stored.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(value any) error {
	*c.into = time.Time{}
	if ms, ok := value.(int64); ok {
		*c.into = time.UnixMilli(ms).UTC()
	}
	return nil
}

// nullable stores a zero value as null.
func nullable[T comparable](value T) sql.Null[T] {
	var zero T
	return sql.Null[T]{V: value, Valid: value != zero}
}

// orZero scans null as the zero value.
func orZero[T any](into *T) sql.Scanner { return zeroColumn[T]{into} }

type zeroColumn[T any] struct{ into *T }

func (c zeroColumn[T]) Scan(value any) error {
	// Most values are null or of the very type, and sql.Null would allocate for each.
	if same, is := value.(T); is || value == nil {
		*c.into = same
		return nil
	}
	var scanned sql.Null[T]
	err := scanned.Scan(value)
	*c.into = scanned.V
	return err
}

// jsonColumn scans what packJSON made, and leaves its target alone for null.
type jsonColumn struct{ into any }

func (c jsonColumn) Scan(value any) error {
	if value == nil {
		return nil
	}
	packed, _ := value.([]byte) // anything else is damage, as no bytes are
	return unpackJSON(packed, c.into)
}

// runIDBytes is a run's id as a column holds it; anything but a UUID is null.
func runIDBytes(id string) sql.Null[[]byte] {
	parsed, err := uuid.Parse(id)
	return sql.Null[[]byte]{V: parsed[:], Valid: err == nil}
}

// runIDColumn scans what runIDBytes stored.
type runIDColumn struct{ into *string }

func (c runIDColumn) Scan(value any) error {
	*c.into = ""
	raw, ok := value.([]byte)
	if !ok {
		return nil
	}
	id, err := uuid.FromBytes(raw)
	*c.into = id.String()
	return err
}

// idList passes any number of ids as one argument, which keeps the statement's text the same.
func idList(ids []int64) string {
	text, _ := json.Marshal(append([]int64{}, ids...)) // numbers cannot fail
	return string(text)
}

// idTable is the idList in $1 as a table, whose column is named value.
func (s *database) idTable() string {
	return s.dialect(`json_each($1)`, `json_array_elements_text($1::text::json)`)
}
