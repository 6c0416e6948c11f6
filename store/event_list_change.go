package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A change of the tool list is dated by two runs: the one that saw it, and the last that saw what it replaced.
// Its event may hold only excerpts, so the whole of it is in those runs' bodies.

func (e Event) isListChange() bool { return e.Detail.BreaksCallers != nil }

// ComparedWith returns the times of the runs whose tool lists a run's differs from, oldest first. There is
// more than one if the run before it could not read all. There is none if it saw no such change.
func (s Events) ComparedWith(ctx context.Context, run RunHead) ([]time.Time, error) {
	return s.listChangesSince(ctx, `run_uuid = $2`, run.EndpointID, runIDBytes(run.ID))
}

// listChangesSince takes the endpoint as its first argument.
func (s Events) listChangesSince(ctx context.Context, condition string, args ...any) (times []time.Time, err error) {
	_, err = list(ctx, s.reader, func(row scanner) (struct{}, error) {
		e, err := scanEvent(row)
		// One that is damaged may have been such a change.
		if errors.Is(err, ErrDamaged) || err == nil && e.isListChange() {
			times, err = append(times, e.Since), nil
		}
		return struct{}{}, err
	}, selectEvents+` WHERE endpoint_id = $1 AND since IS NOT NULL AND `+condition, args...)
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal), err
}
