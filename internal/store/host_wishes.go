package store

import (
	"context"
	"errors"
	"time"
)

// HostWishes is what a host has asked of us, which binds probes outside the schedule too.
type HostWishes struct {
	// Backoff is the end of a pause that the host asked for.
	Backoff time.Time
	// OptedOut holds those of its endpoints whose maintainers want no contact.
	OptedOut []Endpoint
}

// HostWishes returns the zero value for a host that the archive does not know.
func (s *Store) HostWishes(ctx context.Context, host string) (wishes HostWishes, err error) {
	id, err := one(ctx, s.reader, func(row scanner) (id int64, err error) {
		err = row.Scan(&id, timeColumn{&wishes.Backoff})
		return id, err
	}, `SELECT id, backoff_until FROM hosts WHERE name = $1`, hostKey(host))
	if errors.Is(err, ErrNotFound) {
		return wishes, nil
	}
	if err != nil {
		return wishes, err
	}
	wishes.OptedOut, err = list(ctx, s.reader, scanEndpoint, selectEndpoints+` WHERE e.host_id = $1 AND e.due_at IS NULL AND e.opted_out_at IS NOT NULL`, id)
	return wishes, err
}
